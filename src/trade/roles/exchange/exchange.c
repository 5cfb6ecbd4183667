/* The simulator's public calls. */
#include <string.h>

#include "base/error.h"
#include "trade/roles/exchange/simulator.h"

/* Session timers count in seconds, so a coarse sweep serves them all. */
#define SWEEP_NS (100 * NS_PER_MS)

static void add_session(exchange_simulator *self, size_t index, const venue_settings *settings)
{
    simulator_session *session = &self->sessions[index];
    fix_identity identity = venue_identity(settings);
    memcpy(identity.sender, settings->target, sizeof identity.sender);
    memcpy(identity.target, settings->sender, sizeof identity.target);
    fix_hooks hooks = connections_hooks(session);
    fix_session_init(&session->fix, &identity, 0, &hooks);
    fix_writer_init(&session->writer, &identity);
    session->fix.dictionary = &simulator_dictionary;
    session->owner = self;
    session->partition = settings->partition;
    session->exchange = settings->exchange;
    session->random.state = random_mix(self->options.seed) + index;
}

static int check_sessions(const exchange_options *options)
{
    for (size_t i = 0; i < options->session_count; i++) {
        const venue_settings *session = &options->sessions[i];
        TRY(venue_settings_check(session));
        for (const venue_settings *other = options->sessions; other < session; other++)
            if (strcmp(other->sender, session->sender) == 0 && strcmp(other->target, session->target) == 0)
                return error_set(-EINVAL, "two sessions go from %s to %s", session->sender, session->target);
    }
    return 0;
}

int exchange_open(const exchange_options *options, exchange_simulator **out)
{
    TRY(check_sessions(options));
    exchange_simulator *self = store_zeroed(1, sizeof *self);
    self->options = *options;
    self->options.address = self->options.password = self->options.keep_path = NULL;
    self->options.instruments = NULL;
    self->options.sessions = NULL;
    if (options->orders_per_day == 0)
        self->options.orders_per_day = EXCHANGE_ORDERS_PER_DAY;
    self->late_ns = INT64_MAX;
    if (options->password) {
        size_t size = strlen(options->password) + 1;
        self->password = memcpy(store_zeroed(size, 1), options->password, size);
    }
    self->sessions = store_zeroed(options->session_count, sizeof *self->sessions);
    for (size_t i = 0; i < options->session_count; i++)
        add_session(self, i, &options->sessions[i]);
    self->books = store_zeroed(options->instrument_count, sizeof *self->books);
    for (size_t i = 0; i < options->instrument_count; i++) {
        self->books[i].terms = options->instruments[i];
        matching_end_day(self, &self->books[i]);
        store_insert(&self->by_symbol, store_key_of(0, options->instruments[i].symbol, TW_SYMBOL_SIZE), i);
    }
    int result = connections_listen(self, options->address ? options->address : "127.0.0.1:0");
    if (result == 0 && options->keep_path)
        result = keep_open(self, options->keep_path);
    if (result < 0)
        exchange_close(self);
    else
        *out = self;
    return result;
}

void exchange_close(exchange_simulator *self)
{
    if (!self)
        return;
    connections_close(self);
    keep_close(self);
    for (size_t i = 0; i < self->options.session_count; i++) {
        free(self->sessions[i].held.items);
        free(self->sessions[i].late.items);
        free(self->sessions[i].ready.items);
        free(self->sessions[i].sent.items);
    }
    for (size_t i = 0; i < self->options.instrument_count; i++) {
        free(self->books[i].resting[0].items);
        free(self->books[i].resting[1].items);
    }
    store_recent_free(&self->by_client_id);
    store_recent_free(&self->by_cancel_id);
    store_recent_free(&self->by_request);
    hash_map_free(&self->by_symbol);
    void *blocks[] = {self->password,      self->sessions,    self->books, self->orders.items,
                      self->details.items, self->fills.items, self};
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        free(blocks[i]);
}

uint16_t exchange_port(const exchange_simulator *self)
{
    return self->port;
}

static void send_unless_held(exchange_simulator *self)
{
    if (self->kept.path)
        reports_stop_being_late(self); /* The file has no place for them. */
    for (size_t i = 0; !self->options.hold && i < self->options.session_count; i++)
        reports_send_ready(&self->sessions[i]);
    keep_changes(self);
    if (self->kept.fault.code == 0)
        connections_write(self);
}

bool exchange_poll(exchange_simulator *self, int64_t wall_ns)
{
    self->now_ns = wall_ns;
    bool busy = connections_read(self);
    if (wall_ns >= self->late_ns) {
        reports_stop_being_late(self);
        busy = true;
    }
    bool sweep = wall_ns >= self->sweep_ns || wall_ns < self->sweep_ns - SWEEP_NS;
    if (sweep) {
        self->sweep_ns = wall_ns + SWEEP_NS;
        connections_sweep(self);
    }
    if (busy || sweep || connections_have_output(self))
        send_unless_held(self);
    return busy;
}

void exchange_wait(exchange_simulator *self, waiter *sleep)
{
    int64_t wait_ns = MIN(self->sweep_ns, self->late_ns) - clock_wall_ns();
    if (connections_have_output(self))
        wait_ns = MIN(wait_ns, NS_PER_MS);
    waiter_add(sleep, self->epoll, POLLIN);
    waiter_wake_by(sleep, clock_now_ns() + MIN(MAX(wait_ns, 0), SWEEP_NS));
}

void exchange_quote(exchange_simulator *self, const tw_tick *tick, int64_t wall_ns)
{
    size_t book = store_find(&self->by_symbol, store_key_of(0, tick->symbol, sizeof tick->symbol));
    self->now_ns = wall_ns;
    reports_stop_being_late(self);
    if (book != HASH_ABSENT && !(tick->flags & TW_TICK_STALE))
        matching_quote(self, &self->books[book], tick);
    send_unless_held(self);
}

void exchange_end_day(exchange_simulator *self, int64_t wall_ns)
{
    self->now_ns = wall_ns;
    for (size_t i = 0; i < self->options.session_count; i++)
        requests_run_held(&self->sessions[i]);
    for (size_t i = 0; i < self->options.instrument_count; i++)
        matching_end_day(self, &self->books[i]);
    reports_stop_being_late(self);
    send_unless_held(self);
}

/* Nothing rests, is held or is late now, so only fills and reports point to orders. */
void exchange_start_day(exchange_simulator *self)
{
    size_t orders = self->yesterdays_orders;
    LIST_DROP(self->orders, orders);
    LIST_DROP(self->details, orders);
    LIST_DROP(self->fills, self->yesterdays_fills);
    for (size_t i = 0; i < self->fills.count; i++)
        self->fills.items[i].order -= orders;
    for (size_t i = 0; i < self->options.session_count; i++)
        reports_forget(&self->sessions[i], orders);
    store_recent_roll(&self->by_client_id);
    store_recent_roll(&self->by_cancel_id);
    store_recent_roll(&self->by_request);
    self->is_full = false;
    self->forgotten += orders;
    self->yesterdays_orders = self->orders.count;
    self->yesterdays_fills = self->fills.count;
    self->yesterdays_last_report = self->reports;
    keep_afresh(self);
}

void exchange_follow_day(exchange_simulator *self, uint32_t trading_day, int64_t wall_ns)
{
    if (trading_day <= self->trading_day)
        return;
    exchange_end_day(self, wall_ns);
    self->trading_day = trading_day;
    exchange_start_day(self);
}

int exchange_fault(const exchange_simulator *self)
{
    return error_restore(&self->kept.fault);
}

bool exchange_release(exchange_simulator *self, int64_t wall_ns)
{
    self->now_ns = wall_ns;
    for (size_t i = 0; i < self->options.session_count; i++)
        requests_run_held(&self->sessions[i]);
    for (size_t i = 0; i < self->options.session_count; i++) {
        if (self->sessions[i].ready.count > 0) {
            reports_send_ready(&self->sessions[i]);
            connections_write(self);
            break;
        }
    }
    return exchange_holding(self);
}

bool exchange_holding(const exchange_simulator *self)
{
    for (size_t i = 0; i < self->options.session_count; i++)
        if (self->sessions[i].held.count > 0 || self->sessions[i].ready.count > 0)
            return true;
    return false;
}

exchange_counters exchange_count(const exchange_simulator *self, size_t session)
{
    exchange_counters counters = self->sessions[session].counters;
    counters.logged_on = self->sessions[session].fix.state.phase == FIX_ACTIVE;
    return counters;
}

exchange_record exchange_read_record(const exchange_simulator *self)
{
    return (exchange_record){self->orders.items, self->orders.count, self->fills.items, self->fills.count,
                             self->duplicates};
}
