/* The front's side of a login. */
#include "base/error.h"
#include "base/log.h"
#include "trade/roles/front/state.h"

void front_tell_core_state(front *self, front_client *client)
{
    client->stage = CLIENT_LOGGED_IN;
    client->holds_request = false;
    const upstream *cores = &self->cores[client->partition];
    core_reach reach = !cores->primary ? REACH_NONE : upstream_is_near(cores) ? REACH_NEAR : REACH_FAR;
    channel_post_head(&client->channel, frame_make(FRAME_CORE_READY, (uint16_t)reach, 0, 0));
}

static int refuse(front_client *client, refusal why)
{
    channel_post_head(&client->channel, frame_make(FRAME_REFUSED, (uint16_t)why, 0, 0));
    return -EACCES;
}

static const char *secret_of(link_keyring *keyring, const char *name)
{
    const account_row *account = accounts_find(&CONTAINER_OF(keyring, front, keyring)->accounts, name);
    return account ? account->secret : NULL;
}

static void note_refusal(link_keyring *keyring, const char *name, const char *peer)
{
    log_line("refused a login as '%s': %s, from %s", name,
             secret_of(keyring, name) ? "wrong secret" : "no such account", peer);
    CONTAINER_OF(keyring, front, keyring)->refused_logins++;
}

int front_listen(front *self, tw_ctx *ctx, const char *url)
{
    self->keyring = (link_keyring){.secret_of = secret_of, .refused = note_refusal};
    return link_listen_named(ctx, url, &self->keyring, &self->listener);
}

/* A strategy that has come over the network is told the feed's link, if it has one. */
static void welcome(const front *self, front_client *client)
{
    struct {
        frame_head head;
        char feed[TW_URL_SIZE];
    } frame = {.head = frame_make(FRAME_WELCOME, 0, 0, 0)};
    const feed_section *feed = CLUSTER_FIRST(feed_section, self->cluster);
    int64_t transport = 0;
    tw_stat(client->channel.link, "transport", &transport);
    const char *url = !feed ? "" : feed->listen && transport != TW_SHM ? feed->listen : feed->publish;
    if (strlen(url) < sizeof frame.feed)
        memcpy(frame.feed, url, strlen(url));
    channel_post(&client->channel, &frame, sizeof frame.head + strlen(frame.feed));
}

int front_login_take(front *self, front_client *client, const tw_msg *message)
{
    if (frame_head_of(message).kind != FRAME_LOGIN) {
        if (frame_check_version(message, "a strategy") < 0)
            log_line("refused a login: %s", error_text());
        return refuse(client, REFUSAL_PROTOCOL);
    }
    const account_row *account = accounts_find(&self->accounts, link_name(client->channel.link));
    if (!account)
        return refuse(client, REFUSAL_UNKNOWN);
    if (!link_has_secret(client->channel.link, account->secret))
        return refuse(client, REFUSAL_SECRET);
    client->secret_mark = account->terms.secret_mark;
    memcpy(client->account, link_name(client->channel.link), sizeof client->account);
    client->partition = account->partition;
    welcome(self, client);
    front_tell_core_state(self, client);
    return 0;
}
