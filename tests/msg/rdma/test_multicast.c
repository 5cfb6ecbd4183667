/* The UD datagram port, beneath any feed, on the fake provider. */
#include "await.h"
#include "fake/fake.h"
#include "msg/feed/datagram.h"

#define GROUP "rdma://239.1.1.1:7000?from=192.0.2.1"

static tw_ctx *ctx;
static datagram_port *ports[2];
static size_t port_count;
static char received[DATAGRAM_MAX];

static int try_open(const char *text, bool publisher)
{
    msg_url url;
    assert_ok(url_parse(text, USE_FEED, &ctx->defaults, &url));
    datagram_config config = {&url.address, &url.options.from, &url.options, publisher};
    TRY(rdma_port_open(ctx, &config, &ports[port_count]));
    return (int)port_count++;
}

static datagram_port *join(const char *text, bool publisher)
{
    assert_ok(try_open(text, publisher));
    datagram_port *port = ports[port_count - 1];
    AWAIT(port->up);
    return port;
}

static void check_delivery(datagram_port *from, datagram_port *to, size_t size)
{
    char bytes[FAKE_MTU];
    size_t received_size;
    memset(bytes, (int)size, size);
    AWAIT(from->ops->send(from, bytes, size) == 0);
    AWAIT((received_size = to->ops->receive(to, received)) > 0);
    assert_int_equal(received_size, size);
    assert_memory_equal(received, bytes, size);
}

static int set_up(void **state)
{
    (void)state;
    return tw_open("wait=sleep", &ctx);
}

static int tear_down(void **state)
{
    (void)state;
    fake_cut(false);
    for (; port_count; port_count--)
        ports[port_count - 1]->ops->close(ports[port_count - 1]);
    tw_destroy(ctx);
    return fake_count().objects;
}

static void every_size_up_to_the_mtu_arrives_with_its_class(void **state)
{
    (void)state;
    datagram_port *publisher = join(GROUP "&class=market", true), *subscriber = join(GROUP, false);
    assert_int_equal(publisher->max_size, FAKE_MTU);
    for (size_t size = 1; size <= FAKE_MTU; size++) {
        check_delivery(publisher, subscriber, size);
        assert_int_equal(publisher->ops->receive(publisher, received), 0);
    }
    assert_int_equal(fake_count().multicast_class, 18 << 2);
    assert_int_equal(publisher->ops->send(publisher, received, FAKE_MTU + 1), -EMSGSIZE);
    check_delivery(subscriber, publisher, 24);
}

static void a_full_send_queue_refuses_until_the_card_has_caught_up(void **state)
{
    (void)state;
    datagram_port *publisher = join(GROUP, true);
    int sent = 0;
    fake_hold(true);
    while (publisher->ops->send(publisher, received, 500) == 0)
        memset(received, ++sent, 500);
    fake_hold(false);
    assert_int_equal(sent, fake_tiny.queue_depth);
    AWAIT(publisher->ops->send(publisher, received, 500) == 0);
}

static void it_joins_again_after_each_kind_of_fault(void **state)
{
    (void)state;
    void (*const faults[])(void) = {fake_forget_members, fake_break_pairs, fake_break_device};
    ctx->defaults.connect_timeout_ns = 0; /* which must not apply once it has been up */
    datagram_port *port = join(GROUP, false);
    for (size_t at = 0; at < COUNT_OF(faults); at++) {
        int64_t attempts = fake_count().joins;
        fake_cut(true); /* the first attempts fail too */
        faults[at]();
        AWAIT(fake_count().joins >= attempts + 2);
        assert_false(port->up);
        assert_int_equal(port->ops->send(port, "x", 1), -EAGAIN);
        fake_cut(false);
        check_delivery(port, port, 500);
        assert_int_equal(port->rejoins, at + 1);
    }
}

static void a_group_that_cannot_be_joined_is_an_error(void **state)
{
    (void)state;
    assert_int_equal(try_open("rdma://239.1.1.1:7000", false), -EINVAL);
    assert_error_has("needs from=");
    ctx->defaults.connect_timeout_ns = 5 * NS_PER_MS;
    fake_cut(true);
    assert_ok(try_open(GROUP, false));
    AWAIT(ports[0]->error == -ENETUNREACH);
    assert_contains(ports[0]->sentence, "check the subnet manager");
    assert_int_equal(ports[0]->ops->receive(ports[0], received), 0);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(every_size_up_to_the_mtu_arrives_with_its_class),
        TEST(a_full_send_queue_refuses_until_the_card_has_caught_up),
        TEST(it_joins_again_after_each_kind_of_fault),
        TEST(a_group_that_cannot_be_joined_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
