/*
 * The conformance suite: the same tests for every transport.
 *
 *     test_conformance URL [--launcher HOST:PORT] [--slow N] [--light] [--poll] [--only PATTERN]
 *     test_conformance --serve HOST:PORT
 *
 * URL is "shm://", or a scheme and this host's address such as "rdma://10.77.0.1", and may have a query. Peers run
 * here, or on the host where --serve waits. --slow multiplies timeouts, --light sends less, and --poll uses no epoll.
 */
#include <getopt.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "suite.h"

suite_state suite = {.patience_ns = 30 * NS_PER_S};

static const char *base_url;
static int control = -1;

static const char *context_options(void)
{
    return suite.poll_only ? "poller=poll" : "";
}

int suite_set_up(void **state)
{
    (void)state;
    assert_ok(tw_open(context_options(), &suite.ctx));
    return 0;
}

int suite_tear_down(void **state)
{
    (void)state;
    launcher_ask(control, &(peer_request){.signal = SIGKILL});
    tw_destroy(suite.ctx);
    return 0;
}

static void format_url(int64_t port, const char *options)
{
    const char *query = base_url + strcspn(base_url, "?");
    char place[64];
    if (strncmp(base_url, "shm:", 4) == 0)
        snprintf(place, sizeof place, "conformance.%d", getpid());
    else
        snprintf(place, sizeof place, ":%d", (int)port);
    long long patience = suite.patience_ns;
    snprintf(suite.url, sizeof suite.url,
             "%.*s%s?timeout=%lldns&connect_timeout=%lldns&handshake_timeout=%lldns&linger=%lldns&%s&%s",
             (int)(query - base_url), base_url, place, patience, patience, patience, patience, options,
             query + !!*query);
}

void suite_listen(const char *options)
{
    format_url(0, options);
    assert_ok(tw_listen(suite.ctx, suite.url, &suite.listener));
    format_url(suite_stat(suite.listener, "port"), options);
}

void suite_start_peer(peer_role role, int64_t count)
{
    peer_request request = {.role = role, .count = count};
    memcpy(request.url, suite.url, sizeof request.url);
    snprintf(request.context, sizeof request.context, "%s", context_options());
    assert_ok(launcher_ask(control, &request));
}

tw_link *suite_accept(void)
{
    tw_link *link;
    assert_ok(tw_accept(suite.listener, &link, TW_WAIT));
    return link;
}

tw_link *suite_meet(const char *options, peer_role role, int64_t count)
{
    suite_listen(options);
    suite_start_peer(role, count);
    return suite_accept();
}

void suite_connect_here(tw_link **near, tw_link **far)
{
    assert_ok(tw_connect(suite.ctx, suite.url, near));
    int64_t deadline_ns = clock_now_ns() + suite.patience_ns;
    int result;
    while ((result = tw_accept(suite.listener, far, 0)) == -EAGAIN)
        assert_true(clock_now_ns() < deadline_ns);
    assert_ok(result);
    while (!suite_stat(*near, "up"))
        assert_true(clock_now_ns() < deadline_ns);
}

void suite_signal_peer(int signal)
{
    assert_ok(launcher_ask(control, &(peer_request){.signal = signal}));
}

void suite_expect_peer_done(void)
{
    peer_request request = {.signal = -1};
    int32_t status = -1;
    tw_event ignored;
    assert_int_equal(send(control, &request, sizeof request, MSG_NOSIGNAL), sizeof request);
    while (poll(&(struct pollfd){.fd = control, .events = POLLIN}, 1, 1) == 0)
        assert_ok(tw_poll(suite.ctx, &ignored, 1, 0));
    assert_int_equal(recv(control, &status, sizeof status, MSG_WAITALL), sizeof status);
    assert_int_equal(status, 0);
}

uint64_t suite_volume(uint64_t count)
{
    return suite.light ? count / 20 : count;
}

int64_t suite_stat(tw_link *link, const char *key)
{
    int64_t value;
    assert_ok(tw_stat(link, key, &value));
    return value;
}

void suite_expect_message(tw_link *link, size_t len, uint64_t seq)
{
    tw_msg msg;
    assert_ok(tw_recv(link, &msg, TW_WAIT));
    assert_int_equal(msg.seq, seq);
    assert_int_equal(msg.len, len);
    assert_true(pattern_matches(&msg, len, seq));
}

static int give_up(void)
{
    fprintf(stderr, "%s\n", error_text());
    return 2;
}

int main(int count, char **words)
{
    static const struct option options[] = {{"serve", 1, NULL, 's'},
                                            {"launcher", 1, NULL, 'l'},
                                            {"slow", 1, NULL, 'w'},
                                            {"only", 1, NULL, 'o'},
                                            {"light", 0, NULL, 'g'},
                                            {"poll", 0, NULL, 'p'},
                                            {0}};
    const char *launcher = NULL;
    for (int option; (option = getopt_long(count, words, "", options, NULL)) != -1;) {
        if (option == 's')
            return launcher_listen(optarg) < 0 ? give_up() : 0;
        if (option == '?')
            return 2;
        if (option == 'l')
            launcher = optarg;
        if (option == 'w')
            suite.patience_ns *= MAX(strtol(optarg, NULL, 10), 1);
        if (option == 'o')
            cmocka_set_test_filter(optarg);
        suite.light |= option == 'g';
        suite.poll_only |= option == 'p';
    }
    base_url = optind < count ? words[optind] : "shm://";
    suite.keyed = strstr(base_url, "key_file=");
    if ((control = launcher ? launcher_connect(launcher) : launcher_fork()) < 0)
        return give_up();
    return test_messages() + test_waiting() + test_endings() != 0;
}
