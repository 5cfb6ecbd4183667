/* The FIX driver against a bare socket that is slow, deaf, absent or verbose. */
#include <arpa/inet.h>
#include <stdio.h>
#include <unistd.h>

#include "desk.h"
#include "trade/agent/fix_stream.h"

static int listener;
static fix_stream peer;
static venue_driver *driver;

static driver_event next_event(void)
{
    driver_message message;
    driver_event event;
    for (int64_t start_ns = 0; (event = driver_poll(driver, &message)) == DRIVER_IDLE;)
        desk_be_patient(&start_ns);
    return event;
}

static int open_driver(void **state)
{
    (void)state;
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    listener = socket(AF_INET, SOCK_STREAM, 0);
    assert_ok(bind(listener, (struct sockaddr *)&address, size));
    assert_ok(getsockname(listener, (struct sockaddr *)&address, &size));
    char text[32];
    snprintf(text, sizeof text, "127.0.0.1:%u", ntohs(address.sin_port));
    venue_settings settings = venue_settings_default(0, EXCHANGE_SHFE);
    peer.fd = -1;
    return driver_open(&settings, &(driver_options){.address = text}, &driver);
}

static int close_driver(void **state)
{
    (void)state;
    driver_close(driver);
    fix_stream_close(&peer);
    return close(listener);
}

static void connect_peer(void)
{
    assert_ok(listen(listener, 1));
    driver_connect(driver);
    assert_int_equal(next_event(), DRIVER_CONNECTED);
    fix_stream_start(&peer, accept4(listener, NULL, NULL, SOCK_NONBLOCK));
}

static void send_order(uint32_t seq)
{
    driver_encode(driver,
                  &(venue_output){.stamp = {.seq = seq, .type = FIX_NEW_ORDER}, .command = {.offset = TW_OPEN}});
    driver_flush(driver);
}

static void a_refused_connection_says_so_and_can_be_tried_again(void **state)
{
    (void)state;
    driver_connect(driver);
    assert_int_equal(next_event(), DRIVER_DISCONNECTED);
    assert_error_has("cannot connect: Connection refused");
    connect_peer();
}

static bool is_backed_up(void)
{
    waiter sleep = {.deadline_ns = INT64_MAX};
    driver_wait(driver, &sleep);
    return sleep.fds[0].events & POLLOUT;
}

static void partial_writes_arrive_whole_and_in_order(void **state)
{
    (void)state;
    static fix_message message;
    uint32_t sent = 0, taken = 0, seq;
    connect_peer();
    for (int backlog = 0; backlog < 5000; backlog += is_backed_up())
        send_order(++sent);
    for (int64_t start_ns = 0; taken < sent; desk_be_patient(&start_ns)) {
        const char *data;
        driver_rehearse(driver, &(venue_output){.stamp.type = FIX_NEW_ORDER});
        assert_int_equal(driver_poll(driver, &(driver_message){0}), DRIVER_IDLE);
        assert_ok(fix_stream_fill(&peer));
        for (int size; (size = fix_stream_next(&peer, &data)) > 0;) {
            assert_true(fix_parse(&message, data, size) && fix_read_u32(fix_get(&message, TAG_MSG_SEQ_NUM), &seq));
            assert_int_equal(seq, ++taken);
        }
    }
}

static void a_peer_that_stops_reading_is_dropped(void **state)
{
    (void)state;
    connect_peer();
    for (uint32_t seq = 1; seq % 1000 != 0 || driver_poll(driver, &(driver_message){0}) == DRIVER_IDLE; seq++) {
        assert_true(seq < 2000000);
        send_order(seq);
    }
    assert_error_has("has stopped reading");
}

static void a_message_past_the_limit_ends_the_connection(void **state)
{
    (void)state;
    static const char start[] = "8=FIX.4.4\0019=4090\00135=8\001";
    connect_peer();
    assert_int_equal(write(peer.fd, start, sizeof start - 1), sizeof start - 1);
    assert_int_equal(next_event(), DRIVER_DISCONNECTED);
    assert_error_has("more than 4096 bytes");
}

#define CASE(test) cmocka_unit_test_setup_teardown(test, open_driver, close_driver)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_refused_connection_says_so_and_can_be_tried_again),
        CASE(partial_writes_arrive_whole_and_in_order),
        CASE(a_peer_that_stops_reading_is_dropped),
        CASE(a_message_past_the_limit_ends_the_connection),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
