/* The RDMA byte stream, beneath any session, on the fake provider. */
#include <sched.h>

#include "await.h"
#include "base/random.h"
#include "fake/fake.h"
#include "msg/rdma/connect.h"
#include "support/test.h"

static tw_ctx *ctx;
static msg_url url;
static conn_acceptor *listener;
static conn *near, *far;
static char bytes[1 << 16];

static void ignore(ctx_task *task)
{
    (void)task;
}

static void listen_with(fake_limits limits, const char *text)
{
    fake_set_limits(limits);
    assert_ok(url_parse(text, USE_LINK, &options_default, &url));
    assert_ok(rdma_transport.listen(ctx, &url.address, &url.options, &listener));
    listener->task.run = ignore;
}

static void connect_again(void)
{
    conn_close(near);
    conn_close(far);
    assert_ok(rdma_transport.connect(ctx, &url.address, &url.options, &near));
    AWAIT(listener->accept(listener, &far) == 0);
    AWAIT(near->ops->write(near, "?", 1) == 1);
    AWAIT(far->ops->read(far, bytes, sizeof bytes) == 1);
}

static void connect_with(fake_limits limits, const char *text)
{
    listen_with(limits, text);
    connect_again();
}

static int64_t stat_of(conn *end, const char *key)
{
    int64_t value = -1;
    assert_ok(end->ops->stat(end, key, &value));
    return value;
}

static ssize_t read_some(conn *end)
{
    ssize_t result;
    AWAIT((result = end->ops->read(end, bytes, sizeof bytes)) != 0);
    return result;
}

static int set_up(void **state)
{
    (void)state;
    return tw_open("wait=sleep", &ctx);
}

static int tear_down(void **state)
{
    (void)state;
    fake_hold(false);
    fake_cut(false);
    conn_close(near);
    conn_close(far);
    if (listener) {
        ctx_task_cancel(&listener->task);
        listener->close(listener);
    }
    near = far = NULL;
    listener = NULL;
    tw_destroy(ctx);
    return fake_count().objects;
}

typedef struct {
    conn *from, *to;
    size_t written, read;
} flow;

/* Writes and reads pieces of any size. Each byte is a function of its position. */
static void flow_step(flow *self, random_source *random, size_t total)
{
    size_t size = 1 + random_below(random, random_percent(random, 80) ? 120 : 5000);
    bool writing = random_percent(random, 50);
    if (writing) {
        size = MIN(size, total - self->written);
        for (size_t at = 0; at < size; at++)
            bytes[at] = (char)random_mix(self->written + at);
    }
    ssize_t done =
        writing ? self->from->ops->write(self->from, bytes, size) : self->to->ops->read(self->to, bytes, size);
    assert_ok(done);
    for (size_t at = 0; !writing && at < (size_t)done; at++)
        assert_true(bytes[at] == (char)random_mix(self->read + at));
    *(writing ? &self->written : &self->read) += (size_t)done;
}

static bool flows_step(flow flows[2], random_source *random, size_t total)
{
    fake_hold(random_percent(random, 30));
    for (uint64_t steps = random_below(random, 40); steps; steps--)
        flow_step(&flows[random_below(random, 2)], random, total);
    fake_hold(false);
    return flows[0].read == total && flows[1].read == total;
}

static void both_directions_arrive_whole_at_every_depth(void **state)
{
    (void)state;
    listen_with(fake_roomy, "rdma://192.0.2.1:7000");
    for (int64_t depth = 1; depth <= 256; depth *= 4) {
        url.options.depth = depth; /* the listener keeps the default */
        connect_again();
        random_source random = {(uint64_t)depth};
        flow flows[] = {{.from = near, .to = far}, {.from = far, .to = near}};
        AWAIT(flows_step(flows, &random, 200000));
    }
}

static void tiny_queues_at_both_ends_never_deadlock(void **state)
{
    (void)state;
    connect_with(fake_tiny, "rdma://192.0.2.1:7000?depth=4");
    random_source random = {7};
    flow flows[] = {{.from = near, .to = far}, {.from = far, .to = near}};
    AWAIT(flows_step(flows, &random, 300000));
    assert_int_equal(stat_of(near, "rdma_inline_max"), 96);
    assert_true(stat_of(near, "rdma_stalls") > 0 && stat_of(far, "rdma_credit_sends") > 0);
}

static void a_small_message_is_one_inline_send_and_few_are_signalled(void **state)
{
    (void)state;
    enum { ROUND_TRIPS = 320 };
    connect_with(fake_roomy, "rdma://192.0.2.1:7000");
    fake_counts before = fake_count();
    for (int trip = 0; trip < ROUND_TRIPS; trip++) {
        assert_int_equal(near->ops->write(near, bytes, 40), 40);
        assert_int_equal(read_some(far), 40);
        assert_int_equal(far->ops->write(far, bytes, 40), 40);
        assert_int_equal(read_some(near), 40);
    }
    fake_counts after = fake_count();
    int64_t probes = stat_of(near, "rdma_probes") + stat_of(far, "rdma_probes");
    assert_int_equal(stat_of(far, "rdma_sends") - stat_of(far, "rdma_probes"), ROUND_TRIPS);
    assert_int_equal(stat_of(far, "rdma_copied_sends"), 0);
    assert_int_equal(after.sends - before.sends - probes, 2 * ROUND_TRIPS);
    assert_in_range(after.signalled_sends - before.signalled_sends - probes, 0, 2 * ROUND_TRIPS / 16);
    assert_in_range(after.receive_calls - before.receive_calls, 1, 2 * ROUND_TRIPS / 16);
    assert_int_equal(stat_of(far, "rdma_locked_bytes"), 128 << 10);
}

static void a_reader_that_is_never_idle_returns_credit_on_its_data(void **state)
{
    (void)state;
    connect_with(fake_roomy, "rdma://192.0.2.1:7000");
    pair *rings = &CONTAINER_OF(far, rc_conn, base)->rings;
    for (int trip = 0; trip < 100; trip++) {
        assert_int_equal(near->ops->write(near, bytes, 40), 40);
        /* No housekeeping, and no read that finds nothing. */
        for (int64_t deadline_ns = clock_now_ns() + PATIENCE_NS; !pair_has_unread(rings); sched_yield())
            assert_true(pairs_drain(rings->completions, NULL) >= 0 && clock_now_ns() < deadline_ns);
        assert_int_equal(far->ops->read(far, bytes, sizeof bytes), 40);
        assert_int_equal(far->ops->write(far, bytes, 40), 40);
        while (near->ops->read(near, bytes, sizeof bytes) == 0)
            sched_yield();
    }
    assert_int_equal(stat_of(far, "rdma_credit_sends"), 0);
}

static int notices;

static void count_notice(ctx_task *task)
{
    (void)task;
    notices++;
}

static void a_writer_stops_at_its_credit_and_is_told_when_it_can_go_on(void **state)
{
    (void)state;
    connect_with(fake_tiny, "rdma://192.0.2.1:7000");
    ssize_t written = near->ops->write(near, bytes, sizeof bytes);
    assert_in_range(written, 1, 8 * RC_SLOT_SIZE);
    AWAIT(near->ops->drained(near));
    assert_int_equal(near->ops->write(near, bytes, 1), 0);
    notices = 0;
    near->task.run = count_notice;
    assert_int_equal(read_some(far), written);
    AWAIT(notices > 0 && near->ops->read(near, bytes, 1) == 0 && near->ops->write(near, bytes, 1) == 1);
}

static void a_hang_up_comes_after_the_last_byte_and_stays(void **state)
{
    (void)state;
    connect_with(fake_tiny, "rdma://192.0.2.1:7000");
    fake_hold(true);
    assert_int_equal(near->ops->write(near, bytes, 3000), 3000);
    assert_false(near->ops->drained(near));
    fake_hold(false);
    AWAIT(near->ops->drained(near));
    conn_close(near);
    near = NULL;
    AWAIT(CONTAINER_OF(far, rc_conn, base)->rings.error);
    assert_int_equal(far->ops->write(far, bytes, 1), -ECONNRESET);
    assert_int_equal(far->ops->read(far, bytes, 2999), 2999);
    assert_int_equal(far->ops->read(far, bytes, 2999), 1);
    assert_int_equal(far->ops->read(far, bytes, 1), -ECONNRESET);
    assert_int_equal(far->ops->read(far, bytes, 1), -ECONNRESET);
    assert_error_has("hung up");
}

static void probes_pass_a_paused_reader_and_expose_a_silent_path(void **state)
{
    (void)state;
    connect_with(fake_tiny, "rdma://192.0.2.1:7000");
    AWAIT(near->ops->write(near, bytes, 1) == 0);
    AWAIT(stat_of(near, "rdma_probes") > 0);
    AWAIT(near->ops->drained(near));
    assert_int_equal(near->ops->read(near, bytes, 1), 0);
    fake_cut(true);
    assert_int_equal(read_some(near), -ETIMEDOUT);
    assert_error_has("stopped acknowledging");
}

static void a_failed_pair_or_device_ends_the_connection_and_the_next_one_works(void **state)
{
    (void)state;
    connect_with(fake_tiny, "rdma://192.0.2.1:7000");
    fake_hold(true);
    assert_int_equal(near->ops->write(near, bytes, 3000), 3000);
    fake_break_pairs();
    fake_hold(false);
    assert_int_equal(read_some(near), -ECONNRESET);
    assert_error_has("Flushed");
    connect_again();
    fake_break_device();
    assert_int_equal(read_some(far), -ECONNRESET);
    assert_error_has("RDMA device fake0");
    connect_again();
}

static void the_class_and_the_ack_timeout_reach_the_device(void **state)
{
    (void)state;
    connect_with(fake_tiny, "rdma://192.0.2.1:7000?class=order");
    assert_int_equal(fake_count().tos, 26 << 2);
    assert_int_equal(fake_count().ack_timeout, 14);
    assert_ok(options_parse("tos=0x6a&ack_timeout=1ms", USE_LINK, TW_RDMA, &url.options));
    fake_hold(true); /* so that the listener's side does not set its own afterwards */
    conn *third;
    assert_ok(rdma_transport.connect(ctx, &url.address, &url.options, &third));
    AWAIT(fake_count().tos == 0x6a);
    assert_int_equal(fake_count().ack_timeout, 8);
    conn_close(third);
}

static void each_failure_to_connect_has_its_sentence(void **state)
{
    (void)state;
    fake_set_limits((fake_limits){.absent = true});
    assert_ok(url_parse("rdma://127.0.0.1:7000", USE_LINK, &options_default, &url));
    assert_int_equal(rdma_transport.connect(ctx, &url.address, &url.options, &near), -ENODEV);
    assert_error_has("this host has no RDMA device");
    fake_set_limits(fake_tiny);
    assert_int_equal(rdma_transport.listen(ctx, &url.address, &url.options, &listener), -ENODEV);
    assert_error_has("loopback");
    assert_ok(url_parse("rdma://192.0.2.1:7000", USE_LINK, &options_default, &url));
    assert_ok(rdma_transport.connect(ctx, &url.address, &url.options, &near));
    assert_int_equal(read_some(near), -ECONNREFUSED);
    assert_error_has("is anybody listening");
}

static void many_connections_share_a_few_queues_and_regions(void **state)
{
    (void)state;
    enum { ENDS = 400 };
    conn *ends[ENDS];
    listen_with(fake_roomy, "rdma://192.0.2.1:7000");
    for (size_t at = 0; at < ENDS; at += 2) {
        connect_again();
        ends[at] = near;
        ends[at + 1] = far;
        near = far = NULL;
    }
    assert_int_equal(fake_count().cqs, 16 + 4);
    assert_int_equal(fake_count().registered_bytes, ENDS * (128 << 10));
    fake_break_pairs(); /* every request is flushed at once, and must fit */
    for (size_t at = 0; at < ENDS; at++)
        conn_close(ends[at]);
    AWAIT(fake_count().registered_bytes == 2 << 20);
}

static struct {
    pair rings;
    const void *greeting;
    uint8_t size;
} stranger;

static int stranger_begin(pair *self)
{
    TRY(cm_open(&self->made.cm, RDMA_PS_TCP));
    return rdma_resolve_addr(self->made.cm.id, NULL, (struct sockaddr *)&url.address.socket, 1);
}

static int stranger_on_event(pair *self, const struct rdma_cm_event *event)
{
    if (event->event != RDMA_CM_EVENT_ADDR_RESOLVED)
        return event->event == RDMA_CM_EVENT_REJECTED ? -ECONNREFUSED : -EIO;
    TRY(pair_attach(self));
    TRY(pair_create(self, (pair_shape){IBV_QPT_RC, 4, 4, 64, false}));
    struct rdma_conn_param terms = {.private_data = stranger.greeting, .private_data_len = stranger.size};
    return rdma_connect(self->made.cm.id, &terms);
}

static void stranger_ignore(pair *self)
{
    (void)self;
}

static void another_protocol_or_release_is_rejected_before_it_costs_a_queue_pair(void **state)
{
    (void)state;
    static const pair_kind kind = {stranger_begin, stranger_on_event, stranger_ignore, stranger_ignore,
                                   stranger_ignore};
    static const rc_greeting first_release = {.magic = 0x43525754, .version = 1, .depth = 4};
    poller *owner;
    listen_with(fake_tiny, "rdma://192.0.2.1:7000");
    assert_ok(poller_get(ctx, &owner));
    for (int is_tickwire = 0; is_tickwire < 2; is_tickwire++) {
        stranger.greeting = is_tickwire ? (const void *)&first_release : "GET /";
        stranger.size = is_tickwire ? sizeof first_release : 5;
        pair_init(&stranger.rings, &kind, owner);
        pair_open(&stranger.rings);
        AWAIT(stranger.rings.error);
        assert_int_equal(stranger.rings.error, -ECONNREFUSED);
        assert_int_equal(listener->accept(listener, &far), -EAGAIN);
        pair_close(&stranger.rings);
        AWAIT(!owner->unfinished);
    }
    connect_again();
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(both_directions_arrive_whole_at_every_depth),
        TEST(tiny_queues_at_both_ends_never_deadlock),
        TEST(a_small_message_is_one_inline_send_and_few_are_signalled),
        TEST(a_reader_that_is_never_idle_returns_credit_on_its_data),
        TEST(a_writer_stops_at_its_credit_and_is_told_when_it_can_go_on),
        TEST(a_hang_up_comes_after_the_last_byte_and_stays),
        TEST(probes_pass_a_paused_reader_and_expose_a_silent_path),
        TEST(a_failed_pair_or_device_ends_the_connection_and_the_next_one_works),
        TEST(the_class_and_the_ack_timeout_reach_the_device),
        TEST(each_failure_to_connect_has_its_sentence),
        TEST(many_connections_share_a_few_queues_and_regions),
        TEST(another_protocol_or_release_is_rejected_before_it_costs_a_queue_pair),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
