/* A member, a login and a shm feed refuse a peer of another release. test_other_releases.py tries the roles. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "bus/fixture.h"
#include "msg/feed/broadcast.h"
#include "msg/mirror.h"
#include "msg/named.h"
#include "msg/shm/rendezvous.h"
#include "tickwire/trader.h"

#define SECRET "the secret of A1"

/* What every release's greeting starts with. */
typedef struct {
    uint64_t magic;
    uint16_t oldest, newest;
} greeting_start;

static member backup;

static void turn(void)
{
    bus_poll(backup.bus, clock_now_ns());
}

/* Returns the listener that it dials as member a. */
static tw_link *start_backup(tw_ctx *ctx)
{
    static const char *const names[] = {"a", "b"};
    static char urls[2][64];
    tw_link *listener;
    member_prepare(&backup);
    for (unsigned i = 0; i < COUNT_OF(names); i++) {
        snprintf(urls[i], sizeof urls[i], "shm://other-release-%d-%u", getpid(), i);
        backup.config.members[i] = (bus_member){names[i], urls[i]};
    }
    backup.config.member_count = COUNT_OF(names);
    backup.config.node = names[1];
    backup.config.membership.file = test_file("membership", "", 0);
    backup.config.failure_timeout_ns = 100 * NS_PER_S;
    assert_ok(tw_open(NULL, &backup.config.ctx));
    assert_ok(tw_listen(ctx, urls[0], &listener));
    member_open(&backup);
    return listener;
}

static void assert_member_refused(int step, const char *sentence)
{
    tw_ctx *ctx;
    tw_link *primary;
    tw_msg heard;
    greeting_start greeting;
    assert_ok(tw_open("linger=0", &ctx));
    tw_link *listener = start_backup(ctx);
    POLL_UNTIL(turn(), tw_accept(listener, &primary, 0) == 0);
    POLL_UNTIL(turn(), tw_recv(primary, &heard, 0) == 0);
    memcpy(&greeting, heard.data, sizeof greeting);
    greeting.oldest = greeting.newest = (uint16_t)(greeting.newest + step);
    assert_int_not_equal(greeting.oldest, 0);

    const char *log = test_file("log", "", 0);
    int terminal = dup(STDERR_FILENO);
    assert_non_null(freopen(log, "w", stderr));
    assert_ok(tw_send(primary, &greeting, sizeof greeting, 0));
    POLL_UNTIL(turn(), tw_recv(primary, &heard, 0) == -EPIPE);
    fflush(stderr);
    dup2(terminal, STDERR_FILENO);
    close(terminal);
    char *text;
    assert_ok(file_read(log, 1 << 16, &text, &(size_t){0}));
    assert_contains(text, sentence);
    free(text);
    tw_destroy(ctx);
    member_close(&backup);
    tw_destroy(backup.config.ctx);
}

static void an_earlier_or_later_member_is_refused(void **state)
{
    (void)state;
    assert_member_refused(-1, "closed the link to a: it is of an earlier release");
    assert_member_refused(1, "closed the link to a: it is of a later release");
}

static void a_later_shm_feed_is_refused(void **state)
{
    (void)state;
    char url[64];
    tw_ctx *ctx;
    tw_link *subscriber;
    tw_msg message;
    broadcast_hello later = {.magic = BROADCAST_MAGIC | UINT64_C(0xff) << BROADCAST_VERSION_SHIFT};
    snprintf(url, sizeof url, "shm://later-feed-%d", getpid());
    assert_ok(tw_open("timeout=60s&wait=spin", &ctx));
    assert_ok(tw_subscribe(ctx, url, &subscriber));
    int fd = rendezvous_connect("s0", url + strlen("shm://")), memory_fd = mirror_create(BROADCAST_CONTROL_BYTES);
    assert_ok(rendezvous_send(fd, memory_fd, &later, sizeof later));
    assert_int_equal(tw_recv(subscriber, &message, TW_WAIT), -EPROTO);
    assert_error_has("version 255 of the feed, newer than this program's");
    close(memory_fd);
    close(fd);
    tw_destroy(ctx);
}

static const char *secret_of(link_keyring *keyring, const char *name)
{
    (void)keyring;
    (void)name;
    return SECRET;
}

/* The first byte of its frames is all that we know of such a front. */
static void a_login_fails_at_an_earlier_or_later_front(void **state)
{
    (void)state;
    for (int is_later = 0; is_later < 2; is_later++) {
        char options[64];
        tw_ctx *ctx;
        tw_link *listener, *front;
        tw_trader *trader;
        link_keyring keyring = {.secret_of = secret_of};
        snprintf(options, sizeof options, "front=shm://other-front-%d", getpid());
        assert_ok(tw_open("linger=0", &ctx));
        assert_ok(link_listen_named(ctx, options + strlen("front="), &keyring, &listener));
        assert_ok(tw_trader_open(options, &trader));
        POLL_UNTIL(tw_trader_login(trader, "A1", SECRET, 0), tw_accept(listener, &front, 0) == 0);
        assert_ok(tw_send(front, (uint8_t[16]){is_later ? 99 : 1}, 16, 0));
        assert_int_equal(tw_trader_login(trader, "A1", SECRET, 60 * NS_PER_S), -EPROTO);
        assert_error_has(is_later ? "is of a later release" : "is of an earlier release");
        tw_destroy(ctx);
        tw_trader_close(trader);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_earlier_or_later_member_is_refused),
        cmocka_unit_test(a_login_fails_at_an_earlier_or_later_front),
        cmocka_unit_test(a_later_shm_feed_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
