/* The stack against Linux's, on the kind of frames that the argument names. */
#include <arpa/inet.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "net/stack/packet.h"
#include "testbed.h"

static size_t allocations;

#ifndef __SANITIZE_ADDRESS__
void *__libc_malloc(size_t size);

void *malloc(size_t size)
{
    allocations++;
    return __libc_malloc(size);
}
#endif

static void send_to(int fd, const struct sockaddr_in *to, const void *data, size_t size)
{
    assert_int_equal(sendto(fd, data, size, 0, (const struct sockaddr *)to, sizeof *to), size);
}

static int kernel_member(const struct sockaddr_in *group)
{
    int fd = bed_socket(NEAR, SOCK_DGRAM);
    struct ip_mreq request = {group->sin_addr, {inet_addr(NEAR_IP)}};
    assert_ok(setsockopt(fd, IPPROTO_IP, IP_ADD_MEMBERSHIP, &request, sizeof request));
    assert_ok(bind(fd, (const struct sockaddr *)group, sizeof *group));
    return fd;
}

static size_t next_datagram(net_group *from, char buffer[NET_MTU_MAX])
{
    size_t size;
    BED_UNTIL((size = net_receive(from, buffer)) > 0);
    return size;
}

static void checksums_match_the_definition_at_every_length(void **state)
{
    (void)state;
    uint8_t bytes[200];
    for (size_t size = 0; size < 2 * sizeof bytes; size++) {
        uint32_t sum = 0, length = size / 2;
        for (size_t i = 0; i < length; i++) {
            bytes[i] = size % 2 ? 0xff : (uint8_t)(i * 131 + size * 17);
            sum += i % 2 ? bytes[i] : bytes[i] << 8;
            sum = (sum >> 16) + (sum & 0xffff);
        }
        assert_int_equal(ntohs(checksum_of(bytes, length, 0)), (uint16_t)~sum);
    }
}

static void each_reader_gets_its_groups_datagrams_and_the_kernel_gets_the_rest(void **state)
{
    (void)state;
    struct sockaddr_in a = bed_address("239.1.1.1", 5000), b = bed_address("239.1.1.2", 5000),
                       other = bed_address("239.1.1.1", 5001);
    net_group *first, *twin, *second;
    char sent[NET_MTU_MAX], got[NET_MTU_MAX];
    int sender = bed_socket(ROUTER, SOCK_DGRAM), on_a = kernel_member(&a), on_other = kernel_member(&other);
    assert_ok(net_join(bed_stack, "near", &a, 1 << 20, &first));
    assert_ok(net_join(bed_stack, "near", &a, 1 << 20, &twin));
    assert_ok(net_join(bed_stack, "near", &b, 8192, &second));
    for (size_t size = 1; size <= 1472; size++) {
        memset(sent, (int)size, size);
        send_to(sender, &b, sent, size);
        send_to(sender, &a, sent, size);
        assert_int_equal(next_datagram(first, got), size);
        assert_memory_equal(got, sent, size);
        if (size == 1)
            continue; /* So the small queue is never empty, and goes round. */
        assert_int_equal(next_datagram(second, got), size - 1);
        assert_true(got[0] == (char)(size - 1) && got[size - 2] == got[0]);
    }
    for (size_t size = 1; size <= 1000; size++)
        assert_int_equal(next_datagram(twin, got), size);
    send_to(sender, &other, "other", 5);
    BED_UNTIL(recv(on_other, got, sizeof got, 0) == 5);
    assert_int_equal(recv(on_a, got, sizeof got, 0), -1);

    net_leave(first), net_leave(twin), net_leave(second);
    send_to(sender, &a, "again", 5);
    BED_UNTIL(recv(on_a, got, sizeof got, 0) == 5);
    close(sender), close(on_a), close(on_other);
}

static void a_full_queue_drops_the_newest_and_spoils_none(void **state)
{
    (void)state;
    struct sockaddr_in slow_address = bed_address("239.1.1.3", 5000), end_address = bed_address("239.1.1.4", 5000);
    net_group *slow, *end;
    char sent[1000], got[NET_MTU_MAX];
    int sender = bed_socket(ROUTER, SOCK_DGRAM), taken = 0;
    assert_ok(net_join(bed_stack, "near", &slow_address, 8192, &slow));
    assert_ok(net_join(bed_stack, "near", &end_address, 8192, &end));
    for (int i = 0; i < 20; i++)
        send_to(sender, &slow_address, memset(sent, i, sizeof sent), sizeof sent);
    send_to(sender, &end_address, "end", 3);
    next_datagram(end, got);
    for (; net_receive(slow, got) > 0; taken++)
        assert_memory_equal(got, memset(sent, taken, sizeof sent), sizeof sent);
    assert_in_range(taken, 6, 8);
    net_leave(slow), net_leave(end), close(sender);
}

static void exchange_bytes(net_connection *ours, int theirs)
{
    char got[8];
    assert_int_equal(net_write(ours, "order", 5), 5);
    BED_UNTIL(recv(theirs, got, sizeof got, 0) == 5);
    assert_memory_equal(got, "order", 5);
    assert_int_equal(send(theirs, "fill", 4, 0), 4);
    BED_UNTIL(net_read(ours, got, sizeof got) == 4);
    assert_memory_equal(got, "fill", 4);
}

static void the_kernels_own_connections_work_beside_ours(void **state)
{
    (void)state;
    struct sockaddr_in address;
    net_connection *ours;
    char got[8];
    int listener = bed_listen(FAR, FAR_IP, &address), theirs = bed_connect(listener, &address, 1, &ours);
    int kernel = bed_socket(NEAR, SOCK_STREAM), accepted;
    assert_int_equal(connect(kernel, (struct sockaddr *)&address, sizeof address), -1);
    BED_UNTIL((accepted = accept4(listener, NULL, NULL, SOCK_NONBLOCK)) >= 0);
    assert_int_equal(send(accepted, "hello", 5, 0), 5);
    BED_UNTIL(recv(kernel, got, sizeof got, 0) == 5);
    exchange_bytes(ours, theirs);

    assert_int_equal(net_write(ours, "bye", 3), 3);
    net_hang_up(ours);
    BED_UNTIL(recv(theirs, got, sizeof got, 0) == 3);
    BED_UNTIL(recv(theirs, got, sizeof got, 0) == 0);
    close(listener), close(theirs), close(kernel), close(accepted);
}

static void what_came_before_the_end_is_read_first(void **state)
{
    (void)state;
    struct sockaddr_in address;
    int listener = bed_listen(FAR, FAR_IP, &address), result;
    for (int resets = 0; resets < 2; resets++) {
        net_connection *ours;
        char got[8];
        int theirs = bed_connect(listener, &address, 2, &ours);
        assert_int_equal(send(theirs, "logout", 6, 0), 6);
        assert_ok(setsockopt(theirs, SOL_SOCKET, SO_LINGER, &(struct linger){resets, 0}, sizeof(struct linger)));
        close(theirs);
        BED_UNTIL((result = net_read(ours, got, sizeof got)) != 0);
        assert_int_equal(result, 6);
        BED_UNTIL((result = net_read(ours, got, sizeof got)) != 0);
        assert_int_equal(result, resets ? -ECONNRESET : -EPIPE);
        net_hang_up(ours);
    }
    close(listener);
}

static void orders_and_warming_allocate_nothing_and_the_peer_hears_only_orders(void **state)
{
    (void)state;
    struct sockaddr_in address;
    net_connection *ours;
    int listener = bed_listen(FAR, FAR_IP, &address), theirs = bed_connect(listener, &address, 3, &ours);
    size_t before = allocations;
    for (int64_t i = 1; i <= 1000; i++) {
        exchange_bytes(ours, theirs);
        net_warm(bed_stack, 2 * i * NS_PER_S);
        net_warm(bed_stack, (2 * i + 1) * NS_PER_S);
    }
    assert_int_equal(allocations, before);
    net_hang_up(ours);
    close(listener), close(theirs);
}

static void a_peer_that_does_not_read_holds_writes_back_until_it_does(void **state)
{
    (void)state;
    struct sockaddr_in address;
    net_connection *ours;
    uint8_t bytes[4096];
    size_t sent = 0, taken = 0;
    int listener = bed_listen(FAR, FAR_IP, &address);
    assert_ok(setsockopt(listener, SOL_SOCKET, SO_RCVBUF, &(int){8192}, sizeof(int)));
    int theirs = bed_connect(listener, &address, 4, &ours);
    for (int refusals = 0; refusals < 200; bed_wait(&(int64_t){clock_now_ns() - NS_PER_MS})) {
        for (size_t i = 0; i < 333; i++)
            bytes[i] = (uint8_t)((sent + i) % 251);
        int result = net_write(ours, bytes, 333);
        assert_ok(result);
        sent += (size_t)result;
        refusals = result ? 0 : refusals + 1;
        assert_true(sent < 1 << 20);
    }
    for (int64_t since_ns = 0; taken < sent; bed_wait(&since_ns))
        for (ssize_t i = 0, size = recv(theirs, bytes, sizeof bytes, 0); i < size; i++)
            assert_int_equal(bytes[i], taken++ % 251);
    net_hang_up(ours);
    close(listener), close(theirs);
}

static int failure_to_connect(const char *ip, bool is_late)
{
    struct sockaddr_in address = bed_address(ip, 9);
    net_connection *ours;
    int result = net_connect(bed_stack, &address, 5, &ours);
    if (result < 0)
        return result;
    BED_UNTIL((result = net_is_connected(ours, is_late)) != 0);
    saved_error why = error_save(result);
    net_hang_up(ours);
    return error_restore(&why);
}

static void a_failure_to_connect_names_its_cause(void **state)
{
    (void)state;
    assert_int_equal(failure_to_connect(FAR_IP, false), -ECONNREFUSED);
    assert_int_equal(failure_to_connect("10.88.1.77", true), -EHOSTUNREACH);
    assert_error_has("10.88.1.77 does not answer ARP on near");
    assert_int_equal(failure_to_connect("127.0.0.1", false), -EXDEV);
    assert_error_has("leaves by lo");
    bed_run(ROUTER, "ethtool -K to-near tx on >/dev/null");
    struct sockaddr_in address;
    net_connection *ours;
    int listener = bed_listen(ROUTER, ROUTER_IP, &address), result;
    assert_ok(net_connect(bed_stack, &address, 5, &ours));
    BED_UNTIL((result = net_is_connected(ours, false)) != 0);
    assert_error_has("wrong checksums");
    net_hang_up(ours);
    close(listener);
    bed_run(ROUTER, "ethtool -K to-near tx off >/dev/null");
}

static void a_connection_follows_its_router_to_a_new_mac_address(void **state)
{
    (void)state;
    struct sockaddr_in address;
    net_connection *ours;
    int listener = bed_listen(FAR, FAR_IP, &address), theirs = bed_connect(listener, &address, 6, &ours);
    exchange_bytes(ours, theirs);
    bed_run(ROUTER, "echo 1 >/proc/sys/net/ipv4/conf/to-near/arp_notify && ip link set to-near address 02:0:0:0:0:77");
    exchange_bytes(ours, theirs);
    net_hang_up(ours);
    close(listener), close(theirs);
}

static void a_successor_ends_the_connection_that_a_killed_process_left(void **state)
{
    (void)state;
    if (bed_config.kind == NET_DPDK)
        skip(); /* It starts once in a process. */
    struct sockaddr_in address;
    net_connection *ours;
    char got;
    int listener = bed_listen(FAR, FAR_IP, &address), orphan, status;
    bed_close();
    pid_t child = fork();
    if (child == 0) {
        assert_ok(net_open(&bed_config, &bed_stack));
        assert_ok(net_connect(bed_stack, &address, 7, &ours));
        BED_UNTIL(net_is_connected(ours, false) != 0);
        _exit(0);
    }
    assert_true(waitpid(child, &status, 0) == child && status == 0);
    assert_ok(net_open(&bed_config, &bed_stack));
    BED_UNTIL((orphan = accept4(listener, NULL, NULL, SOCK_NONBLOCK)) >= 0);
    assert_true(recv(orphan, &got, 1, 0) < 0 && errno == EAGAIN);
    int theirs = bed_connect(listener, &address, 7, &ours);
    assert_true(recv(orphan, &got, 1, 0) < 0 && errno == ECONNRESET);
    exchange_bytes(ours, theirs);
    net_hang_up(ours);
    close(listener), close(theirs), close(orphan);
}

static void a_removed_interface_is_an_error(void **state)
{
    (void)state;
    bed_run(NEAR, "ip link delete near");
    assert_int_equal(net_chores(bed_stack, INT64_MAX / 2), -ENODEV);
    assert_error_has("near: the");
}

int main(int count, char **words)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(checksums_match_the_definition_at_every_length),
        cmocka_unit_test(the_kernels_own_connections_work_beside_ours),
        cmocka_unit_test(each_reader_gets_its_groups_datagrams_and_the_kernel_gets_the_rest),
        cmocka_unit_test(a_full_queue_drops_the_newest_and_spoils_none),
        cmocka_unit_test(what_came_before_the_end_is_read_first),
        cmocka_unit_test(orders_and_warming_allocate_nothing_and_the_peer_hears_only_orders),
        cmocka_unit_test(a_peer_that_does_not_read_holds_writes_back_until_it_does),
        cmocka_unit_test(a_failure_to_connect_names_its_cause),
        cmocka_unit_test(a_connection_follows_its_router_to_a_new_mac_address),
        cmocka_unit_test(a_successor_ends_the_connection_that_a_killed_process_left),
        cmocka_unit_test(a_removed_interface_is_an_error),
    };
    bed_open(count > 1 ? words[1] : "xdp");
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    bed_close();
    return failed;
}
