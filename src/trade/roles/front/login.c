/* The front's side of a login. */
#include "base/error.h"
#include "base/log.h"
#include "trade/roles/front/state.h"

void front_tell_core_state(front *self, front_client *client)
{
    client->stage = CLIENT_LOGGED_IN;
    client->holds_request = false;
    channel_post_head(&client->channel,
                      frame_make(FRAME_CORE_READY, self->cores[client->partition].primary != NULL, 0, 0));
}

static int refuse(front_client *client, refusal why)
{
    channel_post_head(&client->channel, frame_make(FRAME_REFUSED, (uint16_t)why, 0, 0));
    return -EACCES;
}

static int challenge(front_client *client, const login_frame *login)
{
    login_exchange *exchange = &client->exchange;
    *exchange = (login_exchange){.account = ""};
    memcpy(exchange->account, login->account, strnlen(login->account, sizeof login->account - 1));
    memcpy(exchange->strategy_nonce, login->nonce, sizeof login->nonce);
    login_random(exchange->front_nonce, sizeof exchange->front_nonce);

    proof_frame frame = {.head = frame_make(FRAME_CHALLENGE, 0, 0, 0)};
    memcpy(frame.bytes, exchange->front_nonce, sizeof frame.bytes);
    channel_post(&client->channel, &frame, sizeof frame);
    client->stage = CLIENT_CHALLENGED;
    return 0;
}

/* An unknown account costs the same work and gets the same answer as a wrong secret. */
static int verify(front *self, front_client *client, proof_frame *frame)
{
    const account_row *account = accounts_find(&self->accounts, client->exchange.account);
    uint8_t key[LOGIN_KEY_SIZE];
    TRY(login_key(account ? account->secret : "", key));
    if (!login_verify(key, LOGIN_BY_STRATEGY, &client->exchange, frame->bytes) || !account) {
        log_line("refused a login as '%s': %s", client->exchange.account, account ? "wrong secret" : "no such account");
        self->refused_logins++;
        return refuse(client, REFUSAL_SECRET);
    }
    frame->head = frame_make(FRAME_WELCOME, 0, 0, 0);
    login_prove(key, LOGIN_BY_FRONT, &client->exchange, frame->bytes);
    channel_post(&client->channel, frame, sizeof *frame);
    client->partition = account->partition;
    front_tell_core_state(self, client);
    return 0;
}

int front_login_take(front *self, front_client *client, const tw_msg *message)
{
    login_frame login;
    proof_frame proof;
    frame_kind kind = frame_head_of(message).kind;
    if (client->stage == CLIENT_NEW && kind == FRAME_LOGIN && frame_read(message, &login, sizeof login))
        return challenge(client, &login);
    if (client->stage == CLIENT_CHALLENGED && kind == FRAME_PROOF && frame_read(message, &proof, sizeof proof))
        return verify(self, client, &proof);
    if (frame_check_version(message, "a strategy") < 0)
        log_line("refused a login: %s", error_text());
    return refuse(client, REFUSAL_PROTOCOL);
}
