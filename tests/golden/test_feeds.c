/* The bytes of feeds: multicast datagrams with their tags, and a shm feed's greeting, hello and ring. */
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "golden/golden.h"
#include "msg/feed/broadcast.h"
#include "msg/feed/publisher.h"
#include "msg/feed/sides.h"
#include "msg/feed/subscriber.h"
#include "msg/mirror.h"
#include "msg/shm/rendezvous.h"
#include "msg/support/links.h"

enum { DATAGRAM_BYTES = 1024 };

static const char *const TEXTS[] = {"thirteen long", "", "a message that is long enough to need a second cache line"};

static struct {
    uint8_t bytes[DATAGRAM_BYTES];
    size_t size;
} last_sent;

static int keep_datagram(void *context, const void *datagram, size_t size)
{
    (void)context;
    memcpy(last_sent.bytes, datagram, last_sent.size = size);
    return 0;
}

static feed_wire keyed_wire(void)
{
    static const char KEY[] = "the key of the golden files\n";
    char text[512];
    msg_url url;
    snprintf(text, sizeof text, "udp://239.7.7.1:7001?key_file=%s", test_file("key", KEY, strlen(KEY)));
    assert_ok(url_parse(text, USE_FEED, &options_default, &url));
    feed_wire wire = sides_wire(NULL, &url);
    wire.transmit = keep_datagram;
    return wire;
}

static tw_msg sent_datagram(const char *name)
{
    tw_msg sent = golden_bytes(name, last_sent.bytes, last_sent.size);
    last_sent.size = 0;
    return sent;
}

static void deliver(feed_subscriber *subscriber, tw_msg datagram, int64_t now_ns)
{
    memcpy(subscriber_buffer(subscriber), datagram.data, datagram.len);
    subscriber_input(subscriber, datagram.len, now_ns);
    assert_int_equal(subscriber->rejected, 0);
}

static void publish(feed_publisher *publisher, const char *text, int64_t now_ns)
{
    memcpy(publisher_claim(publisher, strlen(text), now_ns), text, strlen(text));
    publisher_commit(publisher, strlen(text));
}

static void assert_text(const tw_msg *message, size_t index)
{
    assert_int_equal(message->seq, index + 1);
    assert_int_equal(message->len, strlen(TEXTS[index]));
    assert_memory_equal(message->data, TEXTS[index], message->len);
}

/* The second datagram is lost, a heartbeat exposes that, and a report brings its repair. */
static void multicast_datagrams(void **state)
{
    (void)state;
    feed_publisher *publisher = calloc(1, sizeof *publisher);
    feed_subscriber subscriber = {0};
    publisher_config sending = {keyed_wire(), .session = 0x1122334455, .history_packets = 64, .history_bytes = 1 << 16};
    subscriber_config receiving = {keyed_wire(), .id = 0x778899, .window = 16, .max_datagram = DATAGRAM_BYTES,
                                   .repair_timeout_ns = -1};
    golden_open("multicast");
    assert_ok(publisher_init(publisher, &sending));
    assert_ok(subscriber_init(&subscriber, &receiving, NS_PER_S));
    publisher->max_datagram = DATAGRAM_BYTES;

    publish(publisher, TEXTS[0], 2 * NS_PER_S);
    publish(publisher, TEXTS[1], 2 * NS_PER_S);
    publisher_flush(publisher, 2 * NS_PER_S);
    deliver(&subscriber, sent_datagram("data"), 2 * NS_PER_S);
    publish(publisher, TEXTS[2], 3 * NS_PER_S);
    publisher_flush(publisher, 3 * NS_PER_S);
    sent_datagram("lost_data");
    publisher_tick(publisher, 4 * NS_PER_S);
    deliver(&subscriber, sent_datagram("heartbeat"), 4 * NS_PER_S);
    subscriber_tick(&subscriber, 4 * NS_PER_S + 50 * NS_PER_MS);
    tw_msg report = sent_datagram("report"), message;
    publisher_input(publisher, report.data, report.len, 4 * NS_PER_S + 50 * NS_PER_MS);
    publisher->heartbeat_ns = INT64_MAX;
    publisher_tick(publisher, 4 * NS_PER_S + 50 * NS_PER_MS);
    deliver(&subscriber, sent_datagram("repair"), 4 * NS_PER_S + 50 * NS_PER_MS);
    for (size_t i = 0; i < COUNT_OF(TEXTS); i++) {
        assert_ok(subscriber_next(&subscriber, &message));
        assert_text(&message, i);
    }
    publisher_finish(publisher, 5 * NS_PER_S);
    publisher_tick(publisher, 6 * NS_PER_S);
    deliver(&subscriber, sent_datagram("ending"), 6 * NS_PER_S);
    subscriber_leave(&subscriber);
    sent_datagram("leaving");

    subscriber_release(&subscriber);
    publisher_release(publisher);
    free(publisher);
    golden_close();
}

enum { RING_BYTES = 64 << 10, MEMORY_BYTES = BROADCAST_CONTROL_BYTES + RING_BYTES, RING_BYTES_USED = 320 };

static const char *feed_url(const char *role, const char *query)
{
    static char url[128];
    snprintf(url, sizeof url, "shm://golden-%s-%d%s", role, getpid(), query);
    return url;
}

static const char *feed_name(const char *role)
{
    return feed_url(role, "") + strlen("shm://");
}

/* Subscribes by hand to a real publisher, and gives its hello and ring with the random salt taken out. */
static void record_publisher(tw_ctx *ctx, tw_msg *hello_out, tw_msg *ring_out)
{
    tw_link *publisher;
    broadcast_hello hello;
    assert_ok(tw_publish(ctx, feed_url("out", "?buffer=64K&max_msg=1024"), &publisher));
    int fd = rendezvous_connect("feed", feed_name("out")), memory_fd;
    assert_ok(send(fd, &(broadcast_greeting){.version = 1, .seat = 3}, sizeof(broadcast_greeting), 0));
    WHILE_PATIENT((memory_fd = rendezvous_receive(fd, &hello, sizeof hello)) == -EAGAIN)
    {
        tw_poll(ctx, NULL, 0, NS_PER_MS);
    }
    for (size_t i = 0; i < COUNT_OF(TEXTS); i++)
        assert_ok(tw_send(publisher, TEXTS[i], strlen(TEXTS[i]), 0));

    uint64_t words[RING_BYTES_USED / sizeof(uint64_t)];
    assert_int_equal(lseek(memory_fd, 0, SEEK_END), MEMORY_BYTES);
    assert_int_equal(pread(memory_fd, words, sizeof words, BROADCAST_CONTROL_BYTES), sizeof words);
    for (size_t i = 0; i < COUNT_OF(words); i++)
        words[i] ^= (words[i] ^ hello.salt) < 16 && words[i] ? hello.salt : 0;
    hello.salt = 0;
    *hello_out = golden_value("hello", hello);
    *ring_out = golden_value("ring", words);
    close(memory_fd);
    close(fd);
}

/* Publishes by hand to a real subscriber. Returns the socket. */
static int call_subscriber(tw_ctx *ctx, const void *hello, tw_msg ring, tw_link **subscriber)
{
    assert_ok(tw_subscribe(ctx, feed_url("in", "?wait=spin"), subscriber));
    int fd = rendezvous_connect("s0", feed_name("in")), memory_fd = mirror_create(MEMORY_BYTES);
    assert_int_equal(pwrite(memory_fd, ring.data, ring.len, BROADCAST_CONTROL_BYTES), ring.len);
    assert_ok(rendezvous_send(fd, memory_fd, hello, sizeof(broadcast_hello)));
    close(memory_fd);
    return fd;
}

static void a_shm_feed(void **state)
{
    (void)state;
    tw_ctx *ctx;
    tw_link *subscriber;
    tw_msg hello, ring, message;
    golden_open("shm_feed");
    assert_ok(tw_open("timeout=60s", &ctx));
    record_publisher(ctx, &hello, &ring);
    int fd = call_subscriber(ctx, hello.data, ring, &subscriber);
    for (size_t i = 0; i < COUNT_OF(TEXTS); i++) {
        assert_ok(tw_recv(subscriber, &message, TW_WAIT));
        assert_text(&message, i);
    }
    char greeting[64];
    golden_bytes("greeting", greeting, (size_t)recv(fd, greeting, sizeof greeting, 0));
    tw_close(subscriber);
    close(fd);

    broadcast_hello later = *(const broadcast_hello *)hello.data;
    later.magic |= UINT64_C(0xff) << BROADCAST_VERSION_SHIFT;
    fd = call_subscriber(ctx, &later, ring, &subscriber);
    assert_int_equal(tw_recv(subscriber, &message, TW_WAIT), -EPROTO);
    assert_error_has("version 255 of the feed, newer than this program's");
    close(fd);
    tw_destroy(ctx);
    golden_close();
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(multicast_datagrams), cmocka_unit_test(a_shm_feed)};
    return golden_main(argc, argv, tests, COUNT_OF(tests));
}
