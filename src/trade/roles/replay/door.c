/* The replay's control link. A strategy gets its place in the replay only once it has proved its account's secret. */
#include "base/error.h"
#include "base/log.h"
#include "trade/roles/replay/state.h"

static void send_away(replay_caller *caller)
{
    channel_close(&caller->channel);
    *caller = (replay_caller){.is_challenged = false};
}

static void refuse(replay_caller *caller, refusal why, const char *cause)
{
    log_line("refused to let '%s' join the replay: %s", caller->exchange.account, cause);
    channel_post_head(&caller->channel, frame_make(FRAME_REFUSED, (uint16_t)why, 0, 0));
    send_away(caller);
}

static void challenge(replay_caller *caller, const join_frame *join)
{
    caller->join = join->head;
    memcpy(caller->exchange.account, join->account, strnlen(join->account, sizeof join->account - 1));
    proof_frame frame = {.head = frame_make(FRAME_CHALLENGE, 0, 0, 0)};
    login_random(frame.bytes, sizeof frame.bytes);
    memcpy(caller->exchange.front_nonce, frame.bytes, sizeof frame.bytes);
    channel_post(&caller->channel, &frame, sizeof frame);
    caller->is_challenged = true;
}

/* Strategies take their turns in the cluster file's order, not in the order that they happened to join. */
static replay_strategy *place_of(replay *self, const char *account)
{
    replay_strategy *place = self->strategies;
    FOR_EACH_OF (strategy_section, listed, self->cluster) {
        if (strcmp(listed->account, account) == 0)
            return place;
        place++;
    }
    return NULL;
}

static int admit(replay *self, replay_caller *caller, const proof_frame *proof)
{
    const account_row *account = accounts_find(&self->accounts, caller->exchange.account);
    replay_strategy *place = place_of(self, caller->exchange.account);
    uint8_t key[LOGIN_KEY_SIZE];
    TRY(login_key(account ? account->secret : "", key));
    if (!login_verify(key, LOGIN_FOR_REPLAY, &caller->exchange, proof->bytes) || !account) {
        refuse(caller, REFUSAL_SECRET, account ? "wrong secret" : "no such account");
    } else if (!place || place->account[0]) {
        refuse(caller, REFUSAL_UNKNOWN, place ? "it has joined already" : "no [strategy] has that account");
    } else {
        *place =
            (replay_strategy){.channel = caller->channel, .partition = account->partition, .index = caller->join.key};
        memcpy(place->account, caller->exchange.account, sizeof place->account);
        *caller = (replay_caller){.is_challenged = false};
        channel_post_head(&place->channel, frame_make(FRAME_START, self->role->speed == SPEED_STEP, 0, 0));
    }
    return 1;
}

static int poll_caller(replay *self, replay_caller *caller)
{
    tw_msg message;
    int result = channel_recv(&caller->channel, &message);
    if (result == -EAGAIN)
        return 0;
    join_frame join;
    proof_frame proof;
    frame_kind kind = result == 0 ? frame_head_of(&message).kind : 0;
    if (caller->is_challenged && kind == FRAME_PROOF && frame_read(&message, &proof, sizeof proof))
        return admit(self, caller, &proof);
    if (!caller->is_challenged && kind == FRAME_JOIN && frame_read(&message, &join, sizeof join))
        challenge(caller, &join);
    else if (result == 0)
        refuse(caller, REFUSAL_PROTOCOL,
               frame_check_version(&message, "it") < 0 ? error_text() : "it did not prove a secret");
    else
        send_away(caller);
    return 1;
}

/* With no room, the caller that has waited the longest makes way. */
static replay_caller *make_room(replay *self)
{
    replay_caller *oldest = self->callers;
    for (replay_caller *caller = self->callers; caller < self->callers + REPLAY_CALLERS_MAX; caller++)
        if (caller->came_ns < oldest->came_ns)
            oldest = caller;
    send_away(oldest);
    return oldest;
}

int door_poll(replay *self)
{
    if (!self->listener || !self->turn.chores)
        return 0;
    int work = 0;
    for (replay_caller *caller = self->callers; caller < self->callers + REPLAY_CALLERS_MAX; caller++) {
        int result = caller->channel.link ? poll_caller(self, caller) : 0;
        TRY(result);
        work |= result;
    }
    tw_link *link;
    if (tw_accept(self->listener, &link, 0) != 0)
        return work;
    replay_caller *caller = make_room(self);
    channel_open(&caller->channel, link);
    caller->came_ns = self->turn.now_ns;
    return 1;
}

void door_prepare_wait(replay *self)
{
    for (replay_caller *caller = self->callers; caller < self->callers + REPLAY_CALLERS_MAX; caller++)
        channel_prepare_wait(&caller->channel, false);
}

int door_open(replay *self, tw_ctx *ctx)
{
    if (!self->role->control)
        return 0;
    self->strategy_count = cluster_count(self->cluster, SECTION_STRATEGY, UNSET);
    TRY(accounts_load(self->cluster->settings->accounts, self->cluster->partitions, &self->accounts));
    TRY(tw_listen(ctx, self->role->control, &self->listener));
    return tw_watch(self->listener, TW_READ, 0);
}

void door_close(replay *self)
{
    for (replay_caller *caller = self->callers; caller < self->callers + REPLAY_CALLERS_MAX; caller++)
        send_away(caller);
    tw_close(self->listener);
    self->listener = NULL;
    accounts_free(&self->accounts);
    self->accounts = (account_list){0};
}
