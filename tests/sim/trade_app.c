/*
 * The trading platform's own state machines in the simulator: strategies send over a link that resumes, each member
 * runs the real partition (core and FIX), and a gateway joins whichever is primary to an exchange.
 */
#include <stdlib.h>

#include "base/error.h"
#include "sim/fake_exchange.h"
#include "sim/resumed_link.h"
#include "trade/state/partition/partition.h"

enum { DATA_MAX = 256, STATES = BUS_MEMBERS_MAX + 2, REPORTS_MAX = 4 * SIM_REQUESTS_MAX };

typedef struct {
    uint32_t account, type;
    uint64_t number;
    union {
        order_request order;
        cancel_request cancel;
    };
} request;

static struct {
    sim *world;
    unsigned load_percent;
    uint64_t made[SIM_ACCOUNTS], at_front[SIM_ACCOUNTS];
    request requests[SIM_ACCOUNTS][SIM_REQUESTS_MAX + 1];
    uint64_t report_digests[SIM_ACCOUNTS][REPORTS_MAX];
    struct {
        uint32_t epoch; /* of the primary that it follows */
        uint64_t generation, outputs, inputs;
        bool connected;
    } gateway;
} desk;

static fake_exchange exchange;

/* A new partition faults in large tables, so they are reset and used again. */
static struct state_slot {
    partition_state *state;
    int node;
    bool used;
} slots[STATES];

static venue_settings session_settings(void)
{
    venue_settings settings = venue_settings_default(0, EXCHANGE_SHFE);
    settings.order_age_ns = 0;
    settings.max_waiting = settings.max_working = SIM_ACCOUNTS * SIM_REQUESTS_MAX;
    return settings;
}

static void *begin(sim *world)
{
    memset(&desk, 0, sizeof desk);
    desk.world = world;
    desk.load_percent = 2u << random_below(sim_random(world), 3);
    venue_settings settings = session_settings();
    fake_exchange_start(&exchange, world, &settings);
    resumed_link_start(sim_now_ns(world));
    return &desk;
}

static void end(void *outside)
{
    (void)outside;
}

/* A strategy may get any report from any replica, so they must all agree. */
static void on_report(void *context, uint32_t account, const tw_report *report)
{
    (void)context;
    uint64_t *known = &desk.report_digests[account][report->number % REPORTS_MAX];
    uint64_t digest =
        random_mix(report->order << 16 | report->kind << 8 | report->state) ^ (uint64_t)report->funds.available;
    if (*known && *known != digest)
        sim_fail(desk.world, "replicas disagree on report %lu of account %u", report->number, account);
    *known = digest;
}

static void on_output(void *context, uint8_t venue, uint64_t generation, uint64_t number, const venue_output *output)
{
    (void)venue;
    const struct state_slot *slot = context;
    const replica *member = slot->node == SIM_TWIN ? NULL : sim_replica(desk.world, (unsigned)slot->node);
    if (member && member->ready && desk.gateway.connected && generation == desk.gateway.generation &&
        number == desk.gateway.outputs + 1) {
        desk.gateway.outputs++;
        fake_exchange_write(&exchange, output);
    }
}

static void on_core_alarm(void *context, const core_alarm *alarm)
{
    (void)context;
    char text[256];
    sim_fail(desk.world, "the core raised an alarm: %s", alarm_explain(alarm, text, sizeof text));
}

static bus_app open_state(void *outside, int node)
{
    (void)outside;
    struct state_slot *slot = slots;
    while (slot->used)
        slot++;
    if (slot->state)
        partition_reset(slot->state);
    else if (partition_create(&(partition_hooks){slot, on_report, on_output, on_core_alarm, NULL, NULL, NULL, NULL},
                              &slot->state) < 0)
        abort();
    slot->node = node;
    slot->used = true;
    return partition_app(slot->state);
}

static void close_state(bus_app *state)
{
    for (struct state_slot *slot = slots; slot < slots + STATES; slot++)
        slot->used &= slot->state != state->context;
}

static const partition_state *state_of(unsigned node)
{
    const struct state_slot *slot = slots;
    while (!slot->used || slot->node != (int)node)
        slot++;
    return slot->state;
}

static bool submit(replica *member, uint32_t producer, uint64_t number, unsigned type, const void *data, size_t length)
{
    int result =
        replica_submit(member, producer, number, (uint16_t)type, RECORD_VERSION, data, length, sim_now_ns(desk.world));
    if (result < 0 && result != BUS_FULL && result != BUS_NOT_PRIMARY)
        sim_fail(desk.world, "record %lu of producer %u was refused with %d", number, producer, result);
    return result == 0;
}

/* Gives whether the partition is set up. */
static bool set_up(replica *member)
{
    static const core_capacity capacity = {SIM_ACCOUNTS, 1, 4, 2 * SIM_REQUESTS_MAX, 4 * SIM_REQUESTS_MAX, 0};
    static const instrument rubber = {.symbol = "ru1901",
                                      .product = "ru",
                                      .multiplier = 10,
                                      .max_order_lots = 500,
                                      .price_tick = 5 * TW_PRICE_SCALE,
                                      .long_margin = RATE_SCALE / 10,
                                      .short_margin = RATE_SCALE / 10};
    static const record_account accounts[SIM_ACCOUNTS] = {{.id = "A", .cash = 1000000000},
                                                          {.id = "B", .cash = 1000000000}};
    static const record_mark mark = {"ru1901",
                                     SIM_PRICE * TW_PRICE_SCALE,
                                     200 * TW_PRICE_SCALE,
                                     50 * TW_PRICE_SCALE,
                                     SIM_PRICE * TW_PRICE_SCALE,
                                     20181012,
                                     0};
    const venue_settings settings = session_settings();
    const struct {
        unsigned type;
        const void *data;
        size_t length;
    } steps[] = {
        {RECORD_CAPACITY, &capacity, sizeof capacity},    {RECORD_VENUE, &settings, sizeof settings},
        {RECORD_INSTRUMENT, &rubber, sizeof rubber},      {RECORD_ACCOUNT, &accounts[0], sizeof *accounts},
        {RECORD_ACCOUNT, &accounts[1], sizeof *accounts}, {RECORD_MARK, &mark, sizeof mark},
    };
    uint64_t done = replica_accepted(member, PRODUCER_FEED);
    if (done < COUNT_OF(steps))
        submit(member, PRODUCER_FEED, done + 1, steps[done].type, steps[done].data, steps[done].length);
    return member->machine.producers[PRODUCER_FEED].applied == COUNT_OF(steps);
}

static void run_strategies(bool healed)
{
    random_source *random = sim_random(desk.world);
    uint32_t account = (uint32_t)random_below(random, SIM_ACCOUNTS);
    if (!healed && desk.made[account] < SIM_REQUESTS_MAX && random_percent(random, desk.load_percent)) {
        request next = {account, RECORD_ORDER, desk.made[account] + 1,
                        .order = {"ru1901", SIM_PRICE * TW_PRICE_SCALE, 1, TW_BUY, TW_OPEN, 0, 0}};
        if (next.number > 3 && random_percent(random, 30))
            next =
                (request){account, RECORD_CANCEL, next.number, .cancel = {next.number - 1 - random_below(random, 3)}};
        desk.made[account] += resumed_link_send(&next, sizeof next);
    }
    if (!resumed_link_turn(random, !healed, sim_now_ns(desk.world)))
        sim_fail(desk.world, "the strategies' link has ended: %s", error_text());
    size_t size;
    for (const request *got; (got = resumed_link_receive(&size));) {
        if (size != sizeof *got || got->number != ++desk.at_front[got->account])
            sim_fail(desk.world, "the strategies' link lost, doubled or reordered a request");
        desk.requests[got->account][got->number] = *got;
    }
}

static void run_front(replica *member)
{
    for (uint32_t account = 0; account < SIM_ACCOUNTS; account++) {
        uint64_t number = replica_accepted(member, PRODUCER_ACCOUNTS + account) + 1;
        const request *next = &desk.requests[account][MIN(number, SIM_REQUESTS_MAX)];
        if (number <= desk.at_front[account])
            submit(member, PRODUCER_ACCOUNTS + account, number, next->type, &next->order,
                   next->type == RECORD_ORDER ? sizeof next->order : sizeof next->cancel);
    }
}

/* A deposed primary keeps its connection until a newer one has been granted its own. */
static void run_gateway(replica *member, const partition_state *state, bool healed)
{
    uint64_t number = replica_accepted(member, PRODUCER_VENUES) + 1;
    if (member->view.epoch < desk.gateway.epoch)
        return;
    bool cut = exchange.hung_up || (!healed && random_below(sim_random(desk.world), 400) == 0);
    if (member->view.epoch > desk.gateway.epoch || (desk.gateway.connected && cut)) {
        if (submit(member, PRODUCER_VENUES, number, RECORD_VENUE_GRANT, NULL, 0)) {
            desk.gateway.epoch = member->view.epoch;
            desk.gateway.generation = number;
            desk.gateway.outputs = desk.gateway.inputs = 0;
            desk.gateway.connected = false;
        }
    } else if (!desk.gateway.connected) {
        desk.gateway.connected = partition_connection(state, EXCHANGE_SHFE).generation == desk.gateway.generation;
        if (desk.gateway.connected)
            fake_exchange_connect(&exchange);
    } else if (desk.gateway.inputs == 0) {
        desk.gateway.inputs += submit(member, PRODUCER_VENUES, number, RECORD_VENUE_CONNECTED, NULL, 0);
    } else {
        fix_pipe *down = &exchange.down;
        for (size_t size; (size = fix_pipe_peek(down)); down->start += size)
            if (!submit(member, PRODUCER_VENUES, number++, RECORD_VENUE_MESSAGE, down->data + down->start, size))
                break;
    }
}

static void serve(void *outside, unsigned node, bool healed)
{
    (void)outside;
    replica *member = sim_replica(desk.world, node);
    run_strategies(healed);
    fake_exchange_turn(&exchange);
    if (!member->ready || !set_up(member))
        return;
    const partition_state *state = state_of(node);
    run_front(member);
    run_gateway(member, state, healed);
    if (member->commit == member->end.position &&
        sim_now_ns(desk.world) >= venue_next_due(partition_venue(state, EXCHANGE_SHFE)).wall_ns)
        submit(member, PRODUCER_PRIMARY, 0, RECORD_VENUE_TIMER, &(record_venue_timer){EXCHANGE_SHFE, 0},
               sizeof(record_venue_timer));
}

static void reconcile(const core *books, uint32_t account)
{
    uint64_t orders = 0, counts[FAKE_CANCELLED + 1] = {0};
    for (uint64_t number = 1; number <= desk.made[account]; number++) {
        orders += desk.requests[account][number].type == RECORD_ORDER;
        counts[exchange.orders[account][number].state]++;
    }
    core_account ours;
    core_get_account(books, account, &ours);
    uint64_t arrived = counts[FAKE_RESTING] + counts[FAKE_FILLED] + counts[FAKE_CANCELLED];
    /* An order is never sent if its cancel catches it while there is no connection. */
    if (ours.totals.orders != orders || arrived > orders || orders - arrived > ours.totals.cancels ||
        ours.working_orders != counts[FAKE_RESTING] ||
        (uint64_t)core_position(books, account, "ru1901").long_today != counts[FAKE_FILLED])
        sim_fail(desk.world,
                 "account %u made %lu orders; the core took %lu, with %u working and %lu fills; the exchange "
                 "has %lu, with %lu resting and %lu filled",
                 account, orders, ours.totals.orders, ours.working_orders, ours.totals.fills, arrived,
                 counts[FAKE_RESTING], counts[FAKE_FILLED]);
}

static bool finished(void *outside, const bus_app *reference)
{
    (void)outside;
    const partition_state *state = reference->context;
    const venue_machine *venue = partition_venue(state, EXCHANGE_SHFE);
    if (!venue || !venue_logged_on(venue) || fix_pipe_peek(&exchange.up) || fix_pipe_peek(&exchange.down))
        return false;
    venue_counters counted = venue_count(venue);
    if (counted.waiting || counted.sent != exchange.received || counted.received != exchange.report_count)
        return false;
    for (uint32_t account = 0; account < SIM_ACCOUNTS; account++)
        if (sim_committed(desk.world, PRODUCER_ACCOUNTS + account) != desk.made[account])
            return false;
    for (uint32_t account = 0; account < SIM_ACCOUNTS; account++)
        reconcile(partition_core(state), account);
    return true;
}

const sim_app sim_trade_app = {"trade", DATA_MAX, begin, end, open_state, close_state, serve, finished};
