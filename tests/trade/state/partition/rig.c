#include "rig.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "bus/log/stream.h"
#include "trade/fix/order.h"

#define PATIENCE_NS (60 * NS_PER_S)
#define SKEW_MAX_NS (100 * NS_PER_S)
#define TERMS .multiplier = 10, .max_order_lots = 500, .price_tick = 5 * TW_PRICE_SCALE

static const instrument contracts[RIG_VENUES] = {
    {.symbol = "ru1901", .exchange = EXCHANGE_SHFE, TERMS},
    {.symbol = "m1901", .exchange = EXCHANGE_DCE, TERMS},
};

static void on_output(void *context, uint8_t exchange, uint64_t generation, uint64_t number, const venue_output *output)
{
    (void)generation;
    rig *self = context;
    venue_driver *driver = self->drivers[exchange != EXCHANGE_SHFE];
    if (self->is_replaying || self->is_mute || (exchange != EXCHANGE_SHFE && exchange != EXCHANGE_DCE))
        return;
    self->rehearsals += is_rehearsal(number);
    if (is_rehearsal(number))
        driver_rehearse(driver, output);
    else
        driver_encode(driver, output);
    driver_flush(driver);
}

int rig_submit(rig *self, unsigned producer, unsigned type, const void *data, size_t length)
{
    assert_true(self->count < RIG_RECORDS_MAX);
    if (type == RECORD_ORDER && length == sizeof(order_request))
        partition_rehearse(self->state, producer - PRODUCER_ACCOUNTS, data, INT64_MAX / 2);
    bus_record *record = self->records[self->count++] = malloc(sizeof *record + length);
    *record = (bus_record){.epoch = self->epoch,
                           .length = (uint16_t)length,
                           .producer = (uint16_t)producer,
                           .type = (uint16_t)type,
                           .version = RECORD_VERSION,
                           .sequence = self->count,
                           .time_ns = clock_wall_ns() + self->skew_ns,
                           .number = producer ? ++self->numbers[producer] : 0};
    memcpy(record + 1, data, length);
    return partition_apply(self->state, record);
}

#define SUBMIT(type, record) assert_ok(rig_submit(self, PRODUCER_PRIMARY, type, &(record), sizeof(record)))

static void set_up(rig *self)
{
    core_capacity capacity = {.accounts = 4, .instruments = 4, .holdings = 16, .orders = 4096, .fills = 16384};
    if (self->options.max_orders)
        capacity.orders = capacity.fills = self->options.max_orders;
    SUBMIT(RECORD_CAPACITY, capacity);
    for (unsigned i = 0; i < RIG_VENUES; i++) {
        SUBMIT(RECORD_VENUE, self->settings[i]);
        SUBMIT(RECORD_INSTRUMENT, contracts[i]);
    }
    for (unsigned i = 0; i < RIG_ACCOUNTS; i++) {
        record_account account = {
            .id = {'A', (char)('0' + i)}, .cash = 1000000000, .flags = self->options.account_flags};
        SUBMIT(RECORD_ACCOUNT, account);
    }
    self->setup_count = self->count;
}

rig *rig_open(rig_options options)
{
    rig *self = calloc(1, sizeof *self);
    self->options = options;
    self->random.state = options.seed;
    self->epoch = 1;
    for (unsigned i = 0; i < RIG_VENUES; i++) {
        self->settings[i] = venue_settings_default(0, contracts[i].exchange);
        self->settings[i].max_working = 4096;
        self->settings[i].heartbeat_s = 3600;
        self->settings[i].reset_daily = options.reset_daily;
        self->settings[i].pace_per_s = options.pace_per_s;
    }
    assert_ok(exchange_open(&(exchange_options){.instruments = contracts,
                                                .instrument_count = RIG_VENUES,
                                                .sessions = self->settings,
                                                .session_count = RIG_VENUES,
                                                .hold = true,
                                                .seed = options.seed,
                                                .disorder_percent = options.disorder_percent,
                                                .nonsense_percent = options.nonsense_percent},
                            &self->exchange));
    char address[32];
    snprintf(address, sizeof address, "127.0.0.1:%u", exchange_port(self->exchange));
    for (unsigned i = 0; i < RIG_VENUES; i++)
        assert_ok(driver_open(&self->settings[i], &(driver_options){.address = address}, &self->drivers[i]));
    assert_ok(partition_create(&(partition_hooks){.context = self, .output = on_output}, &self->state));
    set_up(self);
    rig_settle(self);
    return self;
}

void rig_close(rig *self)
{
    for (unsigned i = 0; i < RIG_VENUES; i++)
        driver_close(self->drivers[i]);
    exchange_close(self->exchange);
    partition_destroy(self->state);
    while (self->count > 0)
        free(self->records[--self->count]);
    free(self);
}

static bool poll_venue(rig *self, unsigned venue)
{
    unsigned producer = PRODUCER_VENUES + contracts[venue].exchange;
    if (!self->is_linked[venue]) {
        rig_submit(self, producer, RECORD_VENUE_GRANT, "", 0);
        driver_connect(self->drivers[venue]);
        self->is_linked[venue] = true;
    }
    driver_message message = {"", 0};
    driver_event event = driver_poll(self->drivers[venue], &message);
    if (event == DRIVER_MESSAGE)
        rig_submit(self, producer, RECORD_VENUE_MESSAGE, message.data, message.size);
    else if (event != DRIVER_IDLE)
        rig_submit(self, producer, event == DRIVER_CONNECTED ? RECORD_VENUE_CONNECTED : RECORD_VENUE_DISCONNECTED, "",
                   0);
    self->is_linked[venue] = event != DRIVER_DISCONNECTED;
    return event != DRIVER_IDLE;
}

bool rig_poll(rig *self)
{
    bool work = exchange_poll(self->exchange, clock_wall_ns());
    for (unsigned i = 0; i < RIG_VENUES; i++)
        work |= poll_venue(self, i);
    return work;
}

static const venue_machine *machine_of(const rig *self, unsigned venue)
{
    return partition_venue(self->state, contracts[venue].exchange);
}

/* Moves the log's clock to the next timer that is near. */
static void fire_timers(rig *self)
{
    for (unsigned i = 0; i < RIG_VENUES; i++) {
        int64_t left_ns = venue_next_due(machine_of(self, i)).wall_ns - clock_wall_ns() - self->skew_ns;
        if (left_ns > NS_PER_S)
            continue;
        if (self->skew_ns < SKEW_MAX_NS)
            self->skew_ns += MAX(left_ns, 0);
        record_venue_timer timer = {.exchange = contracts[i].exchange};
        if (left_ns <= 0 || self->skew_ns < SKEW_MAX_NS)
            SUBMIT(RECORD_VENUE_TIMER, timer);
    }
}

static void wait_until(rig *self, bool (*is_done)(rig *self))
{
    for (int64_t deadline_ns = clock_now_ns() + PATIENCE_NS;;) {
        if (clock_now_ns() > deadline_ns)
            fail_msg("seed %llu makes no progress", (unsigned long long)self->options.seed);
        if (rig_poll(self))
            continue;
        /* A quote that nobody can trade with lets the late reports go. */
        if (self->options.disorder_percent)
            rig_quote(self, contracts[0].symbol, 100, 0);
        if (exchange_holding(self->exchange))
            exchange_release(self->exchange, clock_wall_ns());
        else if (is_done(self))
            return;
        else
            fire_timers(self);
    }
}

static bool is_caught_up(rig *self)
{
    return venue_is_caught_up(machine_of(self, 0)) && venue_is_caught_up(machine_of(self, 1));
}

static uint32_t unfinished_difference(const rig *self);

static bool is_settled(rig *self)
{
    return is_caught_up(self) && unfinished_difference(self) == 0;
}

void rig_settle(rig *self)
{
    wait_until(self, is_settled);
}

static bool is_recovered(rig *self)
{
    return partition_recovery(self->state)->outcome != RECOVERY_WORKING;
}

const recovery_findings *rig_recover(rig *self)
{
    wait_until(self, is_recovered);
    return partition_recovery(self->state);
}

static uint64_t submit_request(rig *self, uint32_t account, unsigned type, const void *data, size_t length)
{
    assert_ok(rig_submit(self, PRODUCER_ACCOUNTS + account, type, data, length));
    return self->numbers[PRODUCER_ACCOUNTS + account] + partition_request_base(self->state);
}

static uint64_t place(rig *self, uint32_t account, const char *symbol, order_request order)
{
    memcpy(order.symbol, symbol, strlen(symbol));
    order.price *= TW_PRICE_SCALE;
    return submit_request(self, account, RECORD_ORDER, &order, sizeof order);
}

uint64_t rig_order(rig *self, uint32_t account, const char *symbol, int side, int offset, int32_t lots, int64_t price)
{
    return place(self, account, symbol,
                 (order_request){.price = price, .lots = lots, .side = (uint8_t)side, .offset = (uint8_t)offset});
}

void rig_quote(rig *self, const char *symbol, int64_t bid, int32_t lots)
{
    tw_tick tick = {.last = TW_NO_PRICE,
                    .bid = bid * TW_PRICE_SCALE,
                    .ask = (bid + 5) * TW_PRICE_SCALE,
                    .bid_lots = lots,
                    .ask_lots = lots,
                    .lower_limit = 50 * TW_PRICE_SCALE,
                    .upper_limit = 125 * TW_PRICE_SCALE};
    memcpy(tick.symbol, symbol, strlen(symbol));
    exchange_quote(self->exchange, &tick, clock_wall_ns());
}

static void cut_link(rig *self, unsigned venue)
{
    driver_disconnect(self->drivers[venue]);
    self->is_linked[venue] = false;
}

static void act_once(rig *self)
{
    static const uint8_t flags[] = {0, 0, 0, 0, TW_FAK, TW_FOK, TW_HEDGE};
    random_source *random = &self->random;
    uint32_t account = (uint32_t)random_below(random, RIG_ACCOUNTS), cursor = 0;
    unsigned venue = (unsigned)random_below(random, RIG_VENUES);
    uint64_t choice = random_below(random, 100);
    tw_report oldest;
    if (choice < 55) {
        order_request order = {.price = 95 + 5 * (int64_t)random_below(random, 8)};
        order.lots = 1 + (int32_t)random_below(random, 6);
        order.side = random_percent(random, 50) ? TW_BUY : TW_SELL;
        order.offset = random_percent(random, 60) ? TW_OPEN : TW_CLOSE_TODAY;
        order.flags = flags[random_below(random, COUNT_OF(flags))];
        place(self, account, contracts[venue].symbol, order);
    } else if (choice < 70 && core_next_order(partition_core(self->state), account, &cursor, &oldest)) {
        submit_request(self, account, RECORD_CANCEL, &(cancel_request){oldest.order}, sizeof(cancel_request));
    } else if (choice < 97) {
        int64_t bid = 100 + 5 * (int64_t)random_below(random, 4);
        rig_quote(self, contracts[venue].symbol, bid, 1 + (int32_t)random_below(random, 4));
    } else {
        cut_link(self, venue);
        rig_submit(self, PRODUCER_VENUES + contracts[venue].exchange, RECORD_VENUE_DISCONNECTED, "", 0);
    }
}

void rig_trade(rig *self, unsigned steps)
{
    for (unsigned step = 0; step < steps; step++) {
        act_once(self);
        for (uint64_t polls = random_below(&self->random, 4); polls > 0; polls--)
            rig_poll(self);
        if (random_percent(&self->random, 60))
            exchange_release(self->exchange, clock_wall_ns());
    }
}

void rig_lose_power(rig *self, size_t count)
{
    for (unsigned i = 0; i < RIG_VENUES; i++)
        cut_link(self, i);
    while (self->count > count)
        free(self->records[--self->count]);
    partition_reset(self->state);
    memset(self->numbers, 0, sizeof self->numbers);
    self->is_replaying = true;
    for (size_t i = 0; i < count; i++) {
        self->numbers[self->records[i]->producer] = self->records[i]->number;
        partition_apply(self->state, self->records[i]);
    }
    self->is_replaying = self->is_mute = false;
    self->epoch++;
    bus_epoch epoch = {.flags = BUS_EPOCH_RECOVERED};
    SUBMIT(BUS_TYPE_EPOCH, epoch);
    if (count == 0)
        set_up(self);
}

static uint64_t id_of(const exchange_order *order)
{
    return fix_read_client_id((fix_text){order->client_id, strlen(order->client_id)}, 0);
}

/* How many orders stand differently on the two sides. */
static uint32_t unfinished_difference(const rig *self)
{
    exchange_record record = exchange_read_record(self->exchange);
    const core *counter = partition_core(self->state);
    core_status status;
    core_get_status(counter, &status);
    uint32_t different = 0, working = 0;
    for (size_t i = 0; i < record.order_count; i++) {
        const exchange_order *theirs = &record.orders[i];
        tw_report ours = {0};
        core_find_order(counter, id_of(theirs), &ours);
        different += ours.state != theirs->state || ours.filled_lots != theirs->filled_lots;
        working += theirs->state < TW_FILLED;
    }
    return different + (working != status.working_orders);
}

void rig_reconcile(rig *self)
{
    rig_settle(self);
    exchange_record record = exchange_read_record(self->exchange);
    const core *counter = partition_core(self->state);
    int32_t held[RIG_ACCOUNTS][RIG_VENUES][2] = {0};
    assert_int_equal(record.duplicates, 0);
    for (size_t i = 0; i < record.order_count; i++) {
        const exchange_order *theirs = &record.orders[i];
        tw_report ours;
        assert_true(core_find_order(counter, id_of(theirs), &ours));
        assert_true(ours.order == theirs->request && ours.price == theirs->price && ours.lots == theirs->lots);
        assert_true(ours.side == theirs->side &&
                    (ours.state == TW_REJECTED || (ours.offset == theirs->offset && ours.flags == theirs->flags)));
        bool opens = theirs->offset == TW_OPEN;
        held[theirs->account[1] - '0'][theirs->session][(theirs->side == TW_SELL) == opens] +=
            opens ? theirs->filled_lots : -theirs->filled_lots;
    }
    for (uint32_t account = 0; account < RIG_ACCOUNTS; account++)
        for (unsigned i = 0; i < RIG_VENUES; i++) {
            tw_position ours = core_position(counter, account, contracts[i].symbol);
            assert_int_equal(ours.long_today, held[account][i][0]);
            assert_int_equal(ours.short_today, held[account][i][1]);
        }
    core_status status;
    core_get_status(counter, &status);
    assert_int_equal(status.totals.fills, record.fill_count);
    assert_int_equal(status.alarms, 0);
}

static int write_file(void *file, void *data, size_t size)
{
    return fwrite(data, 1, size, file) == size ? 0 : -EIO;
}

static int read_file(void *file, void *data, size_t size)
{
    return fread(data, 1, size, file) == size ? 0 : -EBADMSG;
}

rig_snapshot rig_save(const partition_state *state)
{
    static bus_stream stream;
    rig_snapshot saved;
    FILE *file = open_memstream(&saved.bytes, &saved.size);
    stream_start(&stream, write_file, file);
    assert_ok(partition_save(state, &stream));
    assert_ok(stream_finish_writing(&stream));
    fclose(file);
    return saved;
}

int rig_load(partition_state *state, rig_snapshot snapshot)
{
    static bus_stream stream;
    FILE *file = fmemopen(snapshot.bytes, snapshot.size, "r");
    stream_start(&stream, read_file, file);
    int result = partition_load(state, &stream);
    if (result == 0)
        assert_int_equal(stream_finish_reading(&stream), 0);
    fclose(file);
    return result;
}

void rig_check_replay(const rig *self, size_t count)
{
    /* They are kept, because making a partition takes longer than a whole seed. */
    static partition_state *first, *second;
    if (!first) {
        assert_ok(partition_create(NULL, &first));
        assert_ok(partition_create(NULL, &second));
    }
    partition_reset(first);
    for (size_t i = 0; i < count; i++)
        partition_apply(first, self->records[i]);
    rig_snapshot middle = rig_save(first);
    assert_ok(rig_load(second, middle));
    for (size_t i = count; i < self->count; i++)
        partition_apply(second, self->records[i]);
    rig_snapshot replayed = rig_save(second), running = rig_save(self->state);
    if (replayed.size != running.size || memcmp(replayed.bytes, running.bytes, running.size) != 0)
        fail_msg("seed %llu: a snapshot after record %zu of %zu leads to another state",
                 (unsigned long long)self->options.seed, count, self->count);
    free(middle.bytes);
    free(replayed.bytes);
    free(running.bytes);
}
