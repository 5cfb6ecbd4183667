/* Gives the strategy its reports, timers and ticks. */
#include <stdlib.h>

#include "base/error.h"
#include "base/warm_code.h"
#include "trade/client/state.h"

enum { READS_TOLD_EVERY = 256 };

static const tw_report *next_report(tw_trader *trader)
{
    const tw_report *report = &trader->reports[++trader->delivered % TRADER_REPORTS_HELD];
    trader->reports_given++;
    books_take_report(trader, report);
    if (trader->replay)
        replay_note_report(trader, report);
    return report;
}

/* Returns whether the strategy wants it. */
static bool take_tick(tw_trader *trader)
{
    trader->tick_waits = false;
    trader->last_tick = trader->tick.head.number;
    const tw_tick *tick = &trader->tick.tick;
    if (UNLIKELY(!trader->trading_day) && !(tick->flags & TW_TICK_STALE))
        trader->trading_day = tick->trading_day;
    if (!trader->all_symbols || trader->held_count) {
        symbol_entry *entry = symbol_find(trader, tick->symbol);
        if (entry && entry->multiplier)
            books_take_tick(trader, entry, tick);
        if (!trader->all_symbols && (!entry || !entry->subscribed))
            return false;
    }
    trader->tick_sent_cycles = trader->tick.sent_cycles;
    trader->tick_seen_cycles = trader->tick.head.key == trader->host ? trace_now(trader->trace) : 0;
    return true;
}

/* A replay must show the same contracts at each event on every run. */
static bool awaits_terms(const tw_trader *trader)
{
    return trader->replay && trader->terms.is_loading;
}

static bool may_deliver_report(const tw_trader *trader)
{
    uint64_t held = trader->received - trader->delivered;
    return held > 0 && ((trader->delivered < trader->allowed.last_report && !awaits_terms(trader)) ||
                        held >= TRADER_REPORTS_HELD - 1);
}

/* Not before the strategy knows its working orders. */
static bool may_deliver_tick(const tw_trader *trader)
{
    return trader->tick_waits && trader->tick.head.number <= trader->allowed.last_tick && !trader->page_query &&
           !awaits_terms(trader);
}

typedef enum { FOUND_NOTHING, FOUND_EVENT, FOUND_OTHER_WORK, FOUND_FOREIGN_FEED } finding;

/* Reports come before ticks, so that a strategy acts on a tick with its position up to date. */
static finding look(tw_trader *trader, tw_trader_event *event)
{
    if (may_deliver_report(trader)) {
        *event = (tw_trader_event){.report = next_report(trader)};
        return FOUND_EVENT;
    }
    if (fronts_poll(trader))
        return FOUND_OTHER_WORK;
    int heard = trader->feed.link && !trader->tick_waits ? tick_reader_next(&trader->feed, &trader->tick) : 0;
    trader->tick_waits |= heard == TICK_READ_TICK;
    bool has_tick = may_deliver_tick(trader);
    if (has_tick)
        trader->timers.tick_ns = MAX(trader->timers.tick_ns, trader->tick.tick.time_ns);
    if (trader->timers.count && timers_fire(trader)) {
        *event = (tw_trader_event){0};
        return FOUND_EVENT;
    }
    if (has_tick) {
        if (!take_tick(trader))
            return FOUND_OTHER_WORK;
        *event = (tw_trader_event){.tick = &trader->tick.tick};
        return FOUND_EVENT;
    }
    if (UNLIKELY(heard < 0))
        return FOUND_FOREIGN_FEED;
    return heard || (trader->replay && replay_poll(trader)) ? FOUND_OTHER_WORK : FOUND_NOTHING;
}

static void prepare_wait(tw_trader *trader)
{
    fronts_prepare_wait(trader);
    bool awaits_feed = trader->replay && replay_prepare_wait(trader);
    if (trader->logged_in)
        tick_reader_watch(&trader->feed, !trader->tick_waits, awaits_feed);
}

/* 0 once the time is up, and -1 for ever. */
static int64_t time_left(int64_t timeout_ns, int64_t *deadline_ns)
{
    if (timeout_ns <= 0)
        return timeout_ns < 0 ? -1 : 0;
    int64_t now_ns = clock_now_ns();
    if (*deadline_ns == 0)
        *deadline_ns = now_ns + MIN(timeout_ns, INT64_MAX - now_ns);
    return MAX(*deadline_ns - now_ns, 0);
}

/* Less than 0 is for ever. */
static int64_t shorter_wait(int64_t a_ns, int64_t b_ns)
{
    return a_ns < 0 || b_ns < 0 ? MAX(a_ns, b_ns) : MIN(a_ns, b_ns);
}

/* Returns false once the time is up. `deadline_ns` starts as 0. */
static bool wait_for_work(tw_trader *trader, int64_t timeout_ns, int64_t *deadline_ns)
{
    if (trader->watched.file.page)
        watched_idle(trader);
    bool is_awake = trader->rehearses && vigil_keep(trader, timeout_ns != 0);
    fronts_tell_read(trader);
    if (trader->logged_in && atomic_load_explicit(&trader->is_woken, memory_order_relaxed) &&
        atomic_exchange(&trader->is_woken, false))
        return false;
    int64_t left_ns = time_left(timeout_ns, deadline_ns);
    if (left_ns == 0)
        return false;
    if (is_awake)
        return true;
    if (trader->rehearses)
        left_ns = shorter_wait(left_ns, vigil_sleep_limit_ns(trader));
    left_ns = shorter_wait(left_ns, tw_trader_sleep_limit_ns(trader));
    prepare_wait(trader);
    tw_event ready;
    watched_set_waiting(trader, true);
    tw_poll(trader->ctx, &ready, 1, left_ns);
    watched_set_waiting(trader, false);
    return true;
}

/* Only for the fronts, since a tick, a timer or a wake that nobody takes would end each wait at once. */
bool trader_wait(tw_trader *trader, int64_t timeout_ns, int64_t *deadline_ns)
{
    int64_t left_ns = time_left(timeout_ns, deadline_ns);
    if (left_ns == 0 || trader->is_hosted) /* Whoever would answer may be on this very thread. */
        return false;
    fronts_prepare_wait(trader);
    tick_reader_watch(&trader->feed, false, false);
    if (trader->replay)
        replay_stop_watching(trader);
    tw_event ready;
    watched_set_waiting(trader, true);
    tw_poll(trader->ctx, &ready, 1, left_ns);
    watched_set_waiting(trader, false);
    return true;
}

KEPT_WARM int tw_trader_poll(tw_trader *trader, tw_trader_event *event, int64_t timeout_ns)
{
    if (UNLIKELY(!trader->logged_in && !trader->failure))
        return error_set(-ENOTCONN, "log in before polling");
    trader->tick_seen_cycles = 0;
    watched_poll(trader);
    if (UNLIKELY(trader->name[0]) && trader->delivered >= trader->told_read + READS_TOLD_EVERY)
        fronts_tell_read(trader);
    for (int64_t deadline_ns = 0;;) {
        if (UNLIKELY(trader->failure) && trader->delivered == trader->received)
            return error_set(trader->failure, "%s", trader->failure_text);
        if (UNLIKELY(trader->failure))
            replay_leave(trader); /* What has arrived is still delivered. */
        finding found = look(trader, event);
        if (found == FOUND_EVENT) {
            event->flags = trader->event_flags | (trader->feed.has_missed ? TW_TICKS_MISSED : 0);
            trader->feed.has_missed = false;
            trader->event_flags = 0;
            return 1;
        }
        if (UNLIKELY(found == FOUND_FOREIGN_FEED))
            return -EPROTO;
        if (found == FOUND_NOTHING && !wait_for_work(trader, timeout_ns, &deadline_ns))
            return 0;
    }
}

int tw_trader_wake(tw_trader *trader)
{
    atomic_store(&trader->is_woken, true);
    return tw_wake(trader->ctx);
}

/* Reports before the answer to the login's query are not delivered now: that answer includes their effect. */
static void take_report_for_login(tw_trader *trader)
{
    trader->logged_in = next_report(trader)->request == trader->login_query && trader->login_query;
    if (trader->logged_in)
        fronts_catch_up(trader);
}

/* For those that came before the contracts were known. One that is wrong is dropped. */
static int check_subscriptions(tw_trader *trader)
{
    int result = 0;
    for (symbol_entry *entry = trader->symbols; entry < trader->symbols + SYMBOL_SLOTS; entry++)
        if (entry->subscribed && terms_check_symbol(trader, entry->symbol) < 0) {
            entry->subscribed = false;
            result = error_wrap(-ENOENT, "logged in, but cannot subscribe");
        }
    return result;
}

static int start_login(tw_trader *trader, const char *account, const char *secret)
{
    if (trader->front_count == 0)
        return error_set(-EINVAL, "to log in, open the trader with the option front=URL");
    account = account ? account : getenv("TICKWIRE_ACCOUNT");
    secret = secret ? secret : getenv("TICKWIRE_SECRET");
    if (!account || !secret)
        return error_set(-EINVAL, "give an account and its secret, or set TICKWIRE_ACCOUNT and TICKWIRE_SECRET");
    if (trader->session && strcmp(account, trader->account) != 0)
        return error_set(-EINVAL, "this trader belongs to %s: open another for %s", trader->account, account);
    if (trader->session)
        return 0;
    int result = fronts_start(trader, account, secret);
    if (result < 0 && trader->session)
        trader_fail(trader, result);
    if (result == 0 && !trader->is_hosted)
        watched_open(trader);
    return result;
}

int tw_trader_login(tw_trader *trader, const char *account, const char *secret, int64_t timeout_ns)
{
    TRY(start_login(trader, account, secret));
    for (int64_t deadline_ns = 0; !trader->logged_in || (trader->name[0] && !trader->attached);) {
        watched_poll(trader);
        if (trader->failure)
            return error_set(trader->failure, "%s", trader->failure_text);
        if (!trader->logged_in && trader->delivered < trader->received)
            take_report_for_login(trader);
        else if (!fronts_poll(trader) && !wait_for_work(trader, timeout_ns, &deadline_ns))
            return error_set(timeout_ns == 0 ? -EAGAIN : -ETIMEDOUT,
                             "no answer to the login of %s: is %s up, with its core?", trader->account,
                             trader->fronts[0].url);
    }
    if (trader->watched.file.page)
        watched_idle(trader);
    return check_subscriptions(trader);
}

/* What a poll would act on though no link has anything new, so that nothing would wake a sleeper for it. */
static bool holds_work(tw_trader *trader)
{
    return may_deliver_report(trader) || may_deliver_tick(trader) || tw_trader_sleep_limit_ns(trader) == 0 ||
           (trader->logged_in && atomic_load(&trader->is_woken)) ||
           (trader->logged_in && trader->replay && replay_must_speak(trader));
}

int tw_trader_arm(tw_trader *trader)
{
    if (trader->failure || holds_work(trader))
        return -EAGAIN;
    if (trader->watched.file.page)
        watched_idle(trader);
    prepare_wait(trader);
    int result = tw_arm(trader->ctx);
    watched_set_waiting(trader, result == 0);
    return result;
}
