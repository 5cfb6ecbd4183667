/* What an idle gateway does in place of reading its sockets: it listens for the doorbell, and sends decoys. */
#include <linux/tcp.h>
#include <netinet/in.h>
#include <poll.h>
#include <stdarg.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/address.h"
#include "base/clock.h"
#include "support/test.h"
#include "trade/roles/gateway/decoy.h"
#include "trade/roles/gateway/doorbell.h"

enum { PATIENCE_MS = 60000 };

typedef struct {
    int ours, theirs;
} connection;

static void await_input(int fd)
{
    assert_int_equal(poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, PATIENCE_MS), 1);
}

static connection connect_pair(void)
{
    socket_address address;
    assert_ok(address_resolve("127.0.0.1:0", &address));
    int listener = address_listen(&address, 1), ours = socket(AF_INET, SOCK_STREAM, 0);
    assert_false(socket_is_kernels(ours));
    assert_ok(connect(ours, (struct sockaddr *)&address.storage, address.size));
    assert_true(socket_is_kernels(ours));
    await_input(listener);
    connection made = {ours, accept(listener, NULL, NULL)};
    close(listener);
    return made;
}

static void open_or_skip(doorbell *bell)
{
    if (doorbell_open(bell) == 0)
        return;
    assert_false(doorbell_has_rung(bell));
    assert_false(doorbell_add(bell, STDERR_FILENO));
    doorbell_close(bell);
    print_message("%s\n", error_text());
    skip();
}

static void await_ring(doorbell *bell)
{
    for (int waited = 0; !doorbell_has_rung(bell); waited++) {
        assert_true(waited < PATIENCE_MS);
        clock_sleep_ns(NS_PER_MS);
    }
    assert_true(doorbell_answer(bell));
}

static void it_rings_for_each_arrival_on_any_socket_and_for_nothing_that_we_send(void **state)
{
    (void)state;
    doorbell bell;
    open_or_skip(&bell);
    connection pairs[] = {connect_pair(), connect_pair()};
    assert_true(doorbell_add(&bell, pairs[0].ours) && doorbell_add(&bell, pairs[1].ours));
    for (int round = 0; round < 200; round++) {
        connection *pair = &pairs[round % 3 == 0];
        char byte = 0;
        assert_int_equal(write(pair->ours, &byte, 1), 1);
        assert_int_equal(read(pair->theirs, &byte, 1), 1);
        assert_false(doorbell_has_rung(&bell));
        assert_int_equal(write(pair->theirs, &byte, 1), 1);
        await_ring(&bell);
        assert_int_equal(read(pair->ours, &byte, 1), 1);
    }
    close(pairs[0].theirs);
    await_ring(&bell);
    doorbell_close(&bell);
}

static void it_rings_again_while_earlier_bytes_lie_unread(void **state)
{
    (void)state;
    doorbell bell;
    open_or_skip(&bell);
    connection pair = connect_pair();
    assert_true(doorbell_add(&bell, pair.ours));
    for (int round = 0; round < 40; round++) {
        assert_int_equal(write(pair.theirs, "x", 1), 1);
        await_ring(&bell);
    }
    doorbell_close(&bell);
}

static void it_keeps_no_closed_socket_open(void **state)
{
    (void)state;
    doorbell bell;
    open_or_skip(&bell);
    connection pair = connect_pair();
    assert_true(doorbell_add(&bell, pair.ours));
    close(pair.ours);
    await_input(pair.theirs);
    assert_int_equal(read(pair.theirs, &(char){0}, 1), 0);
    doorbell_close(&bell);
}

static uint32_t count_segments_sent(int fd)
{
    struct tcp_info facts = {0};
    assert_ok(getsockopt(fd, IPPROTO_TCP, TCP_INFO, &facts, &(socklen_t){sizeof facts}));
    return facts.tcpi_segs_out;
}

static void a_decoy_talks_only_to_itself_and_piles_nothing_up(void **state)
{
    (void)state;
    decoy warmer;
    assert_ok(decoy_open(&warmer));
    connection real = connect_pair();
    uint32_t segments = count_segments_sent(real.ours);
    int most = 0, unacknowledged = 0;
    for (int i = 0, unread = 0; i < 2000; i++) {
        decoy_send(&warmer, real.ours);
        assert_ok(ioctl(warmer.fd, FIONREAD, &unread));
        most = MAX(most, unread);
        decoy_discard(&warmer);
        assert_ok(ioctl(warmer.fd, TIOCOUTQ, &unread));
        unacknowledged += unread > 0;
    }
    assert_in_range(most, 1, 64 << 10);
    assert_in_range(unacknowledged, 0, 1000); /* A busy kernel may put off its own work. */
    assert_int_equal(count_segments_sent(real.ours), segments);
    close(real.ours);
    close(real.theirs);
    struct sockaddr_in own = {0}, peer = {0};
    assert_ok(getsockname(warmer.fd, (struct sockaddr *)&own, &(socklen_t){sizeof own}));
    assert_ok(getpeername(warmer.fd, (struct sockaddr *)&peer, &(socklen_t){sizeof peer}));
    assert_memory_equal(&own, &peer, sizeof own);
    assert_int_equal(ntohl(peer.sin_addr.s_addr), INADDR_LOOPBACK);
    decoy_close(&warmer);
}

static int pretended_fd = -1;

long __real_syscall(long number, ...), __wrap_syscall(long number, ...);
/* As Onload's. */
long __wrap_syscall(long number, ...)
{
    va_list list;
    va_start(list, number);
    void *words[6];
    for (size_t i = 0; i < COUNT_OF(words); i++)
        words[i] = va_arg(list, void *);
    va_end(list);
    if (number != SYS_getpeername || (int)(intptr_t)words[0] != pretended_fd)
        return __real_syscall(number, words[0], words[1], words[2], words[3], words[4], words[5]);
    ((struct sockaddr *)words[1])->sa_family = AF_INET;
    return 0;
}

static void a_connection_that_a_preloaded_library_carries_is_not_the_kernels(void **state)
{
    (void)state;
    pretended_fd = eventfd(0, 0);
    assert_false(socket_is_kernels(pretended_fd));
    close(pretended_fd);
    pretended_fd = -1;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_rings_for_each_arrival_on_any_socket_and_for_nothing_that_we_send),
        cmocka_unit_test(it_rings_again_while_earlier_bytes_lie_unread),
        cmocka_unit_test(it_keeps_no_closed_socket_open),
        cmocka_unit_test(a_decoy_talks_only_to_itself_and_piles_nothing_up),
        cmocka_unit_test(a_connection_that_a_preloaded_library_carries_is_not_the_kernels),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
