/*
 * What a link or a feed takes from outside: URLs, the handshake, a session's frames, and multicast datagrams.
 * Words: src/msg/options.c src/msg/url.c
 */
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "fuzz/support/fuzz.h"
#include "msg/feed/publisher.h"
#include "msg/feed/subscriber.h"
#include "msg/mirror.h"
#include "msg/session/session.h"

typedef enum {
    STEP_URL,
    STEP_HANDSHAKE, /* whether we listen, then the peer's bytes */
    STEP_STREAM,    /* bytes for the session */
    STEP_FILL,      /* as many well-formed messages as its size, to get round the ring */
    STEP_SEND,
    STEP_TAKE,
    STEP_RECONNECT, /* with a control frame we are the listener */
    STEP_DATAGRAM,  /* heard by both the publisher and the subscriber */
    STEP_PUBLISH,   /* lost on its way if its size is odd */
    STEP_WAIT,      /* its size squared, in milliseconds */
    STEP_FINISH,
    STEP_SEALED, /* the bytes of an encrypted connection, from someone without its keys */
    STEP_KINDS,
} step_kind;

enum { MAX_MSG = 2000, DATAGRAM_BYTES = 512, CHANNEL = 7, WIRE_MAX = 64 };

typedef struct {
    int64_t now_ns;
    session link;
    feed_publisher publisher;
    feed_subscriber subscriber;
    uint64_t last_seq;
    bool has_gap, is_losing, has_impostor;
    size_t wire_count, wire_sizes[WIRE_MAX];
    uint64_t wire[WIRE_MAX][DATAGRAM_BYTES / 8];
} world;

static void take_url(const fuzz_step *step)
{
    char *text = strndup((char *)step->data, step->size);
    msg_url url, again;
    fuzz_file("key", (fuzz_input){step->data, step->size});
    for (url_use use = USE_LINK; use <= USE_FEED; use *= 2) {
        if (!SUCCEEDS(url_parse(text, use, &options_default, &url), ""))
            continue;
        REQUIRE_OK(url_parse(url.address.text, use, &options_default, &again));
        REQUIRE(strcmp(url.address.text, again.address.text) == 0 && options_tos(&url.options) <= UINT8_MAX);
    }
    free(text);
}

/* No input knows the key, so none may be let in. The terms are checked anyway, as if it had been. */
static void take_handshake(fuzz_input bytes)
{
    handshake self;
    msg_options options = options_default;
    hello own = hello_from_options(&options);
    options.key[0] = 1;
    handshake_start(&self, fuzz_byte(&bytes) & 1, TW_TCP, &own, &options);
    for (void *buffer; bytes.size;) {
        self.output_size = 0;
        size_t size = MIN(handshake_input(&self, &buffer), MIN(bytes.size, 50));
        fuzz_fill(&bytes, buffer, size);
        if (!SUCCEEDS(handshake_read(&self, size), ""))
            return;
        REQUIRE(size && self.state != HANDSHAKE_AGREED && self.state != HANDSHAKE_JUDGING);
        if (self.state != HANDSHAKE_PROOF)
            continue;
        link_terms terms = handshake_terms(&self);
        REQUIRE(terms.max_msg <= own.max_msg && terms.ring_size <= 1 << 20 && terms.heartbeat_ns >= 0);
        REQUIRE(terms_window(&terms) >= terms_batch(&terms) + frame_size(terms.max_msg) && terms.resume_ns >= 0);
    }
}

static fuzz_input sealed_bytes;

static ssize_t read_sealed_bytes(conn *self, void *buffer, size_t size)
{
    (void)self;
    size = MIN(size, MIN(sealed_bytes.size, 50));
    fuzz_fill(&sealed_bytes, buffer, size);
    return (ssize_t)size;
}

static void take_sealed(fuzz_input bytes)
{
    static const conn_ops ops = {.read = read_sealed_bytes};
    conn connection = {.ops = &ops};
    char opened[64];
    sealed_bytes = bytes;
    REQUIRE_OK(seal_start(&connection, &(seal_keys){.receiving = {1}}));
    REQUIRE(seal_read(&connection, opened, sizeof opened) <= 0);
    seal_free(connection.seal);
}

static void read_stream(session *link, fuzz_input bytes)
{
    for (void *buffer; bytes.size && !link->ending && link->state != SESSION_DETACHED;) {
        size_t size = MIN(session_input(link, &buffer), bytes.size);
        REQUIRE(size > 0);
        fuzz_fill(&bytes, buffer, size);
        SUCCEEDS((session_read(link, size), link->ending), "peer");
    }
}

static void take_messages(session *link)
{
    for (tw_msg message; session_has_message(link); session_release(link)) {
        session_take(link, &message);
        REQUIRE(message.len <= MAX_MSG);
        fuzz_touch(message.data, message.len);
    }
}

static void write_stream(session *link)
{
    const void *data;
    for (size_t size; link->state != SESSION_DETACHED && (size = session_output(link, &data)) > 0;) {
        REQUIRE(size <= link->terms.ring_size);
        session_wrote(link, size);
    }
    REQUIRE(link->taken <= link->received && link->received <= link->filled);
    REQUIRE(link->acked <= link->head && link->sent <= link->burst_end && link->burst_end <= link->head);
}

static void reconnect(world *self, fuzz_input bytes)
{
    control_frame frame;
    if (self->link.ending)
        return;
    if (bytes.size) {
        fuzz_fill(&bytes, &frame, sizeof frame);
        session_accept_attach(&self->link, &frame, self->now_ns);
    } else {
        session_lost(&self->link, -ECONNRESET, self->now_ns);
        session_attach(&self->link, self->now_ns);
    }
}

static int transmit(void *context, const void *datagram, size_t size)
{
    world *self = context;
    uint32_t messages;
    REQUIRE(size <= DATAGRAM_BYTES);
    if (((const feed_header *)datagram)->kind != FEED_REPORT)
        REQUIRE(feed_wire_accepts(&self->publisher.config.wire, datagram, size, &messages));
    if (!self->is_losing && self->wire_count < WIRE_MAX) {
        memcpy(self->wire[self->wire_count], datagram, size);
        self->wire_sizes[self->wire_count++] = size;
    }
    return 0;
}

/* Anyone can send a report, even to a feed with a key. Whatever it says, no number is repeated or silently skipped. */
static void read_feed(world *self)
{
    for (int result = 0; result != -EAGAIN;) {
        tw_msg message;
        bool promised = subscriber_has_news(&self->subscriber);
        result = subscriber_next(&self->subscriber, &message);
        REQUIRE(promised || result == -EAGAIN);
        self->has_gap |= result == -EOVERFLOW;
        REQUIRE(result != -ESTALE || self->has_impostor);
        if (result != 0)
            continue;
        fuzz_touch(message.data, message.len);
        REQUIRE(message.len < DATAGRAM_BYTES);
        REQUIRE(self->has_impostor ||
                (self->has_gap ? message.seq > self->last_seq : message.seq == self->last_seq + 1));
        self->last_seq = message.seq;
        self->has_gap = false;
    }
}

static void hear(world *self, const void *datagram, size_t size)
{
    publisher_input(&self->publisher, datagram, size, self->now_ns);
    void *buffer = subscriber_buffer(&self->subscriber);
    if (buffer && size <= DATAGRAM_BYTES) {
        memcpy(buffer, datagram, size);
        subscriber_input(&self->subscriber, size, self->now_ns);
    }
}

static void run_feed(world *self)
{
    self->is_losing = false;
    if (self->now_ns >= publisher_deadline(&self->publisher))
        publisher_tick(&self->publisher, self->now_ns);
    if (self->now_ns >= subscriber_deadline(&self->subscriber))
        subscriber_tick(&self->subscriber, self->now_ns);
    for (size_t i = 0; i < self->wire_count; i++)
        hear(self, self->wire[i], self->wire_sizes[i]);
    self->wire_count = 0;
}

static void take_step(world *self, const fuzz_step *step)
{
    static const struct {
        frame_header header;
        char payload[MAX_MSG];
    } longest = {.header = {MAX_MSG, FRAME_DATA}};
    fuzz_input bytes = {step->data, step->size};
    session *link = &self->link;
    void *room;
    switch ((step_kind)(step->kind % STEP_KINDS)) {
    case STEP_URL:
        return take_url(step);
    case STEP_HANDSHAKE:
        return take_handshake(bytes);
    case STEP_STREAM:
        return read_stream(link, bytes);
    case STEP_FILL:
        for (size_t i = 0; i < MIN(step->size, 40); i++)
            read_stream(link, (fuzz_input){(const uint8_t *)&longest, sizeof longest});
        return;
    case STEP_SEND:
        if (session_has_room(link, step->size))
            session_commit(link, memcpy(session_payload(link), step->data, step->size), step->size);
        return;
    case STEP_TAKE:
        take_messages(link);
        return read_feed(self);
    case STEP_RECONNECT:
        return reconnect(self, bytes);
    case STEP_DATAGRAM:
        self->has_impostor |= step->size >= sizeof(feed_header) && ((feed_header *)step->data)->kind != FEED_REPORT;
        return hear(self, step->data, step->size);
    case STEP_PUBLISH:
        self->is_losing = step->size & 1;
        if (step->size > publisher_max_msg(&self->publisher) || self->publisher.ending ||
            !(room = publisher_claim(&self->publisher, step->size, self->now_ns)))
            return;
        memcpy(room, step->data, step->size);
        publisher_commit(&self->publisher, step->size);
        return publisher_flush(&self->publisher, self->now_ns);
    case STEP_WAIT:
        self->now_ns += (int64_t)(step->size * step->size) * NS_PER_MS;
        if (self->now_ns >= session_deadline_ns(link) && !SUCCEEDS(session_tick(link, self->now_ns), "peer"))
            session_lost(link, -ETIMEDOUT, self->now_ns);
        return;
    case STEP_SEALED:
        take_sealed((fuzz_input){step->data, step->size});
        return;
    default:
        session_finish(link, FRAME_END);
        publisher_finish(&self->publisher, self->now_ns);
    }
}

static char *map_ring(void)
{
    char *ring;
    int fd = mirror_create(RING_MIN);
    REQUIRE_OK(mirror_map(fd, 0, RING_MIN, PROT_READ | PROT_WRITE, 0, &ring));
    close(fd);
    return ring;
}

void fuzz_one(fuzz_input input)
{
    static world self;
    static char *tx, *rx;
    if (!tx)
        tx = map_ring(), rx = map_ring();
    memset(&self, 0, sizeof self);
    self.now_ns = NS_PER_S;
    link_terms terms = {MAX_MSG, RING_MIN, 5 * NS_PER_S, NS_PER_S, NS_PER_S / 8, false};
    feed_wire wire = {.transmit = transmit, .context = &self, .channel = CHANNEL};
    session_start(&self.link, &terms, tx, rx, self.now_ns);
    REQUIRE_OK(publisher_init(&self.publisher, &(publisher_config){wire, 5, 8, 4096, 0}));
    self.publisher.max_datagram = DATAGRAM_BYTES;
    REQUIRE_OK(subscriber_init(&self.subscriber, &(subscriber_config){wire, 9, 16, DATAGRAM_BYTES, NS_PER_S / 10},
                               self.now_ns));
    for (fuzz_step step = {0}; fuzz_next_step(&input, &step);) {
        take_step(&self, &step);
        write_stream(&self.link);
        run_feed(&self);
    }
    take_messages(&self.link);
    read_feed(&self);
    publisher_release(&self.publisher);
    subscriber_release(&self.subscriber);
}

static void seed_text(step_kind kind, const char *text)
{
    fuzz_seed_step(kind, text, strlen(text));
}

static void seed_control(step_kind kind, uint32_t type, uint64_t generation, uint64_t position)
{
    control_frame frame = {{sizeof frame - sizeof frame.header, type}, generation, position, position};
    fuzz_seed_step(kind, &frame, sizeof frame);
}

static void seed_datagram(feed_kind kind, uint64_t life, uint64_t packet)
{
    struct {
        feed_header header;
        feed_range body; /* as data: a message of one byte */
    } datagram = {{FEED_MAGIC, kind, 0, CHANNEL, .session = life, .packet = packet, .seq = packet}, {1, 2}};
    fuzz_seed_step(STEP_DATAGRAM, &datagram, kind == FEED_HEARTBEAT ? sizeof(feed_header) : sizeof datagram);
}

void fuzz_write_seeds(void)
{
    fuzz_seed("urls");
    seed_text(STEP_URL, "tcp://127.0.0.1:9000?resume=1.5s&max_msg=64K&alt=rdma://[::1]:9001&tos=0x6a&key_file=key");
    seed_text(STEP_URL, "udp://239.1.1.1:7?from=127.0.0.1&rate=10M&repair_timeout=forever&class=market");
    seed_text(STEP_URL, "shm://ticks?wait=spin");

    fuzz_seed("handshake");
    for (uint8_t listens = 0; listens < 2; listens++) {
        uint8_t bytes[1 + sizeof(hello) + sizeof(proof)] = {listens, [1 + sizeof(hello)] = VERDICT_NEW};
        hello peer = hello_from_options(&options_default);
        memcpy(bytes + 1, &peer, sizeof peer);
        fuzz_seed_step(STEP_HANDSHAKE, bytes, sizeof bytes);
    }

    fuzz_seed("sealed");
    fuzz_seed_step(STEP_SEALED, (frame_header[4]){{24, FRAME_SEALED}}, 4 * sizeof(frame_header));
    fuzz_seed_step(STEP_SEALED, (frame_header[4]){{17, FRAME_DATA}}, 4 * sizeof(frame_header));

    fuzz_seed("session");
    seed_text(STEP_SEND, "message");
    fuzz_seed_step(STEP_STREAM, (frame_header[]){{5, FRAME_DATA}, {0}}, 2 * sizeof(frame_header));
    seed_text(STEP_FILL, "twenty long messages");
    seed_text(STEP_TAKE, "");
    seed_text(STEP_FILL, "twenty long messages");
    seed_text(STEP_RECONNECT, "");
    seed_control(STEP_STREAM, FRAME_ATTACH, 2, 0);
    seed_control(STEP_RECONNECT, FRAME_ATTACH, 3, 0);
    seed_control(STEP_STREAM, FRAME_ACK, 3, 16);
    seed_text(STEP_WAIT, "a third of a second");
    seed_control(STEP_STREAM, FRAME_END, 3, 16);
    seed_text(STEP_FINISH, "");
    seed_control(STEP_STREAM, FRAME_CLOSE, 3, 16);

    fuzz_seed("feed");
    seed_text(STEP_PUBLISH, "even");
    seed_text(STEP_PUBLISH, "odd");
    seed_text(STEP_PUBLISH, "even");
    seed_text(STEP_WAIT, "long");
    seed_text(STEP_WAIT, "long");
    seed_datagram(FEED_REPORT, 5, 1);
    seed_datagram(FEED_HEARTBEAT, 5, 40);
    seed_datagram(FEED_REPAIR, 5, 6);
    seed_text(STEP_WAIT, "a third of a second");
    seed_text(STEP_TAKE, "");
    seed_datagram(FEED_DATA, 6, 1);
    seed_text(STEP_FINISH, "");
}
