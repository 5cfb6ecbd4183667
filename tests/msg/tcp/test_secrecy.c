/* Keyed and named TCP links through a relay that records what passes, and can hold it back and change it. */
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include "msg/named.h"
#include "msg/session/stream.h"
#include "msg/support/links.h"

#define KEY "key_file=" TEST_KEY_FILE

enum { TO_LISTENER, TO_CONNECTOR, TAPE_SIZE = 1 << 16, HANDSHAKE_SIZE = sizeof(hello) + sizeof(proof) };

typedef struct {
    int from;
    char tape[TAPE_SIZE];
    size_t heard, passed;
} direction;

static const char order[] = "buy 7 rb2505 at 3512, and tell nobody about it.";
enum { RECORD_SIZE = sizeof(frame_header) + sizeof(frame_header) + sizeof order + CIPHER_TAG_SIZE };
_Static_assert(sizeof order % 8 == 0, "its frame has no padding");

static tw_ctx *ctx;
static tw_link *listener, *near, *far;
static direction ways[2];
static int door, refusals;
static bool holding, asks_for_clear;
static char relay_url[256];

static const char *secret_of(link_keyring *keyring, const char *name)
{
    (void)keyring;
    return strcmp(name, "A1") == 0 ? "secret-one" : strcmp(name, "A2") == 0 ? "secret-two" : NULL;
}

static void count_refusal(link_keyring *keyring, const char *name, const char *peer)
{
    (void)peer;
    (void)keyring, (void)name;
    refusals++;
}

static link_keyring keyring = {secret_of, count_refusal};

static struct sockaddr_in loopback(int64_t port)
{
    return (struct sockaddr_in){
        .sin_family = AF_INET, .sin_port = htons((uint16_t)port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
}

static int dial_listener(void)
{
    struct sockaddr_in address = loopback(stat_of(listener, "port"));
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    assert_int_equal(connect(fd, (struct sockaddr *)&address, sizeof address), 0);
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return fd;
}

static void hang_up(void)
{
    for (int way = 0; way < 2; way++) {
        if (ways[way].from >= 0)
            close(ways[way].from);
        ways[way].from = -1;
    }
}

static void pass(int way, const void *bytes, size_t size)
{
    send(ways[!way].from, bytes, size, MSG_NOSIGNAL);
}

static void turn(void)
{
    assert_ok(tw_poll(ctx, NULL, 0, 0));
    int caller = accept(door, NULL, NULL);
    if (caller >= 0) {
        hang_up();
        ways[TO_LISTENER] = (direction){.from = caller};
        ways[TO_CONNECTOR] = (direction){.from = dial_listener()};
    }
    for (int way = 0; way < 2 && ways[way].from >= 0; way++) {
        direction *self = &ways[way];
        ssize_t got = recv(self->from, self->tape + self->heard, TAPE_SIZE - self->heard, MSG_DONTWAIT);
        self->heard += (size_t)MAX(got, 0);
        if (asks_for_clear && !self->passed && self->heard)
            self->tape[offsetof(hello, features)] |= FEATURE_CLEAR;
        if (got == 0) {
            hang_up();
        } else if (!holding && self->passed < self->heard) {
            pass(way, self->tape + self->passed, self->heard - self->passed);
            self->passed = self->heard;
        }
    }
    if (!far)
        tw_accept(listener, &far, 0);
}

static int connect_as(const char *url, const char *name, const char *secret, tw_link **out)
{
    uint8_t key[KEY_SIZE];
    link_hash_secret(secret, key);
    return link_connect_named(ctx, url, name, key, out);
}

/* Gives the connector's ending, or 0 once both ends are up. With a name, the listener has the keyring. */
static int meet_as(const char *name, const char *secret, const char *connector, const char *listening)
{
    char url[512];
    tw_close(near);
    tw_close(far);
    tw_close(listener);
    hang_up();
    far = NULL;
    holding = false;
    snprintf(url, sizeof url, "tcp://127.0.0.1:0?%s", listening);
    assert_ok(name ? link_listen_named(ctx, url, &keyring, &listener) : tw_listen(ctx, url, &listener));
    snprintf(url, sizeof url, "%s?%s", relay_url, connector);
    assert_ok(name ? connect_as(url, name, secret, &near) : tw_connect(ctx, url, &near));
    WHILE_PATIENT(!stat_of(near, "ending") && (!far || !stat_of(near, "up")))
    {
        turn();
    }
    return stat_of(near, "ending") ? tw_recv(near, &(tw_msg){0}, 0) : 0;
}

static int meet(const char *connector, const char *listening)
{
    return meet_as(NULL, NULL, connector, listening);
}

static int receive(tw_link *link)
{
    tw_msg message;
    int result;
    WHILE_PATIENT((result = tw_recv(link, &message, 0)) == -EAGAIN)
    {
        turn();
    }
    if (result == 0) {
        assert_int_equal(message.len, sizeof order);
        assert_memory_equal(message.data, order, sizeof order);
    }
    return result;
}

/* Sends an order each way, and gives how many of the two the relay can read any six bytes of. */
static int count_overheard(void)
{
    assert_ok(tw_send(near, order, sizeof order, 0));
    assert_ok(tw_send(far, order, sizeof order, 0));
    assert_ok(receive(far));
    assert_ok(receive(near));
    int count = 0;
    for (int way = 0; way < 2; way++) {
        bool read = false;
        for (size_t at = 0; at + 6 < sizeof order; at++)
            read |= memmem(ways[way].tape, ways[way].heard, order + at, 6) != NULL;
        count += read;
    }
    return count;
}

/* Gives the records of orders that the relay has heard and not passed on. */
static char *hold_orders(size_t count)
{
    direction *self = &ways[TO_LISTENER];
    holding = true;
    for (size_t sent = 0; sent < count; sent++)
        assert_ok(tw_send(near, order, sizeof order, 0));
    WHILE_PATIENT(self->heard < self->passed + count * RECORD_SIZE)
    {
        turn();
    }
    assert_int_equal(self->heard, self->passed + count * RECORD_SIZE);
    char *records = self->tape + self->passed;
    self->passed = self->heard;
    return records;
}

static void expect_refusal_of_frame(void)
{
    assert_int_equal(receive(far), -ECONNRESET);
    assert_error_has("altered, replayed or reordered");
}

static int set_up(void **state)
{
    (void)state;
    struct sockaddr_in address = loopback(0);
    socklen_t size = sizeof address;
    door = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
    assert_true(bind(door, (struct sockaddr *)&address, size) == 0 && listen(door, 8) == 0 &&
                getsockname(door, (struct sockaddr *)&address, &size) == 0);
    snprintf(relay_url, sizeof relay_url, "tcp://127.0.0.1:%u", ntohs(address.sin_port));
    ways[0].from = ways[1].from = -1;
    near = far = listener = NULL;
    asks_for_clear = false;
    refusals = 0;
    return tw_open("linger=0&connect_timeout=forever&handshake_timeout=60s", &ctx);
}

static int tear_down(void **state)
{
    (void)state;
    tw_destroy(ctx);
    hang_up();
    return close(door);
}

static void a_relay_reads_nothing_unless_both_ends_opt_out(void **state)
{
    (void)state;
    static const struct {
        const char *name, *connector, *listener;
        bool encrypted;
    } rows[] = {
        {NULL, KEY, KEY, true},
        {NULL, KEY "&encrypt=no", KEY, true},
        {NULL, KEY, KEY "&encrypt=no", true},
        {NULL, KEY "&encrypt=no", KEY "&encrypt=no", false},
        {NULL, "", "", false},
        {"A1", "", "", true},
        {"A1", KEY, KEY, true},
        {"A1", "encrypt=no", "encrypt=no", false},
    };
    for (size_t at = 0; at < COUNT_OF(rows); at++) {
        assert_ok(meet_as(rows[at].name, "secret-one", rows[at].connector, rows[at].listener));
        assert_int_equal(count_overheard(), rows[at].encrypted ? 0 : 2);
        assert_int_equal(stat_of(near, "encrypted") + stat_of(far, "encrypted"), 2 * rows[at].encrypted);
        assert_string_equal(link_name(far), rows[at].name ? rows[at].name : "");
    }
    assert_int_equal(tw_connect(ctx, "tcp://127.0.0.1:1?encrypt=yes", &(tw_link *){0}), -EINVAL);
    assert_error_has("needs a key_file=");
}

static void a_relay_cannot_turn_encryption_off(void **state)
{
    (void)state;
    asks_for_clear = true;
    assert_int_equal(meet(KEY, KEY), -EACCES);
    assert_int_equal(meet(KEY "&encrypt=no", KEY), -EACCES);
    assert_int_equal(meet_as("A1", "secret-one", "", "encrypt=no"), -EACCES);
    assert_null(far);
}

static void a_frame_with_any_byte_altered_delivers_nothing(void **state)
{
    (void)state;
    static const char filler[SEAL_RECORD_MAX];
    for (size_t at = 0; at < RECORD_SIZE; at++) {
        assert_ok(meet(KEY, KEY));
        char *record = hold_orders(1);
        record[at] ^= 1;
        pass(TO_LISTENER, record, RECORD_SIZE);
        if (at < sizeof(uint32_t)) /* a longer record is judged once it is all there */
            pass(TO_LISTENER, filler, sizeof filler);
        expect_refusal_of_frame();
        assert_int_equal(stat_of(far, "received"), 0);
    }
}

static void a_frame_that_is_replayed_reordered_or_sent_back_delivers_nothing(void **state)
{
    (void)state;
    char earlier[RECORD_SIZE];
    assert_ok(meet(KEY, KEY));
    memcpy(earlier, hold_orders(1), RECORD_SIZE);
    pass(TO_LISTENER, earlier, RECORD_SIZE);
    pass(TO_LISTENER, earlier, RECORD_SIZE);
    assert_ok(receive(far));
    expect_refusal_of_frame();

    assert_ok(meet(KEY, KEY));
    pass(TO_LISTENER, earlier, RECORD_SIZE);
    expect_refusal_of_frame();

    assert_ok(meet(KEY, KEY));
    char *records = hold_orders(2);
    pass(TO_LISTENER, records + RECORD_SIZE, RECORD_SIZE);
    pass(TO_LISTENER, records, RECORD_SIZE);
    expect_refusal_of_frame();

    assert_ok(meet(KEY, KEY));
    pass(TO_CONNECTOR, hold_orders(1), RECORD_SIZE);
    assert_int_equal(receive(near), -ECONNRESET);
}

static void with_resume_an_altered_frame_comes_again_under_new_keys(void **state)
{
    (void)state;
    assert_ok(meet_as("A1", "secret-one", "resume=60s", ""));
    cipher first = stream_of(near)->conn->seal->sending;
    char *record = hold_orders(1);
    record[RECORD_SIZE / 2] ^= 1;
    pass(TO_LISTENER, record, RECORD_SIZE);
    holding = false;
    assert_ok(receive(far));
    assert_int_equal(stat_of(far, "resumes"), 1);
    assert_int_equal(count_overheard(), 0);
    assert_int_equal(stat_of(far, "received"), 2);
    assert_memory_not_equal(first.key, stream_of(near)->conn->seal->sending.key, KEY_SIZE);
}

static void another_account_cannot_resume_a_session_whose_id_it_has_overheard(void **state)
{
    (void)state;
    char url[256];
    tw_link *thief;
    assert_ok(meet_as("A1", "secret-one", "resume=60s", ""));
    snprintf(url, sizeof url, "tcp://127.0.0.1:%d", (int)stat_of(listener, "port"));
    assert_ok(connect_as(url, "A2", "secret-two", &thief));
    hello *forged = &stream_of(thief)->paths[0].dialer.greeting.handshake.own;
    memcpy(forged->session_id, ways[TO_LISTENER].tape + offsetof(hello, session_id), SESSION_ID_SIZE);
    forged->resuming = true;
    assert_int_equal(receive(thief), -ECONNRESET);
    assert_error_has("has given the session up");
}

static void a_wrong_secret_and_an_unknown_name_look_alike(void **state)
{
    (void)state;
    static const char *const tries[][2] = {{"A1", "secret-two"}, {"A9", "secret-one"}, {"A9", ""}};
    for (size_t at = 0; at < COUNT_OF(tries); at++) {
        assert_int_equal(meet_as(tries[at][0], tries[at][1], "", ""), -EACCES);
        assert_error_has("wrong account or secret");
        assert_int_equal(ways[TO_CONNECTOR].heard, HANDSHAKE_SIZE);
        assert_int_equal(refusals, at + 1);
    }
}

static void a_recorded_login_lets_nobody_in(void **state)
{
    (void)state;
    assert_ok(meet_as("A1", "secret-one", "", ""));
    int fd = dial_listener();
    assert_int_equal(send(fd, ways[TO_LISTENER].tape, HANDSHAKE_SIZE, 0), HANDSHAKE_SIZE);
    WHILE_PATIENT(!refusals)
    {
        turn();
    }
    assert_int_equal(stat_of(listener, "queued"), 0);
    close(fd);
}

static void both_ciphers_go_on_across_a_change_of_key(void **state)
{
    (void)state;
    for (int aes = 0; aes <= crypto_aead_aes256gcm_is_available(); aes++) {
        cipher sender, receiver;
        char bytes[sizeof order + CIPHER_TAG_SIZE];
        const uint8_t key[KEY_SIZE] = {1};
        cipher_start(&sender, key, aes);
        sender.records = CIPHER_RECORDS_PER_KEY - 2;
        receiver = sender;
        for (int record = 0; record < 3; record++) {
            cipher_seal(&sender, FRAME_DATA, bytes, order, sizeof order);
            assert_memory_not_equal(bytes, order, sizeof order);
            assert_true(cipher_open(&receiver, FRAME_DATA, bytes, sizeof order));
            assert_memory_equal(bytes, order, sizeof order);
        }
        assert_memory_not_equal(sender.key, key, KEY_SIZE);
        cipher_seal(&sender, FRAME_DATA, bytes, order, sizeof order);
        assert_false(cipher_open(&receiver, FRAME_SEALED, bytes, sizeof order));
    }
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_relay_reads_nothing_unless_both_ends_opt_out),
        TEST(a_relay_cannot_turn_encryption_off),
        TEST(a_frame_with_any_byte_altered_delivers_nothing),
        TEST(a_frame_that_is_replayed_reordered_or_sent_back_delivers_nothing),
        TEST(with_resume_an_altered_frame_comes_again_under_new_keys),
        TEST(another_account_cannot_resume_a_session_whose_id_it_has_overheard),
        TEST(a_wrong_secret_and_an_unknown_name_look_alike),
        TEST(a_recorded_login_lets_nobody_in),
        TEST(both_ciphers_go_on_across_a_change_of_key),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
