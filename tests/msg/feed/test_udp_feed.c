/* udp:// feeds on real sockets, on the loopback interface of a network namespace that this program makes. */
#include <arpa/inet.h>
#include <net/if.h>
#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "msg/feed/feed_test.h"
#include "msg/feed/wire.h"

#define FEED "udp://239.7.7.1:7000?from=127.0.0.1&linger=0&repair_timeout=forever"
#define SIDE_B "&alt=239.7.7.2:7001"

/* Datagrams to port 7000 and 7001 are lost by these rules. */
static struct {
    unsigned percent;
    int parity; /* of the data packets to lose, or -1 */
} losses[2];
static random_source chance;
static char keyed[512], other_keyed[512];

static bool is_lost(const feed_header *header, const struct sockaddr_in *to)
{
    size_t side = ntohs(to->sin_port) == 7001;
    return random_percent(&chance, losses[side].percent) ||
           (header->kind == FEED_DATA && (int)(header->packet % 2) == losses[side].parity);
}

ssize_t __real_sendto(int fd, const void *data, size_t size, int flags, const struct sockaddr *to, socklen_t to_size);
ssize_t __wrap_sendto(int fd, const void *data, size_t size, int flags, const struct sockaddr *to, socklen_t to_size)
{
    struct sockaddr_in peer = {0};
    if (!to)
        getpeername(fd, (struct sockaddr *)&peer, &(socklen_t){sizeof peer});
    if (is_lost(data, to ? (const struct sockaddr_in *)to : &peer))
        return (ssize_t)size;
    return __real_sendto(fd, data, size, flags, to, to_size);
}

static int open_lossless(void **state)
{
    losses[0].percent = losses[1].percent = 0;
    losses[0].parity = losses[1].parity = -1;
    return open_context(state);
}

static tw_link *publish(tw_ctx *ctx, const char *url)
{
    tw_link *link = NULL;
    assert_ok(tw_publish(ctx, url, &link));
    return link;
}

static tw_link *subscribe(tw_ctx *ctx, const char *url)
{
    tw_link *link = NULL;
    assert_ok(tw_subscribe(ctx, url, &link));
    return link;
}

static void every_size_arrives_whole_and_batches_share_datagrams(void **state)
{
    tw_link *subscriber = subscribe(*state, FEED), *publisher = publish(*state, FEED);
    size_t max_msg = (size_t)stat_of(publisher, "max_msg");
    assert_int_equal(max_msg, 1416); /* with an MTU of 1500 */
    for (size_t length = 0; length <= max_msg; length++) {
        tw_msg msg;
        send_numbered(publisher, 1, length, 0);
        assert_ok(tw_recv(subscriber, &msg, TW_WAIT));
        assert_true(msg.len == length && msg.seq == length + 1 && is_message(&msg));
    }
    send_numbered(publisher, 1000, 32, TW_MORE);
    expect_numbered(subscriber, max_msg + 2, max_msg + 1001);
    assert_in_range(stat_of(publisher, "datagrams") - (int64_t)max_msg - 1, 29, 500);
    void *room;
    assert_int_equal(tw_claim(publisher, max_msg + 1, &room, 0), -EMSGSIZE);
    assert_int_equal(stat_of(subscriber, "transport"), TW_UDP);
}

static void a_claim_survives_a_flush_of_the_batch_before_it(void **state)
{
    tw_link *subscriber = subscribe(*state, FEED), *publisher = publish(*state, FEED);
    void *room = NULL;
    send_numbered(publisher, 1, 8, TW_MORE);
    assert_ok(tw_claim(publisher, 100, &room, 0));
    tw_poll(*state, NULL, 0, 0);
    fill_message(room, 50, 2);
    assert_ok(tw_commit(publisher, 50, 0));
    expect_numbered(subscriber, 1, 2);
}

static void two_subscribers_get_everything_under_loss_and_shutdown_waits_for_it(void **state)
{
    tw_link *subscribers[] = {subscribe(*state, FEED), subscribe(*state, FEED)}, *publisher = publish(*state, FEED);
    await_stat(*state, publisher, "subscribers", 2);
    losses[0].percent = 20;
    send_numbered(publisher, 3000, 64, 0);
    for (size_t i = 0; i < 2; i++) {
        expect_numbered(subscribers[i], 1, 3000);
        assert_true(stat_of(subscribers[i], "repaired") > 300);
    }
    assert_ok(tw_shutdown(publisher, PATIENCE_NS));
    assert_int_equal(stat_of(publisher, "slowest_lag"), 0);
    assert_int_equal(tw_send(publisher, "", 0, 0), -EPIPE);
}

static void shutdown_hears_from_a_subscriber_that_is_not_reading(void **state)
{
    tw_link *subscriber = subscribe(*state, FEED), *publisher = publish(*state, FEED);
    send_numbered(publisher, 1, 8, 0);
    await_stat(*state, publisher, "subscribers", 1);
    send_numbered(publisher, 100, 8, 0);
    assert_ok(tw_shutdown(publisher, PATIENCE_NS));
    await_stat(*state, publisher, "subscribers", 1);
    expect_numbered(subscriber, 1, 101);
}

static void a_closed_publisher_lingers_to_repair_its_tail(void **state)
{
    tw_link *subscriber = subscribe(*state, FEED);
    tw_link *publisher = publish(*state, "udp://239.7.7.1:7000?from=127.0.0.1&linger=60s");
    await_stat(*state, publisher, "subscribers", 1);
    losses[0].parity = 1;
    send_numbered(publisher, 3, 8, 0);
    tw_close(publisher);
    expect_numbered(subscriber, 1, 3);
}

static void the_default_history_repairs_65536_messages(void **state)
{
    tw_link *subscriber = subscribe(*state, FEED), *publisher = publish(*state, FEED);
    losses[0].percent = 100;
    send_numbered(publisher, 65536, 200, 0);
    losses[0].percent = 0;
    expect_numbered(subscriber, 1, 65536);
}

static void each_side_fills_the_gaps_of_the_other(void **state)
{
    tw_link *subscriber = subscribe(*state, FEED SIDE_B), *publisher = publish(*state, FEED SIDE_B);
    losses[0].parity = 0;
    losses[1].parity = 1;
    for (uint64_t seq = 1; seq <= 200; seq++) {
        send_numbered(publisher, 1, 16, 0);
        expect_numbered(subscriber, seq, seq);
    }
    assert_true(stat_of(subscriber, "first_on_a") >= 90 && stat_of(subscriber, "first_on_b") >= 90);
    losses[0].percent = 100; /* Side A is cut, so requests and repairs must go by B. */
    send_numbered(publisher, 200, 16, 0);
    expect_numbered(subscriber, 201, 400);
    assert_int_equal(stat_of(subscriber, "gaps"), 0);
}

static void only_the_slow_subscriber_sees_a_gap_and_its_lag_is_a_counter(void **state)
{
    tw_link *fast = subscribe(*state, FEED), *slow = subscribe(*state, FEED "&window=16&buffer=4K");
    tw_link *publisher = publish(*state, FEED "&history=256");
    for (uint64_t seq = 1; seq <= 3000; seq++) {
        send_numbered(publisher, 1, 100, 0);
        expect_numbered(fast, seq, seq);
    }
    assert_true(stat_of(slow, "lag") > 0);
    for (tw_msg msg = {0}; msg.seq < 3000;) {
        int result = tw_recv(slow, &msg, TW_WAIT);
        assert_true(result == -EOVERFLOW || (result == 0 && is_message(&msg)));
    }
    assert_true(stat_of(slow, "gaps") > 0 && stat_of(fast, "gaps") == 0 && stat_of(slow, "lag") == 0);
    assert_int_equal(stat_of(slow, "received") + stat_of(slow, "lost"), 3000);
}

static void a_restart_is_reported_once_and_other_feeds_are_not_heard(void **state)
{
    tw_link *subscriber = subscribe(*state, FEED), *publisher = publish(*state, FEED);
    send_numbered(publish(*state, "udp://239.7.7.9:7000?from=127.0.0.1&linger=0"), 9, 1, 0);
    send_numbered(publisher, 3, 8, 0);
    tw_close(publisher);
    send_numbered(publish(*state, FEED), 2, 8, 0);
    expect_numbered(subscriber, 1, 3);
    expect_result(subscriber, -ESTALE);
    expect_numbered(subscriber, 1, 2);
    expect_result(subscriber, -EAGAIN);
}

static void a_sleeper_is_woken_through_its_descriptor(void **state)
{
    tw_ctx *other = NULL;
    assert_ok(tw_open(NULL, &other));
    tw_link *subscriber = subscribe(*state, FEED), *publisher = publish(other, FEED);
    struct pollfd sleeper = {.fd = tw_fd(*state), .events = POLLIN};
    assert_ok(tw_watch(subscriber, TW_READ, 0));
    for (uint64_t seq = 1; seq <= 3; seq++) {
        while (tw_arm(*state) != 0)
            expect_result(subscriber, -EAGAIN);
        send_numbered(publisher, 1, 8, 0);
        assert_int_equal(poll(&sleeper, 1, 60000), 1);
        expect_numbered(subscriber, seq, seq);
    }
    tw_destroy(other);
}

static void rate_holds_a_burst_back(void **state)
{
    tw_link *publisher = publish(*state, FEED "&rate=1M");
    int64_t start_ns = clock_now_ns();
    send_numbered(publisher, 101, 1000, 0);
    assert_true(clock_now_ns() - start_ns > 100 * NS_PER_MS);
}

static void a_keyed_subscriber_believes_only_its_key(void **state)
{
    tw_link *right = subscribe(*state, keyed), *wrong = subscribe(*state, other_keyed), *open = subscribe(*state, FEED);
    send_numbered(publish(*state, keyed), 2, 8, 0);
    expect_numbered(right, 1, 2);
    expect_numbered(open, 1, 2);
    expect_result(wrong, -EAGAIN);
    assert_true(stat_of(wrong, "rejected") >= 2 && stat_of(wrong, "up") == 0);
}

static int tos_heard_from(tw_ctx *ctx, const char *url)
{
    struct sockaddr_in group = {
        .sin_family = AF_INET, .sin_port = htons(7000), .sin_addr.s_addr = inet_addr("239.7.7.1")};
    int fd = socket(AF_INET, SOCK_DGRAM, 0), on = 1;
    assert_ok(setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on));
    assert_ok(setsockopt(fd, IPPROTO_IP, IP_RECVTOS, &on, sizeof on));
    assert_ok(bind(fd, (struct sockaddr *)&group, sizeof group));
    tw_link *publisher = publish(ctx, url);
    send_numbered(publisher, 1, 8, 0);
    _Alignas(struct cmsghdr) unsigned char control[CMSG_SPACE(1)] = {0};
    assert_ok(recvmsg(fd, &(struct msghdr){.msg_control = control, .msg_controllen = sizeof control}, 0));
    tw_close(publisher);
    close(fd);
    return control[CMSG_LEN(0)];
}

static void the_traffic_class_is_on_the_wire(void **state)
{
    assert_int_equal(tos_heard_from(*state, FEED "&class=market") >> 2, 18);
    assert_int_equal(tos_heard_from(*state, FEED "&class=market&tos=160"), 160);
}

static void a_bad_url_says_what_is_wrong(void **state)
{
    static const char *const cases[][2] = {
        {"udp://127.0.0.1:7000?from=127.0.0.1", "multicast group"},
        {"udp://239.7.7.1:0?from=127.0.0.1", "and a port"},
        {"udp://239.7.7.1:7000", "needs from="},
        {"udp://239.7.7.1:7000?from=192.0.2.1", "no interface of this host has the address 192.0.2.1"},
        {"udp://239.7.7.1:7000?from=::1", "both be IPv4"},
        {FEED "&alt=shm://b", "second side"},
        {FEED "&alt_from=127.0.0.1", "needs alt="},
        {"shm://a?alt=udp://239.7.7.1:7000", "are for rdma:// and udp://"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        tw_link *link = NULL;
        assert_true(tw_subscribe(*state, cases[i][0], &link) < 0 && tw_publish(*state, cases[i][0], &link) < 0);
        assert_error_has(cases[i][1]);
    }
}

static void a_later_publisher_is_reported_once(void **state)
{
    tw_link *subscriber = subscribe(*state, FEED);
    feed_header later = {.magic = FEED_MAGIC + (1 << FEED_VERSION_SHIFT), .kind = FEED_HEARTBEAT, .channel = 7000};
    struct sockaddr_in group = {AF_INET, htons(7000), {inet_addr("239.7.7.1")}, {0}};
    struct sockaddr_in from = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int fd = socket(AF_INET, SOCK_DGRAM, 0);
    assert_ok(bind(fd, (struct sockaddr *)&from, sizeof from));
    for (int i = 0; i < 2; i++)
        assert_ok(sendto(fd, &later, sizeof later, 0, (struct sockaddr *)&group, sizeof group));
    close(fd);
    expect_result(subscriber, -EPROTO);
    assert_error_has("version 2 of the feed, newer than this program's 1");
    send_numbered(publish(*state, FEED), 1, 8, 0);
    expect_numbered(subscriber, 1, 1);
}

/* qemu-user 7.2 does not pass this option on. */
static bool can_choose_an_interface(void)
{
    int fd = socket(AF_INET, SOCK_DGRAM, 0);
    bool known = setsockopt(fd, IPPROTO_IP, IP_MULTICAST_IF, &(struct ip_mreqn){0}, sizeof(struct ip_mreqn)) == 0;
    close(fd);
    return known;
}

static bool enter_own_network(void)
{
    if (unshare(CLONE_NEWNET) != 0 && unshare(CLONE_NEWUSER | CLONE_NEWNET) != 0)
        return false;
    struct ifreq up = {.ifr_name = "lo", .ifr_flags = IFF_UP | IFF_MULTICAST},
                 mtu = {.ifr_name = "lo", .ifr_mtu = 1500};
    int fd = socket(AF_INET, SOCK_DGRAM, 0);
    bool done = ioctl(fd, SIOCSIFMTU, &mtu) == 0 && ioctl(fd, SIOCSIFFLAGS, &up) == 0;
    close(fd);
    return done;
}

#define udp_test(function) cmocka_unit_test_setup_teardown(function, open_lossless, close_context)

int main(void)
{
    /* Written first, because a user namespace with no map cannot create files. */
    snprintf(keyed, sizeof keyed, FEED "&key_file=%s", test_file("key", "0123456789abcdef", 16));
    snprintf(other_keyed, sizeof other_keyed, FEED "&key_file=%s", test_file("other", "fedcba9876543210", 16));
    if (!enter_own_network()) {
        perror("SKIPPED: multicast is tested only in a network namespace of our own, and none can be made");
        return 77;
    }
    if (!can_choose_an_interface()) {
        perror("SKIPPED: IP_MULTICAST_IF cannot be set here, as under qemu-user");
        return 77;
    }
    const struct CMUnitTest tests[] = {
        udp_test(every_size_arrives_whole_and_batches_share_datagrams),
        udp_test(a_claim_survives_a_flush_of_the_batch_before_it),
        udp_test(two_subscribers_get_everything_under_loss_and_shutdown_waits_for_it),
        udp_test(shutdown_hears_from_a_subscriber_that_is_not_reading),
        udp_test(a_closed_publisher_lingers_to_repair_its_tail),
        udp_test(the_default_history_repairs_65536_messages),
        udp_test(each_side_fills_the_gaps_of_the_other),
        udp_test(only_the_slow_subscriber_sees_a_gap_and_its_lag_is_a_counter),
        udp_test(a_restart_is_reported_once_and_other_feeds_are_not_heard),
        udp_test(a_sleeper_is_woken_through_its_descriptor),
        udp_test(rate_holds_a_burst_back),
        udp_test(a_keyed_subscriber_believes_only_its_key),
        udp_test(the_traffic_class_is_on_the_wire),
        udp_test(a_later_publisher_is_reported_once),
        udp_test(a_bad_url_says_what_is_wrong),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
