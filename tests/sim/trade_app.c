/*
 * The trading platform's own state machines in the simulator: strategies send over a link that resumes, each member
 * runs the real partition (core and FIX), and a gateway joins whichever is primary to an exchange. An operator acts
 * meanwhile, clocks step, and audit.h checks the books against a model.
 */
#include <stdlib.h>

#include "base/error.h"
#include "sim/operator.h"
#include "sim/resumed_link.h"
#include "sim/trade_events.h"

enum { STATES = BUS_MEMBERS_MAX + 2, REPORTS_MAX = 8 * SIM_REQUESTS_MAX };

typedef struct {
    uint32_t account, type;
    uint64_t number;
    union {
        order_request order;
        cancel_request cancel;
        arm_request arm;
    };
} request;

/* What goes wrong in the trading world. Like the faults, each run draws a subset. */
enum {
    WITH_CORRECTIONS = 1,
    WITH_PHONE_TRADES = 2,
    WITH_RESTARTS = 4,
    WITH_CLOCK_STEPS = 8,
    WITH_ARMS = 16,
    TROUBLE_SETS = 32
};

static struct {
    sim *world;
    unsigned load_percent, operator_percent, troubles;
    bool starts_under_old_rules, is_put_right;
    uint32_t newest_epoch;
    uint64_t made[MODEL_ACCOUNTS], at_front[MODEL_ACCOUNTS];
    request requests[MODEL_ACCOUNTS][SIM_REQUESTS_MAX + 1];
    uint64_t report_digests[MODEL_ACCOUNTS][REPORTS_MAX];
    struct {
        uint32_t epoch; /* of the primary that it follows */
        uint64_t generation, outputs, inputs;
        bool connected;
    } gateway;
    model truth;
    host_clocks clocks;
    audit check;
    sim_operator staff;
} desk;

static fake_exchange exchange;

/* A new partition faults in large tables, so they are reset and used again. */
static struct state_slot {
    partition_state *state;
    int node;
    bool used;
} slots[STATES];

static uint64_t below(uint64_t bound)
{
    return random_below(sim_random(desk.world), bound);
}

static void *begin(sim *world)
{
    memset(&desk, 0, sizeof desk);
    desk.world = world;
    desk.load_percent = 2u << below(3);
    desk.operator_percent = 8u << below(3);
    desk.troubles = (unsigned)below(TROUBLE_SETS);
    desk.starts_under_old_rules = below(4) == 0;
    venue_settings venue = venue_settings_default(0, EXCHANGE_SHFE);
    venue.order_age_ns = (int64_t)below(2) * NS_PER_S;
    venue.reset_daily = below(4) == 0;
    venue.max_waiting = venue.max_working = 128;
    model_start(&desk.truth, below(UINT64_MAX));
    host_clocks_start(&desk.clocks, world, model_moment(MODEL_FIRST_DAY, 10));
    desk.check = (audit){world, &desk.truth, &exchange, .clocks = &desk.clocks};
    desk.staff = (sim_operator){&desk.check, &desk.clocks, .venue = venue};
    fake_exchange_start(&exchange, world, &desk.truth, &venue);
    exchange.orders_can_expire |= desk.troubles & WITH_ARMS;
    resumed_link_start(sim_now_ns(world));
    return &desk;
}

static int64_t wall_ns(void *outside, unsigned node)
{
    (void)outside;
    return host_clocks_read(&desk.clocks, node);
}

static void end(void *outside)
{
    (void)outside;
}

static bool is_reference(const void *slot)
{
    return ((const struct state_slot *)slot)->node == SIM_REFERENCE;
}

/* A strategy may get any report from any replica, so they must all agree. */
static void on_report(void *context, uint32_t account, const tw_report *report)
{
    if (is_reference(context))
        audit_on_report(&desk.check, account, report);
    if (account >= MODEL_ACCOUNTS)
        return;
    uint64_t *known = &desk.report_digests[account][report->number % REPORTS_MAX], words[sizeof *report / 8],
             digest = 0;
    memcpy(words, report, sizeof words);
    for (size_t at = 0; at < COUNT_OF(words); at++)
        digest = digest * 1000003 + words[at];
    if (!is_reference(context) && *known != digest)
        sim_fail(desk.world, "replicas disagree on report %lu of account %u", report->number, account);
    *known = digest;
}

static void on_output(void *context, uint8_t venue, uint64_t generation, uint64_t number, const venue_output *output)
{
    (void)venue;
    const struct state_slot *slot = context;
    const replica *member = slot->node < 0 ? NULL : sim_replica(desk.world, (unsigned)slot->node);
    if (member && member->ready && desk.gateway.connected && generation == desk.gateway.generation &&
        number == desk.gateway.outputs + 1) {
        desk.gateway.outputs++;
        fake_exchange_write(&exchange, output);
    }
}

static void on_core_alarm(void *context, const core_alarm *alarm)
{
    if (is_reference(context))
        audit_on_alarm(&desk.check, alarm);
}

static void on_venue_alarm(void *context, uint8_t venue, const char *sentence)
{
    (void)venue;
    if (is_reference(context))
        sim_note(desk.world, "alarm: %s", sentence);
}

static void on_logout(void *context, uint32_t account)
{
    if (is_reference(context))
        audit_on_logout(&desk.check, account);
}

static void apply_audited(void *context, const bus_record *record)
{
    (void)context;
    audit_apply(&desk.check, record);
}

static bus_app open_state(void *outside, int node)
{
    (void)outside;
    struct state_slot *slot = slots;
    while (slot->used)
        slot++;
    partition_hooks hooks = {slot, on_report, on_output, on_core_alarm, on_venue_alarm, .logout = on_logout};
    if (slot->state)
        partition_reset(slot->state);
    else if (partition_create(&hooks, &slot->state) < 0)
        abort();
    slot->node = node;
    slot->used = true;
    bus_app app = partition_app(slot->state);
    if (node == SIM_REFERENCE) {
        desk.check.books = slot->state;
        app.apply = apply_audited;
    }
    return app;
}

static void close_state(bus_app *state)
{
    for (struct state_slot *slot = slots; slot < slots + STATES; slot++)
        slot->used &= slot->state != state->context;
}

static partition_state *state_of(unsigned node)
{
    const struct state_slot *slot = slots;
    while (!slot->used || slot->node != (int)node)
        slot++;
    return slot->state;
}

static bool submit(replica *member, uint32_t producer, uint64_t number, unsigned type, const void *data, size_t length)
{
    int result = replica_submit(member, producer, number, (uint16_t)type, RECORD_VERSION, data, length,
                                wall_ns(&desk, member->config.me));
    if (result < 0 && result != BUS_FULL && result != BUS_NOT_PRIMARY)
        sim_fail(desk.world, "record %lu of producer %u was refused with %d", number, producer, result);
    return result == 0;
}

/* Gives whether the partition is set up. Its tables are small, so that they fill and grow. */
static bool set_up(replica *member)
{
    enum { STEPS = 10 };
    uint64_t done = replica_accepted(member, PRODUCER_FEED);
    if (done == STEPS)
        return member->machine.producers[PRODUCER_FEED].applied == STEPS;
    const core_capacity capacity = {.accounts = 3, .instruments = 2, .holdings = 4, .orders = 24, .fills = 256};
    const record_settings settings = {.margin_basis = MARGIN_AT_LAST, .day_source = DAYS_BY_WALL};
    const instrument contracts[] = {operator_terms(0), operator_terms(1)};
    const record_account accounts[] = {{.id = "A", .cash = MODEL_CASH}, {.id = "B", .cash = MODEL_CASH}};
    const record_rules rules = {.rules = desk.starts_under_old_rules ? RULES_0_1 : RULES_NEWEST};
    const struct {
        unsigned type;
        const void *data;
        size_t length;
    } steps[STEPS] = {
        {RECORD_CAPACITY, &capacity, sizeof capacity},
        {RECORD_CLOCK_SOURCE, &(record_clock_source){.is_wall = 1}, sizeof(record_clock_source)},
        {RECORD_SETTINGS, &settings, sizeof settings},
        {RECORD_RULES, &rules, sizeof rules},
        {RECORD_TRADING_DAY, &(record_trading_day){model_date(MODEL_FIRST_DAY), 0}, sizeof(record_trading_day)},
        {RECORD_VENUE, &desk.staff.venue, sizeof desk.staff.venue},
        {RECORD_INSTRUMENT, &contracts[0], sizeof *contracts},
        {RECORD_INSTRUMENT, &contracts[1], sizeof *contracts},
        {RECORD_ACCOUNT, &accounts[0], sizeof *accounts},
        {RECORD_ACCOUNT, &accounts[1], sizeof *accounts},
    };
    submit(member, PRODUCER_FEED, done + 1, steps[done].type, steps[done].data, steps[done].length);
    return false;
}

/* A cancel becomes a disarm, and an order is armed, now and then in place of one of the last. */
static void make_armed(request *next, uint32_t account)
{
    if (next->type == RECORD_CANCEL) {
        next->type = RECORD_DISARM;
        return;
    }
    order_request order = next->order;
    int64_t now_ns = partition_trading_time(desk.check.books);
    next->type = RECORD_ARM;
    next->arm = (arm_request){.terms.order = order,
                              .when = {.price = (980 + 5 * (int64_t)below(9)) * TW_PRICE_SCALE,
                                       .expires_ns = below(3) ? TW_NEVER : now_ns + (int64_t)below(NS_PER_S),
                                       .watched = TW_LAST,
                                       .comparison = below(2) ? TW_AT_MOST : TW_AT_LEAST},
                              .replaces = next->number > 3 && below(3) == 0 ? next->number - 1 - below(3) : 0};
    memcpy(next->arm.when.symbol, order.symbol, sizeof order.symbol);
    if (next->number <= SIM_REQUESTS_MAX)
        exchange.requests[account][next->number].replaces = next->arm.replaces;
}

static void make_request(void)
{
    deal terms = fake_exchange_draw_deal(&exchange);
    request next = {terms.account, RECORD_ORDER, desk.made[terms.account] + 1, .order = deal_to_request(&terms)};
    if (next.number > 3 && below(10) < 3)
        next = (request){terms.account, RECORD_CANCEL, next.number, .cancel = {next.number - 1 - below(3)}};
    if (desk.troubles & WITH_ARMS && below(2))
        make_armed(&next, terms.account);
    if (next.number <= SIM_REQUESTS_MAX)
        desk.made[terms.account] += resumed_link_send(&next, sizeof next);
}

static void run_strategies(bool healed)
{
    if (!healed && below(100) < desk.load_percent)
        make_request();
    if (!resumed_link_turn(sim_random(desk.world), !healed, sim_now_ns(desk.world)))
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
    for (uint32_t account = 0; account < MODEL_ACCOUNTS; account++) {
        uint64_t number = replica_accepted(member, PRODUCER_ACCOUNTS + account) + 1;
        const request *next = &desk.requests[account][MIN(number, SIM_REQUESTS_MAX)];
        if (number <= desk.at_front[account])
            submit(member, PRODUCER_ACCOUNTS + account, number, next->type, &next->order,
                   next->type == RECORD_ORDER ? sizeof next->order
                   : next->type == RECORD_ARM ? sizeof next->arm
                                              : sizeof next->cancel);
    }
}

/* A deposed primary keeps its connection until a newer one has been granted its own. */
static void run_gateway(replica *member, const partition_state *state, bool healed)
{
    uint64_t number = replica_accepted(member, PRODUCER_VENUES) + 1;
    if (member->view.epoch < desk.gateway.epoch)
        return;
    exchange.now_ns = wall_ns(&desk, member->config.me);
    bool cut = exchange.hung_up || (!healed && below(400) == 0);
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
        if (!healed && desk.troubles & WITH_ARMS && below(4))
            return; /* The log's next outputs then cross the news. */
        for (const armed_news *news; (news = fake_exchange_peek_news(&exchange)); trigger_next_news(&exchange.trigger))
            if (!submit(member, PRODUCER_VENUES, number++, RECORD_VENUE_TRIGGER, news, sizeof *news))
                return;
        for (size_t size; (size = fix_pipe_peek(down)); down->start += size)
            if (!submit(member, PRODUCER_VENUES, number++, RECORD_VENUE_MESSAGE, down->data + down->start, size))
                break;
    }
}

static void run_exchange(bool healed)
{
    uint64_t draw = below(4000);
    unsigned troubles = desk.check.has_new_rules ? desk.troubles : 0;
    fake_exchange_turn(&exchange);
    if (healed) {
        trigger_revoke_all(&exchange.trigger);
        return;
    }
    if (draw < 100)
        fake_exchange_fill(&exchange);
    else if (draw < 120 && troubles & WITH_CORRECTIONS)
        fake_exchange_correct(&exchange);
    else if (draw >= 120 && draw < 124 && troubles & WITH_PHONE_TRADES)
        fake_exchange_report_phone_trade(&exchange);
    else if (draw >= 200 && draw < 300 && desk.troubles & WITH_ARMS)
        fake_exchange_tick(&exchange);
    else if (draw == 124 && troubles & WITH_RESTARTS)
        fake_exchange_restart(&exchange);
}

static void send_tick(replica *member)
{
    unsigned index = (unsigned)below(MODEL_CONTRACTS);
    model_contract *contract = &desk.truth.contracts[index];
    contract->market = 980 + 5 * (int64_t)below(9);
    record_tick tick = {.mark = {.last = contract->market * TW_PRICE_SCALE,
                                 .upper_limit = 1200 * TW_PRICE_SCALE,
                                 .lower_limit = 800 * TW_PRICE_SCALE,
                                 .pre_settle = contract->official * TW_PRICE_SCALE,
                                 .trading_day = model_date(desk.truth.day)}};
    memcpy(tick.mark.symbol, model_symbol(index), sizeof tick.mark.symbol);
    submit(member, PRODUCER_PRIMARY, 0, RECORD_TICK, &tick, sizeof tick);
}

/* As in a core, no record bears the new time before the one that tells of the step. */
static void step_clock(replica *member)
{
    static const int64_t sizes_ns[] = {0, 300 * NS_PER_MS, 5 * NS_PER_S, NS_PER_HOUR};
    unsigned node = member->config.me, *setting = &desk.clocks.of_member[node], old = *setting;
    int64_t before_ns = wall_ns(&desk, node), error_ns = sizes_ns[below(COUNT_OF(sizes_ns))];
    *setting = host_clocks_add_error(&desk.clocks, below(2) ? error_ns : -error_ns);
    record_clock_step step = {wall_ns(&desk, node) - before_ns};
    sim_note(desk.world, "the clock of member %u steps by %ld ms", node, step.step_ns / NS_PER_MS);
    if (!submit(member, PRODUCER_PRIMARY, 0, RECORD_CLOCK_STEP, &step, sizeof step))
        *setting = old;
}

static void run_operator(replica *member, bool healed)
{
    sim_operator *staff = &desk.staff;
    if (staff->sent < staff->count) {
        const operator_record *next = &staff->records[staff->sent];
        uint64_t number = next->producer ? replica_accepted(member, next->producer) + 1 : 0;
        if (healed || below(4) == 0)
            staff->sent += submit(member, next->producer, number, next->type, next->data, next->length);
        return;
    }
    if (member->commit != member->end.position || (!healed && below(100) >= desk.operator_percent))
        return;
    staff->sent = staff->count = 0;
    staff->primary = state_of(member->config.me);
    staff->wall_ns = wall_ns(&desk, member->config.me);
    if (healed)
        desk.is_put_right = !operator_put_right(staff);
    else if (below(2))
        operator_do_something(staff);
    else
        operator_put_right(staff);
}

static void serve(void *outside, unsigned node, bool healed)
{
    replica *member = sim_replica(desk.world, node);
    run_strategies(healed);
    run_exchange(healed);
    if (!member->ready || !set_up(member))
        return;
    partition_state *state = state_of(node);
    run_front(member);
    run_gateway(member, state, healed);
    venue_clocks due = venue_next_due(partition_venue(state, EXCHANGE_SHFE));
    if (member->commit == member->end.position && wall_ns(outside, node) >= MIN(due.wall_ns, due.trading_ns))
        submit(member, PRODUCER_PRIMARY, 0, RECORD_VENUE_TIMER, &(record_venue_timer){EXCHANGE_SHFE, 0},
               sizeof(record_venue_timer));
    desk.newest_epoch = MAX(desk.newest_epoch, member->view.epoch);
    if (member->view.epoch == desk.newest_epoch)
        run_operator(member, healed);
    uint64_t draw = below(400);
    if (draw < 16 && !(healed && desk.is_put_right))
        send_tick(member);
    else if (draw >= 16 && draw < 24)
        partition_rehearse(state, 0, &desk.requests[0][desk.at_front[0]].order, wall_ns(outside, node));
    else if (draw >= 24 && draw < 26 && !healed && desk.troubles & WITH_CLOCK_STEPS && desk.check.has_new_rules)
        step_clock(member);
}

/* The operator's remedies must also have been enough to make the books equal, and the status say so. */
static bool finished(void *outside, const bus_app *reference)
{
    (void)outside;
    const venue_machine *venue = partition_venue(reference->context, EXCHANGE_SHFE);
    if (!desk.is_put_right || !audit_is_quiet(&desk.check) || fix_pipe_peek(&exchange.up) ||
        fix_pipe_peek(&exchange.down) || venue_count(venue).waiting)
        return false;
    for (uint32_t account = 0; account < MODEL_ACCOUNTS; account++)
        if (sim_committed(desk.world, PRODUCER_ACCOUNTS + account) != desk.made[account])
            return false;
    audit_check_books(&desk.check);
    return !problems_doubt_books(audit_problems(&desk.check)) && audit_orders_agree(&desk.check);
}

#define EVENT_NAME(id, name) name,
static const char *const events[] = {TRADE_EVENTS(EVENT_NAME) NULL};

const sim_app sim_trade_app = {"trade",     SIM_DATA_MAX, begin,    end,     open_state,
                               close_state, serve,        finished, wall_ns, events};
