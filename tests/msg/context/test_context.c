/* URLs and options, timers, and the calls that need no peer. */
#include "msg/link.h"
#include "msg/support/links.h"

static tw_ctx *ctx;

static int set_up(void **state)
{
    (void)state;
    return tw_open(NULL, &ctx);
}

static int tear_down(void **state)
{
    (void)state;
    tw_destroy(ctx);
    return 0;
}

static void a_bad_url_says_what_is_wrong(void **state)
{
    (void)state;
    static const char *const rows[][2] = {
        {"", "starts with shm://"},
        {"http://127.0.0.1:1", "starts with shm://"},
        {"udp://127.0.0.1:1", "is for feeds"},
        {"shm://", "a name is 1 to 80"},
        {"shm://../x", "a name is 1 to 80"},
        {"tcp://127.0.0.1", "is not host:port"},
        {"tcp://[::1]", "is not host:port"},
        {"tcp://127.0.0.1:65536", "the port"},
        {"tcp://127.0.0.1:0", "only for listening"},
        {"shm://x?wiat=spin", "the nearest is wait="},
        {"shm://x?wait=busy", "is not one of: auto spin sleep"},
        {"shm://x?wait", "wait= needs a value"},
        {"shm://x?wait=spin&wait=spin", "given twice"},
        {"shm://x?resume=5", "resume="},
        {"shm://x?max_msg=17M", "is not from 1 to 16777216 bytes"},
        {"shm://x?tos=0x100", "is not from 0 to 255"},
        {"shm://x?rate=1M", "not an option of a link"},
        {"shm://x?alt=y", "alt= joins"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        tw_link *link;
        assert_int_equal(tw_connect(ctx, rows[i][0], &link), -EINVAL);
        assert_error_has(rows[i][1]);
        assert_null(link);
    }
}

static void a_key_file_must_exist_and_be_long_enough(void **state)
{
    (void)state;
    char url[512];
    tw_link *link;
    snprintf(url, sizeof url, "shm://x?key_file=%s/absent", test_folder());
    assert_int_equal(tw_listen(ctx, url, &link), -ENOENT);
    snprintf(url, sizeof url, "shm://x?key_file=%s", test_file("key", "short                \n", 22));
    assert_int_equal(tw_listen(ctx, url, &link), -EINVAL);
    assert_error_has("holds 5 bytes");
}

static void options_override_the_defaults_of_the_context(void **state)
{
    (void)state;
    msg_options defaults = options_default;
    msg_url url;
    assert_ok(options_parse("wait=spin&timeout=2s&class=order", USE_CONTEXT, 0, &defaults));
    assert_ok(url_parse("TCP://[::1]:7000?timeout=forever&&alt=rdma://127.0.0.1:9", USE_LINK, &defaults, &url));
    assert_true(url.options.wait == WAIT_SPIN && url.options.timeout_ns == -1 && url.options.alt.transport == TW_RDMA);
    assert_true(url.address.socket.ss_family == AF_INET6 && address_port(&url.address.socket) == 7000);
    assert_int_equal(options_tos(&url.options), 26 << 2);
    assert_ok(url_parse("shm://x?tos=0x6a", USE_LINK, &defaults, &url));
    assert_int_equal(options_tos(&url.options), 0x6a);
}

static void a_wait_ends_at_its_timeout_and_the_link_goes_on(void **state)
{
    (void)state;
    char url[256];
    tw_link *near, *far, *listener = listen_anywhere(ctx, TW_SHM, "timeout=10ms", url);
    tw_msg msg;
    int64_t start_ns = clock_now_ns(), value;
    assert_int_equal(tw_accept(listener, &far, TW_WAIT), -EAGAIN);
    assert_true(clock_now_ns() - start_ns >= 10 * NS_PER_MS);
    join_links(ctx, url, listener, &near, &far);
    assert_int_equal(tw_recv(far, &msg, TW_WAIT), -EAGAIN);
    assert_ok(tw_send(near, "x", 1, 0));
    assert_ok(tw_recv(far, &msg, TW_WAIT));
    assert_int_equal(tw_recv(listener, &msg, 0), -EOPNOTSUPP);
    assert_int_equal(tw_accept(near, &far, 0), -EOPNOTSUPP);
    assert_int_equal(tw_stat(near, "nothing", &value), -ENOENT);
    tw_close(near);
    assert_error_has("no counter called 'nothing'");
}

static void the_descriptor_wakes_for_the_librarys_own_timers(void **state)
{
    (void)state;
    char url[64];
    tw_link *link;
    snprintf(url, sizeof url, "shm://nobody.%d?connect_timeout=20ms", getpid());
    assert_ok(tw_connect(ctx, url, &link));
    assert_ok(tw_watch(link, TW_WRITE, 0));
    WHILE_PATIENT(tw_send(link, "x", 1, 0) == -EAGAIN)
    {
        if (tw_arm(ctx) == 0)
            assert_int_equal(poll(&(struct pollfd){.fd = tw_fd(ctx), .events = POLLIN}, 1, 60000), 1);
    }
    assert_int_equal(tw_send(link, "x", 1, 0), -ETIMEDOUT);
    assert_error_has("no process of this user is listening");
}

static int64_t last_deadline_ns;
static int fired;

static void note_firing(ctx_timer *timer, int64_t now_ns)
{
    assert_true(timer->deadline_ns >= last_deadline_ns && timer->deadline_ns <= now_ns);
    last_deadline_ns = timer->deadline_ns;
    fired++;
}

static void timers_fire_in_order_and_never_early(void **state)
{
    (void)state;
    static ctx_timer timers[200];
    random_source random = {1};
    int64_t now_ns = clock_now_ns();
    for (size_t i = 0; i < 2 * COUNT_OF(timers); i++) {
        ctx_timer *timer = &timers[i % COUNT_OF(timers)];
        timer->fire = note_firing;
        ctx_timer_set(ctx, timer, now_ns + (int64_t)random_below(&random, 50) * 100 * NS_PER_US);
    }
    ctx_timer_cancel(&timers[7]);
    WHILE_PATIENT(!list_empty(&ctx->timers))
    {
        assert_ok(tw_poll(ctx, NULL, 0, NS_PER_MS));
    }
    assert_int_equal(fired, COUNT_OF(timers) - 1);
}

static void the_version_is_the_projects(void **state)
{
    (void)state;
    char text[32];
    snprintf(text, sizeof text, "%u.%u.%u", tw_version() >> 16, tw_version() >> 8 & 255, tw_version() & 255);
    assert_string_equal(text, TICKWIRE_VERSION);
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
    const struct CMUnitTest tests[] = {
        TEST(a_bad_url_says_what_is_wrong),
        TEST(a_key_file_must_exist_and_be_long_enough),
        TEST(options_override_the_defaults_of_the_context),
        TEST(a_wait_ends_at_its_timeout_and_the_link_goes_on),
        TEST(the_descriptor_wakes_for_the_librarys_own_timers),
        TEST(timers_fire_in_order_and_never_early),
        TEST(the_version_is_the_projects),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
