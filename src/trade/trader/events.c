/* Gives the strategy its ticks and reports, and keeps the funds and positions that the reports state. */
#include <stdlib.h>

#include "base/error.h"
#include "trade/trader/state.h"

static void take_state(tw_trader *self, const tw_report *report)
{
    static const tw_position flat;
    self->funds = report->funds;
    if (!report->symbol[0])
        return;
    symbol_entry *entry = memcmp(&report->position, &flat, sizeof flat) == 0 ? symbol_find(self, report->symbol)
                                                                             : symbol_add(self, report->symbol);
    if (entry)
        entry->position = report->position;
}

static const tw_report *next_report(tw_trader *self)
{
    const tw_report *report = &self->reports[++self->delivered % TRADER_REPORTS_HELD];
    take_state(self, report);
    replay_note_report(self, report);
    return report;
}

/* Returns whether the feed had anything. */
static bool receive_tick(tw_trader *self)
{
    tw_msg message;
    int result = tw_recv(self->feed, &message, 0);
    if (LIKELY(result == -EAGAIN))
        return false;
    if (result == 0) {
        self->tick_waits =
            frame_head_of(&message).kind == FRAME_TICK && frame_read(&message, &self->tick, sizeof self->tick);
    } else if (result == -EOVERFLOW || result == -ESTALE) {
        self->event_flags |= TW_TICKS_MISSED;
    } else {
        /* Orders can still be cancelled and reports read without market data. */
        self->event_flags |= TW_TICKS_MISSED;
        tw_close(self->feed);
        self->feed = NULL;
    }
    return true;
}

/* Returns whether the strategy wants it. */
static bool take_tick(tw_trader *self)
{
    self->tick_waits = false;
    self->last_tick = self->tick.head.number;
    self->tick.tick.symbol[TW_SYMBOL_SIZE - 1] = '\0';
    if (!self->all_symbols) {
        const symbol_entry *entry = symbol_find(self, self->tick.tick.symbol);
        if (!entry || !entry->subscribed)
            return false;
    }
    self->tick_sent_cycles = self->tick.sent_cycles;
    self->tick_seen_cycles = self->tick.head.key == self->host ? trace_now(self->trace) : 0;
    return true;
}

typedef enum { FOUND_NOTHING, FOUND_EVENT, FOUND_OTHER_WORK } finding;

/* Reports come before ticks, so that a strategy acts on a tick with its position up to date. */
static finding look(tw_trader *self, tw_trader_event *event)
{
    turn_frame allowed = replay_allowance(&self->replay);
    uint64_t held = self->received - self->delivered;
    if (held > 0 && (self->delivered < allowed.last_report || held >= TRADER_REPORTS_HELD - 1)) {
        *event = (tw_trader_event){.report = next_report(self)};
        return FOUND_EVENT;
    }
    if (fronts_poll(self))
        return FOUND_OTHER_WORK;
    bool heard = self->feed && !self->tick_waits && receive_tick(self);
    if (self->tick_waits && self->tick.head.number <= allowed.last_tick) {
        if (!take_tick(self))
            return FOUND_OTHER_WORK;
        *event = (tw_trader_event){.tick = &self->tick.tick};
        return FOUND_EVENT;
    }
    return heard || replay_poll(self) ? FOUND_OTHER_WORK : FOUND_NOTHING;
}

static void prepare_wait(tw_trader *self)
{
    fronts_prepare_wait(self);
    channel_prepare_wait(&self->replay.control, false);
    /* A subscription that comes up is writable, which is the news that a joining strategy waits for. */
    if (self->feed && self->logged_in)
        tw_watch(self->feed, (self->tick_waits ? 0 : TW_READ) | (self->replay.stage == REPLAY_JOINING ? TW_WRITE : 0),
                 0);
}

/* Returns false once the time is up. `deadline_ns` starts as 0. */
static bool wait_for_work(tw_trader *self, int64_t timeout_ns, int64_t *deadline_ns)
{
    if (self->rehearses)
        request_keep_warm(self, timeout_ns != 0);
    if (timeout_ns == 0)
        return false;
    int64_t left_ns = -1;
    if (timeout_ns > 0) {
        int64_t now_ns = clock_now_ns();
        if (*deadline_ns == 0)
            *deadline_ns = now_ns + MIN(timeout_ns, INT64_MAX - now_ns);
        left_ns = *deadline_ns - now_ns;
        if (left_ns <= 0)
            return false;
    }
    if (self->rehearses && (left_ns < 0 || left_ns > REHEARSAL_INTERVAL_NS))
        left_ns = REHEARSAL_INTERVAL_NS;
    prepare_wait(self);
    tw_event ready;
    tw_poll(self->ctx, &ready, 1, left_ns);
    return true;
}

int tw_trader_poll(tw_trader *self, tw_trader_event *event, int64_t timeout_ns)
{
    if (UNLIKELY(!self->logged_in && !self->failure))
        return error_set(-ENOTCONN, "log in before polling");
    self->tick_seen_cycles = 0;
    for (int64_t deadline_ns = 0;;) {
        if (UNLIKELY(self->failure) && self->delivered == self->received)
            return error_set(self->failure, "%s", self->failure_text);
        if (UNLIKELY(self->failure))
            self->replay.stage = REPLAY_NONE; /* What has arrived is still delivered. */
        finding found = look(self, event);
        if (found == FOUND_EVENT) {
            event->flags = self->event_flags;
            self->event_flags = 0;
            return 1;
        }
        if (found == FOUND_NOTHING && !wait_for_work(self, timeout_ns, &deadline_ns))
            return 0;
    }
}

static int start_login(tw_trader *self, const char *account, const char *secret)
{
    account = account ? account : getenv("TICKWIRE_ACCOUNT");
    secret = secret ? secret : getenv("TICKWIRE_SECRET");
    if (!account || !secret)
        return error_set(-EINVAL, "give an account and its secret, or set TICKWIRE_ACCOUNT and TICKWIRE_SECRET");
    if (self->session && strcmp(account, self->account) != 0)
        return error_set(-EINVAL, "this trader belongs to %s: open another for %s", self->account, account);
    if (self->session)
        return 0;
    int result = fronts_start(self, account, secret);
    if (result < 0 && self->session)
        trader_fail(self, result);
    return result;
}

int tw_trader_login(tw_trader *self, const char *account, const char *secret, int64_t timeout_ns)
{
    TRY(start_login(self, account, secret));
    for (int64_t deadline_ns = 0; !self->logged_in;) {
        if (self->failure)
            return error_set(self->failure, "%s", self->failure_text);
        /* What comes before the answer to the first query is summed up by that answer. */
        if (self->delivered < self->received)
            self->logged_in = next_report(self)->request == self->login_query;
        else if (!fronts_poll(self) && !wait_for_work(self, timeout_ns, &deadline_ns))
            return error_set(timeout_ns == 0 ? -EAGAIN : -ETIMEDOUT,
                             "no answer to the login of %s: is %s up, with its core?", self->account,
                             self->fronts[0].url);
    }
    return 0;
}

int tw_trader_arm(tw_trader *self)
{
    turn_frame allowed = replay_allowance(&self->replay);
    if (self->failure || (self->delivered < self->received && self->delivered < allowed.last_report))
        return -EAGAIN;
    prepare_wait(self);
    return tw_arm(self->ctx);
}
