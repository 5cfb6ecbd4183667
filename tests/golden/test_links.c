/* The bytes of links: the handshake with its key proof, session frames, and a shm link's socket and memory. */
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "golden/golden.h"
#include "msg/session/session.h"
#include "msg/shm/rendezvous.h"
#include "msg/shm/shm_link.h"
#include "msg/support/links.h"

static const char KEY[] = "the key of the golden files\n";

static void start(handshake *end, bool listening, const char *query)
{
    char text[512];
    snprintf(text, sizeof text, "%s&key_file=%s", query, test_file("key", KEY, strlen(KEY)));
    msg_options options = options_default;
    assert_ok(options_parse(text, USE_LINK, TW_TCP, &options));
    hello own = hello_from_options(&options);
    for (int i = 0; i < NONCE_SIZE; i++) {
        own.nonce[i] = (uint8_t)(i + (listening ? 0x40 : 0x20));
        own.session_id[i] = (uint8_t)(listening ? 0 : 0x80 + i);
    }
    handshake_start(end, listening, &own, options.key);
}

static int hear(handshake *end, tw_msg bytes)
{
    void *buffer;
    assert_int_equal(handshake_input(end, &buffer), bytes.len);
    memcpy(buffer, bytes.data, bytes.len);
    return handshake_read(end, bytes.len);
}

static tw_msg speak(handshake *end, const char *name)
{
    tw_msg said = golden_bytes(name, end->output, end->output_size);
    end->output_size = 0;
    return said;
}

static void the_handshake_and_its_key_proof(void **state)
{
    (void)state;
    handshake connector, listener;
    golden_open("handshake");
    start(&connector, false, "max_msg=4096&buffer=128K&resume=5s&peer_timeout=2s&wait=spin");
    start(&listener, true, "max_msg=8192&buffer=256K&resume=7s");
    assert_ok(hear(&listener, speak(&connector, "connector_hello")));
    assert_ok(hear(&connector, speak(&listener, "listener_hello")));
    assert_ok(hear(&listener, speak(&connector, "connector_proof")));
    assert_int_equal(listener.state, HANDSHAKE_JUDGING);
    handshake_judge(&listener, VERDICT_NEW);
    assert_ok(hear(&connector, speak(&listener, "listener_verdict")));
    assert_int_equal(connector.state, HANDSHAKE_AGREED);

    /* Never sent, but both ends must work out the same. */
    link_terms terms = handshake_terms(&listener);
    int64_t agreed[] = {terms.max_msg,   terms.ring_size,    terms_batch(&terms), terms_window(&terms),
                        terms.resume_ns, terms.heartbeat_ns, terms.peer_spins};
    golden_value("terms", agreed);
    golden_close();
}

static void a_later_handshake_is_refused(void **state)
{
    (void)state;
    handshake connector, listener;
    start(&connector, false, "resume=5s");
    start(&listener, true, "resume=5s");
    connector.output_size = 0;
    listener.own.version_min = listener.own.version_max = PROTOCOL_VERSION + 1;
    assert_int_equal(hear(&connector, (tw_msg){.data = &listener.own, .len = sizeof(hello)}), -EPROTO);
    assert_error_has("the peer speaks protocol versions");
}

static tw_msg take_output(session *from, const char *name)
{
    const void *data;
    size_t size = session_output(from, &data);
    tw_msg said = golden_bytes(name, data, size);
    session_wrote(from, size);
    return said;
}

static void give_input(session *to, tw_msg bytes)
{
    void *buffer;
    assert_true(session_input(to, &buffer) >= bytes.len);
    memcpy(buffer, bytes.data, bytes.len);
    session_read(to, bytes.len);
}

static const char *const TEXTS[] = {"thirteen long", "", "a message of 24 bytes .."};

static void session_frames(void **state)
{
    (void)state;
    static _Alignas(CACHE_LINE) char rings[4][2 * RING_MIN];
    const link_terms terms = {.max_msg = 1024, .ring_size = RING_MIN, .resume_ns = NS_PER_S};
    session near, far;
    golden_open("session");
    session_start(&near, &terms, rings[0], rings[1], 0);
    session_start(&far, &terms, rings[2], rings[3], 0);
    for (size_t i = 0; i < COUNT_OF(TEXTS); i++)
        session_commit(&near, memcpy(session_payload(&near), TEXTS[i], strlen(TEXTS[i])), strlen(TEXTS[i]));
    give_input(&far, take_output(&near, "data"));
    for (size_t i = 0; i < COUNT_OF(TEXTS); i++) {
        tw_msg message;
        assert_true(session_has_message(&far));
        session_take(&far, &message);
        assert_int_equal(message.len, strlen(TEXTS[i]));
        assert_memory_equal(message.data, TEXTS[i], message.len);
    }
    session_want_ack(&far);
    give_input(&near, take_output(&far, "ack"));
    assert_int_equal(near.acked, near.head);

    session_lost(&near, -ECONNRESET, 1);
    session_attach(&near, 2);
    assert_true(session_accept_attach(&far, take_output(&near, "attach").data, 3));
    give_input(&near, take_output(&far, "attach_answer"));
    assert_int_equal(near.state, SESSION_ATTACHED);

    session_finish(&near, FRAME_END);
    give_input(&far, take_output(&near, "end"));
    assert_int_equal(far.peer_last_frame, FRAME_END);
    session_finish(&near, FRAME_CLOSE);
    give_input(&far, take_output(&near, "close"));
    assert_int_equal(far.ending, -EPIPE);
    golden_close();
}

/* With the user and the name taken out. */
static void check_address(int fd, const char *name)
{
    struct sockaddr_un peer = {0};
    char user[16], space[16], found[64], text[64];
    assert_ok(getpeername(fd, (struct sockaddr *)&peer, &(socklen_t){sizeof peer}));
    assert_int_equal(peer.sun_path[0], 0);
    assert_int_equal(sscanf(peer.sun_path + 1, "tickwire/%15[0-9]/%15[a-z]/%63s", user, space, found), 3);
    assert_string_equal(found, name);
    golden_bytes("address", text, (size_t)snprintf(text, sizeof text, "tickwire/USER/%s/NAME", space));
}

/* Plays the connector by hand against a real listener. Returns the descriptor of the link's memory. */
static int shake_hands(int fd, tw_link *listener, tw_link **accepted)
{
    handshake own;
    int memory = -EAGAIN;
    char mark = 1;
    start(&own, false, "max_msg=1024&buffer=64K");
    *accepted = NULL;
    WHILE_PATIENT(memory == -EAGAIN || !*accepted)
    {
        if (own.output_size)
            own.output_size -= (size_t)send(fd, own.output, own.output_size, 0);
        if (!*accepted)
            tw_accept(listener, accepted, 0);
        void *buffer;
        size_t wanted = handshake_input(&own, &buffer);
        ssize_t got = wanted ? recv(fd, buffer, wanted, 0) : 0;
        if (got > 0)
            assert_ok(handshake_read(&own, (size_t)got));
        if (own.state == HANDSHAKE_AGREED && memory == -EAGAIN)
            memory = rendezvous_receive(fd, &mark, sizeof mark);
    }
    assert_ok(memory);
    golden_value("beside_the_descriptor", mark);
    return memory;
}

static void a_shm_link(void **state)
{
    (void)state;
    enum { CONNECTOR_RING = 64 << 10, LISTENER_RING = 128 << 10, MEMORY_BYTES = 192 << 10, RING_BYTES_USED = 512 };
    char name[64], url[512];
    tw_ctx *ctx;
    tw_link *listener, *link;
    golden_open("shm_link");
    snprintf(name, sizeof name, "golden-link-%d", getpid());
    snprintf(url, sizeof url, "shm://%s?linger=0&key_file=%s", name, test_file("key", KEY, strlen(KEY)));
    assert_ok(tw_open(NULL, &ctx));
    assert_ok(tw_listen(ctx, url, &listener));
    int fd = rendezvous_connect("link", name);
    assert_ok(fd);
    check_address(fd, name);
    int memory_fd = shake_hands(fd, listener, &link);
    assert_int_equal(lseek(memory_fd, 0, SEEK_END), MEMORY_BYTES);
    char *memory = mmap(NULL, MEMORY_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, memory_fd, 0);
    assert_true(memory != MAP_FAILED);

    /* One alone, a batch of three, one of two lines, and the end mark. Then they come back on the other ring. */
    char longer[100];
    memset(longer, 'x', sizeof longer);
    assert_ok(tw_send(link, TEXTS[0], strlen(TEXTS[0]), 0));
    for (size_t i = 0; i < COUNT_OF(TEXTS); i++)
        assert_ok(tw_send(link, TEXTS[i], strlen(TEXTS[i]), i + 1 < COUNT_OF(TEXTS) ? TW_MORE : 0));
    assert_ok(tw_send(link, longer, sizeof longer, 0));
    assert_true(tw_shutdown(link, 0) < 0);
    tw_msg ring = golden_bytes("ring", memory + LISTENER_RING, RING_BYTES_USED), message;
    memcpy(memory + CONNECTOR_RING, ring.data, ring.len);
    for (size_t i = 0; i <= COUNT_OF(TEXTS); i++) {
        const char *text = TEXTS[i ? i - 1 : 0];
        assert_ok(tw_recv(link, &message, 0));
        assert_int_equal(message.len, strlen(text));
        assert_memory_equal(message.data, text, message.len);
    }
    assert_ok(tw_recv(link, &message, 0));
    assert_int_equal(message.len, sizeof longer);
    assert_int_equal(tw_recv(link, &message, 0), -EPIPE);

    tw_destroy(ctx);
    golden_bytes("sides_after_close", memory, 2 * sizeof(shm_side));
    munmap(memory, MEMORY_BYTES);
    close(memory_fd);
    close(fd);
    golden_close();
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_handshake_and_its_key_proof),
        cmocka_unit_test(a_later_handshake_is_refused),
        cmocka_unit_test(session_frames),
        cmocka_unit_test(a_shm_link),
    };
    return golden_main(argc, argv, tests, COUNT_OF(tests));
}
