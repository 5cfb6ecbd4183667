/*
 * A load client: soak_client steady|flood BOARD SLOT. It logs in as $TICKWIRE_ACCOUNT, and trades until SIGTERM while
 * the day has orders left. A steady one keeps a window of orders open. A flood sends until the library refuses, reads
 * nothing meanwhile, and mixes in requests that make no sense.
 */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "market.h"

enum {
    WINDOW = 512,
    POSITION_LOTS = 20000,
    SLOTS = 16,
    REASONS = 24,
    REQUESTS_KEPT = 2 * TW_REQUESTS_IN_FLIGHT,
    NAP_US = 5000
};

/* An account's counts, which outlive each of its processes. clients.py has the same layout. */
typedef struct {
    _Atomic uint64_t logins, placed, reports, missed, digest, spare[3], refused[REASONS];
} tally;

typedef struct {
    _Atomic int64_t orders_left; /* in this trading day */
    uint64_t spare[7];
    tally slots[SLOTS];
} board;

typedef struct {
    tw_trader *trader;
    board *shared;
    tally *counts;
    bool floods, sells, must_nap;
    bool is_held_back; /* by a refusal, until it is within the window again */
    random_source random;
    uint64_t last_report, first_order; /* orders before the second are not in the window */
    int32_t window, closing_lots;      /* the second counts closes that have no answer yet */
    struct {
        uint64_t digest;
        int32_t closing_lots;
    } placed[REQUESTS_KEPT];
    size_t cancel_count;
    uint64_t to_cancel[1 << 16];
} client;

static volatile sig_atomic_t stop_asked;

static void ask_to_stop(int signal_number)
{
    (void)signal_number;
    stop_asked = 1;
}

_Noreturn static void die(const char *why)
{
    fprintf(stderr, "soak_client: %s\n", why);
    exit(EXIT_FAILURE);
}

/* Returns whether the library took the request. */
static bool taken(int64_t result)
{
    if (result < 0 && result != -EAGAIN)
        die(tw_last_error());
    return result > 0;
}

static void add(_Atomic uint64_t *count, uint64_t more)
{
    atomic_store_explicit(count, atomic_load_explicit(count, memory_order_relaxed) + more, memory_order_relaxed);
}

static bool claim_order(board *shared)
{
    for (int64_t left = shared->orders_left; left > 0;)
        if (atomic_compare_exchange_weak(&shared->orders_left, &left, left - 1))
            return true;
    return false;
}

/* It buys up to a position and then sells it, and turns only with nothing working, so as not to meet its own orders. */
static bool has_lots_to_trade(client *self, int32_t lots)
{
    const tw_position *held = tw_trader_position(self->trader, SOAK_SYMBOL);
    int32_t closable = held->long_today + held->long_yesterday - held->long_frozen - self->closing_lots;
    if (self->sells ? closable >= lots : closable < POSITION_LOTS)
        return true;
    if (self->window > 0)
        return false;
    self->sells = !self->sells;
    return true;
}

/* Of ten orders, six trade at once, three rest and are cancelled, and one is a FAK that misses. */
static bool place_order(client *self)
{
    int32_t lots = 1 + (int32_t)random_below(&self->random, 3);
    if (!has_lots_to_trade(self, lots) || !claim_order(self->shared))
        return false;
    uint64_t kind = random_below(&self->random, 10);
    int64_t away = kind < 6 ? 0 : (int64_t)kind * TW_PRICE_SCALE;
    int64_t price = self->sells ? SOAK_BID + away : SOAK_ASK - away;
    if (self->floods && random_percent(&self->random, 5))
        price++; /* off the tick */
    int side = self->sells ? TW_SELL : TW_BUY;
    int64_t order = tw_trader_order(self->trader, SOAK_SYMBOL, side, self->sells ? TW_CLOSE : TW_OPEN, lots, price,
                                    kind == 9 ? TW_FAK : 0);
    if (!taken(order)) {
        self->shared->orders_left++;
        return false;
    }
    self->placed[order % REQUESTS_KEPT].digest = digest_order((uint64_t)order, price, lots, side);
    self->closing_lots += self->placed[order % REQUESTS_KEPT].closing_lots = self->sells ? lots : 0;
    self->first_order = self->first_order ? self->first_order : (uint64_t)order;
    self->window++;
    add(&self->counts->placed, 1);
    return true;
}

static void send_requests(client *self)
{
    while (self->cancel_count > 0 && taken(tw_trader_cancel(self->trader, self->to_cancel[self->cancel_count - 1])))
        self->cancel_count--;
    while (((self->floods && !self->is_held_back) || self->window < WINDOW) && place_order(self))
        if (self->floods && random_percent(&self->random, 5))
            taken(random_percent(&self->random, 50) ? tw_trader_refresh(self->trader)
                                                    : tw_trader_cancel(self->trader, UINT64_MAX));
}

static void take_report(client *self, const tw_report *report)
{
    if (self->last_report && report->number != self->last_report + 1)
        die("a report was skipped or repeated");
    self->last_report = report->number;
    add(&self->counts->reports, 1);
    if (report->kind == TW_REPORT_FILL)
        add(&self->counts->digest, digest_fill(report->order, report->fill_price, report->fill_lots, report->trade_id));
    if (report->kind != TW_REPORT_ORDER && report->kind != TW_REPORT_FILL)
        return;
    if (report->state == TW_QUEUED && self->cancel_count < sizeof self->to_cancel / sizeof *self->to_cancel)
        self->to_cancel[self->cancel_count++] = report->order;
    if (!self->first_order || report->order < self->first_order)
        return;
    if (report->request == report->order) {
        self->closing_lots -= self->placed[report->order % REQUESTS_KEPT].closing_lots;
        add(&self->counts->digest, report->state == TW_SENT ? self->placed[report->order % REQUESTS_KEPT].digest : 0);
    }
    self->window -= report->state >= TW_FILLED && report->open_lots == 0;
    if (report->state == TW_REJECTED && report->reason < REASONS)
        add(&self->counts->refused[report->reason], 1);
    self->is_held_back |= report->reason == TW_REASON_CAPACITY || report->reason == TW_REASON_ORDER_LIMIT;
    self->must_nap |= report->reason == TW_REASON_CAPACITY;
    self->is_held_back &= self->window > WINDOW;
    /* Only orders that go out count, so that the exchange's days are of one size. */
    if (report->state == TW_REJECTED && report->reason != TW_REASON_HALTED)
        self->shared->orders_left++;
}

static void take_reports(client *self)
{
    tw_trader_event event;
    int result;
    for (int64_t wait_ns = NAP_US * 1000L; (result = tw_trader_poll(self->trader, &event, wait_ns)) > 0; wait_ns = 0) {
        if (event.flags & TW_REPORTS_MISSED) {
            add(&self->counts->missed, 1);
            self->last_report = self->first_order = 0;
            self->window = self->closing_lots = 0;
            self->is_held_back = false;
        }
        take_report(self, event.report);
    }
    if (result < 0)
        die(tw_last_error());
}

int main(int count, char **words)
{
    static client self;
    unsigned long slot = count == 4 ? strtoul(words[3], NULL, 10) : SLOTS;
    if (slot >= SLOTS)
        die("usage: soak_client steady|flood BOARD SLOT");
    self.shared = mmap(NULL, sizeof(board), PROT_READ | PROT_WRITE, MAP_SHARED, open(words[2], O_RDWR | O_CLOEXEC), 0);
    if (self.shared == MAP_FAILED)
        die("cannot map the board");
    self.counts = &self.shared->slots[slot];
    self.floods = strcmp(words[1], "flood") == 0;
    self.random.state = random_mix(slot << 32 | self.counts->logins);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    signal(SIGTERM, ask_to_stop);

    if (tw_trader_open(NULL, &self.trader) < 0 || tw_trader_login(self.trader, NULL, NULL, 90000000000) < 0)
        die(tw_last_error());
    add(&self.counts->logins, 1);
    while (!stop_asked) {
        send_requests(&self);
        take_reports(&self);
        if (self.must_nap)
            usleep(NAP_US);
        self.must_nap = false;
    }
    tw_trader_close(self.trader);
    return EXIT_SUCCESS;
}
