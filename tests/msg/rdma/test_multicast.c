/* UD multicast, beneath any feed, on the fake provider. */
#include "await.h"
#include "fake/fake.h"
#include "msg/rdma/multicast.h"

#define GROUP "rdma://239.1.1.1:7000?from=192.0.2.1"

static tw_ctx *ctx;
static multicast *members[3];
static size_t member_count;
static const void *received;
static size_t received_size;

static void ignore(ctx_task *task)
{
    (void)task;
}

static ctx_task notice = {.run = ignore};

static int try_join(const char *text)
{
    msg_url url;
    assert_ok(url_parse(text, USE_FEED, &options_default, &url));
    TRY(multicast_open(ctx, &url.address, &url.options, &notice, &members[member_count]));
    return (int)member_count++;
}

static int64_t stat_of(multicast *member, const char *key)
{
    int64_t value = -1;
    assert_ok(multicast_stat(member, key, &value));
    return value;
}

static bool receive(multicast *member)
{
    received_size = multicast_receive(member, &received);
    return received_size > 0;
}

static multicast *join(const char *text)
{
    assert_ok(try_join(text));
    multicast *member = members[member_count - 1];
    AWAIT(stat_of(member, "rdma_joined"));
    return member;
}

static void check_delivery(multicast *from, multicast *to, size_t size)
{
    char bytes[FAKE_MTU];
    memset(bytes, (int)size, size);
    AWAIT(multicast_send(from, bytes, size) == 0);
    AWAIT(receive(to));
    assert_int_equal(received_size, size);
    assert_memory_equal(received, bytes, size);
    assert_int_equal((uintptr_t)received % 8, 0);
}

static int set_up(void **state)
{
    (void)state;
    return tw_open("wait=sleep", &ctx);
}

static int tear_down(void **state)
{
    (void)state;
    while (member_count)
        multicast_close(members[--member_count]);
    ctx_task_cancel(&notice);
    tw_destroy(ctx);
    return fake_count().objects;
}

static void every_size_up_to_the_mtu_arrives_with_its_class(void **state)
{
    (void)state;
    multicast *sender = join(GROUP "&class=market"), *reader = join(GROUP);
    assert_int_equal(multicast_size_max(sender), FAKE_MTU);
    for (size_t size = 1; size <= FAKE_MTU; size++)
        check_delivery(sender, reader, size);
    assert_int_equal(fake_count().multicast_class, 18 << 2);
}

static void another_port_of_the_same_group_is_not_heard(void **state)
{
    (void)state;
    multicast *stranger = join("rdma://239.1.1.1:7001?from=192.0.2.1"), *reader = join(GROUP);
    check_delivery(stranger, stranger, 10);
    assert_false(receive(reader));
    check_delivery(reader, reader, 20);
}

static void a_full_send_queue_refuses_and_then_gives_notice(void **state)
{
    (void)state;
    multicast *sender = join(GROUP);
    fake_hold(true);
    while (multicast_send(sender, "x", 1) == 0)
        continue;
    fake_cut(true); /* so that no datagram gives notice instead */
    ctx_task_cancel(&notice);
    fake_hold(false);
    for (int64_t deadline_ns = clock_now_ns() + PATIENCE_NS; !list_linked(&notice.node);) {
        assert_true(clock_now_ns() < deadline_ns);
        ctx->modules[MODULE_RDMA]->poll(ctx->modules[MODULE_RDMA]);
    }
    assert_ok(multicast_send(sender, "x", 1));
    fake_cut(false);
}

static void it_joins_again_after_each_kind_of_fault(void **state)
{
    (void)state;
    void (*const faults[])(void) = {fake_forget_members, fake_break_pairs, fake_break_device};
    multicast *member = join(GROUP);
    for (size_t at = 0; at < COUNT_OF(faults); at++) {
        check_delivery(member, member, 500);
        fake_cut(true); /* the first attempts fail too */
        faults[at]();
        AWAIT(!stat_of(member, "rdma_joined"));
        assert_int_equal(multicast_send(member, "x", 1), -EAGAIN);
        assert_int_equal(((const uint8_t *)received)[499], 500 % 256);
        int64_t attempts = fake_count().joins;
        AWAIT(!receive(member) && fake_count().joins >= attempts + 2);
        fake_cut(false);
        AWAIT(!receive(member) && stat_of(member, "rdma_joined"));
        assert_int_equal(stat_of(member, "rdma_joins"), at + 2);
    }
    check_delivery(member, member, 500);
}

static void the_local_address_is_required(void **state)
{
    (void)state;
    assert_int_equal(try_join("rdma://239.1.1.1:7000"), -EINVAL);
    assert_error_has("needs from=");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(every_size_up_to_the_mtu_arrives_with_its_class),
        TEST(another_port_of_the_same_group_is_not_heard),
        TEST(a_full_send_queue_refuses_and_then_gives_notice),
        TEST(it_joins_again_after_each_kind_of_fault),
        TEST(the_local_address_is_required),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
