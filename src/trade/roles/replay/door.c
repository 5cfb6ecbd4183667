/* The replay's control link. A strategy gets its place in the replay only once it has proved its account's secret. */
#include "base/error.h"
#include "base/log.h"
#include "trade/roles/replay/state.h"

static void send_away(replay_caller *caller)
{
    channel_close(&caller->channel);
    *caller = (replay_caller){.came_ns = 0};
}

static void refuse(replay_caller *caller, refusal why, const char *cause)
{
    log_line("refused to let '%s' join the replay: %s", link_name(caller->channel.link), cause);
    channel_post_head(&caller->channel, frame_make(FRAME_REFUSED, (uint16_t)why, 0, 0));
    send_away(caller);
}

static const char *secret_of(link_keyring *keyring, const char *name)
{
    const account_row *account = accounts_find(&CONTAINER_OF(keyring, replay, keyring)->accounts, name);
    return account ? account->secret : NULL;
}

static void note_refusal(link_keyring *keyring, const char *name, const char *peer)
{
    log_line("refused to let '%s' join the replay: %s, from %s", name,
             secret_of(keyring, name) ? "wrong secret" : "no such account", peer);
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

static void admit(replay *self, replay_caller *caller, frame_head join)
{
    const char *name = link_name(caller->channel.link);
    const account_row *account = accounts_find(&self->accounts, name);
    replay_strategy *place = account ? place_of(self, name) : NULL;
    if (!place || place->account[0]) {
        refuse(caller, REFUSAL_UNKNOWN, place ? "it has joined already" : "no [strategy] has that account");
        return;
    }
    *place = (replay_strategy){.channel = caller->channel, .partition = account->partition, .index = join.key};
    memcpy(place->account, name, sizeof place->account);
    *caller = (replay_caller){.came_ns = 0};
    channel_post_head(&place->channel, frame_make(FRAME_START, self->role->speed == SPEED_STEP, 0, 0));
}

static int poll_caller(replay *self, replay_caller *caller)
{
    tw_msg message;
    int result = channel_recv(&caller->channel, &message);
    if (result == -EAGAIN)
        return 0;
    if (result < 0)
        send_away(caller);
    else if (frame_head_of(&message).kind == FRAME_JOIN)
        admit(self, caller, frame_head_of(&message));
    else
        refuse(caller, REFUSAL_PROTOCOL, frame_check_version(&message, "it") < 0 ? error_text() : "it did not ask to");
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
    self->keyring = (link_keyring){.secret_of = secret_of, .refused = note_refusal};
    TRY(link_listen_named(ctx, self->role->control, &self->keyring, &self->listener));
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
