/*
 * The venue machine against an acceptor, on a fake clock and a fake connection that stalls, garbles and breaks by seed.
 * Every order must either expire and never arrive, or arrive once and have its one fill reported once.
 */
#include <stdio.h>
#include <stdlib.h>

#include "base/random.h"
#include "desk.h"
#include "trade/fix/order.h"
#include "trade/fix/session.h"

enum { SEEDS = 1000, STEPS = 400, PIPE_BYTES = 1 << 20, REPORTS_MAX = 2 * STEPS };

typedef struct {
    size_t start, end;
    char data[PIPE_BYTES];
} one_way;

static one_way up, down;
static desk us;

static struct {
    random_source random;
    bool open, hung_up, hoarding;
    fix_writer our_writer, writer;
    fix_session session;
    unsigned arrivals[STEPS + 1];
    size_t report_count;
    struct {
        fix_stamp stamp;
        uint64_t id;
        bool is_fill;
    } reports[REPORTS_MAX];
} world;

static uint64_t expired_in_flight, resent;

static char *claim(one_way *way)
{
    assert_true(way->end + FIX_WRITE_MAX <= PIPE_BYTES);
    return way->data + way->end;
}

static void write_ours(desk *self, const venue_output *output)
{
    uint8_t type = output->stamp.type;
    resent += type == FIX_NEW_ORDER && output->stamp.poss_dup;
    if (type == VENUE_HANG_UP)
        world.hung_up = true;
    else if (type == FIX_NEW_ORDER || type == FIX_CANCEL)
        up.end += fix_write_command(&world.our_writer, claim(&up), &output->stamp, self->settings.partition,
                                    &output->command);
    else
        up.end += fix_write_admin(&world.our_writer, claim(&up), &output->stamp, &output->admin, NULL);
}

static void write_admin(void *context, const fix_stamp *stamp, const fix_admin *admin, const fix_message *cause)
{
    (void)context;
    down.end += fix_write_admin(&world.writer, claim(&down), stamp, admin, cause);
}

static void write_report(size_t index, const fix_stamp *stamp)
{
    char *out = claim(&down), *at = FIX_PUT_LITERAL(fix_begin(&world.writer, out, stamp), "11=");
    at = fix_put_client_id(at, 0, world.reports[index].id);
    /* Each transmission has a trade id of its own, so that the desk would book a repeat. */
    at = world.reports[index].is_fill ? FIX_PUT_LITERAL(at, "\001150=F\00132=1\00131=1\001")
                                      : FIX_PUT_LITERAL(at, "\001150=6\001");
    down.end += fix_finish(&world.writer, out, fix_add_number(at, TAG_EXEC_ID, random_next(&world.random)));
}

static bool deliver(void *context, const fix_message *message)
{
    (void)context;
    if (message->type != FIX_NEW_ORDER && message->type != FIX_CANCEL)
        return false;
    uint64_t id = fix_read_client_id(fix_get(message, TAG_CL_ORD_ID), 0);
    assert_true(id > 0 && id <= STEPS && world.report_count < REPORTS_MAX);
    assert_int_equal(++world.arrivals[id], 1);
    size_t index = world.report_count++;
    world.reports[index].stamp = fix_session_stamp(&world.session, FIX_EXECUTION_REPORT, us.now.wall_ns);
    world.reports[index].id = id;
    world.reports[index].is_fill = message->type == FIX_NEW_ORDER;
    write_report(index, &world.reports[index].stamp);
    return true;
}

static void resend(void *context, uint32_t first, uint32_t last)
{
    (void)context;
    for (size_t i = 0; i < world.report_count; i++) {
        uint32_t seq = world.reports[i].stamp.seq;
        if (seq >= first && seq <= last) {
            fix_stamp stamp = fix_session_restamp(&world.session, &world.reports[i].stamp);
            fix_session_gap_fill(&world.session, first, seq);
            write_report(i, &stamp);
            first = seq + 1;
        }
    }
    fix_session_gap_fill(&world.session, first, last + 1);
}

static void take_event(void *context, fix_event event, const char *sentence)
{
    (void)context;
    (void)sentence;
    world.hung_up |= event == FIX_EVENT_HANG_UP;
}

/* A hoarding acceptor keeps the messages that came ahead of a gap from one connection to the next. */
static void connect_again(void)
{
    up.start = up.end = down.start = down.end = 0;
    uint32_t early_size = world.session.state.early_size, gap_last = world.session.state.gap_last;
    fix_session_connected(&world.session, us.now.wall_ns);
    if (world.hoarding && gap_last != 0) {
        world.session.state.early_size = early_size;
        world.session.state.gap_last = gap_last;
        world.session.state.gap_ns = 0;
    }
    world.open = true;
    world.hung_up = false;
    venue_connected(us.machine, us.now);
}

static void carry(one_way *way, uint64_t count, unsigned garble_percent)
{
    size_t skipped;
    for (int size; world.open && count-- > 0 &&
                   (size = fix_frame(way->data + way->start, way->end - way->start, &skipped)) > 0;) {
        char *data = way->data + way->start;
        way->start += size;
        data[size - 2] ^= random_percent(&world.random, garble_percent);
        uint64_t sent = venue_count(us.machine).sent;
        if (way == &up)
            fix_session_receive(&world.session, data, size, us.now.wall_ns);
        else
            venue_receive(us.machine, data, size, us.now);
        expired_in_flight += venue_count(us.machine).sent < sent;
    }
}

static void pass_time(int64_t ms)
{
    us.now.wall_ns += ms * NS_PER_MS;
    us.now.trading_ns += ms * NS_PER_MS;
    venue_clocks due = venue_next_due(us.machine);
    if (us.now.wall_ns >= due.wall_ns || us.now.trading_ns >= due.trading_ns)
        venue_advance(us.machine, us.now);
    fix_session_timer(&world.session, us.now.wall_ns);
}

static void take_step(void)
{
    random_source *random = &world.random;
    uint64_t choice = random_below(random, 100), recent = us.next_id - 1 - random_below(random, MIN(6, us.next_id));
    if (choice < 25) {
        desk_send(&us, "ru1901", TW_BUY, 2, 100, 0);
    } else if (choice < 33) {
        if (us.orders[recent].command.kind == VENUE_NEW && !desk_is_finished(&us.orders[recent]))
            desk_cancel(&us, recent);
    } else if (choice < 80) {
        carry(choice % 2 ? &up : &down, 1 + random_below(random, 5), 2);
    } else if (choice < 90) {
        pass_time((int64_t)random_below(random, 1500));
    } else if (choice < 92) {
        world.open = false;
        if (random_percent(random, 50))
            venue_disconnected(us.machine);
    } else if (choice < 93) {
        desk_fail_over(&us, NULL);
    } else if (!world.open || world.hung_up) {
        connect_again();
    }
}

static void run_seed(uint64_t seed)
{
    memset(&world, 0, sizeof world);
    world.random.state = seed;
    world.hoarding = seed % 3 == 0;
    venue_settings settings = venue_settings_default(0, EXCHANGE_SHFE);
    settings.heartbeat_s = 2;
    settings.order_age_ns = (int64_t)(seed % 5) * 700 * NS_PER_MS;
    settings.pace_per_s = seed % 4 == 0 ? 3 : 0;
    settings.max_waiting = 16;
    settings.max_working = STEPS;
    desk_open(&us, &settings, NULL);
    us.on_output = write_ours;
    const fix_identity ours = venue_identity(&settings), theirs = {"SHFE", "TW0", false};
    fix_writer_init(&world.our_writer, &ours);
    fix_writer_init(&world.writer, &theirs);
    fix_session_init(&world.session, &theirs, 0, &(fix_hooks){NULL, write_admin, deliver, resend, take_event});

    for (int step = 0; step < STEPS; step++)
        take_step();
    for (int round = 0; round < 100; round++) {
        if (!world.open || world.hung_up)
            connect_again();
        carry(&up, UINT64_MAX, 0);
        carry(&down, UINT64_MAX, 0);
        pass_time(round < 90 ? 500 : 0);
    }
    venue_counters counters = venue_count(us.machine);
    if (counters.waiting != 0 || counters.sent != world.report_count || counters.received != world.report_count)
        fail_msg("seed %llu: the counters differ", (unsigned long long)seed);
    for (uint64_t id = 1; id < us.next_id; id++) {
        const desk_order *order = &us.orders[id];
        unsigned released = order->expiries + order->cancels;
        if (order->command.kind == VENUE_NEW &&
            (world.arrivals[id] + released != 1 || order->trade_count != world.arrivals[id]))
            fail_msg("seed %llu: order %llu arrived %u times, was released %u times and has %u fills",
                     (unsigned long long)seed, (unsigned long long)id, world.arrivals[id], released,
                     order->trade_count);
    }
    desk_close(&us);
}

static void no_order_is_lost_doubled_or_wrongly_released(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= SEEDS; seed++)
        run_seed(seed);
    assert_true(expired_in_flight > SEEDS && resent > SEEDS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(no_order_is_lost_doubled_or_wrongly_released)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
