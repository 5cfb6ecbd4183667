#include "msg/session/handshake.h"

#include <sodium.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"

enum { BUFFER_MAX = 1 << 30, HEARTBEATS_PER_TIMEOUT = 8 };

#define HEARTBEAT_MIN_NS (100 * NS_PER_US)
#define RESUME_WITH_ALT_NS (5 * NS_PER_S)

hello hello_from_options(const msg_options *options)
{
    return (hello){
        .magic = HANDSHAKE_MAGIC,
        .version_min = PROTOCOL_VERSION,
        .version_max = PROTOCOL_VERSION,
        .features = (uint16_t)((options->keyed ? FEATURE_KEY : 0) | (options->wait == WAIT_SPIN ? FEATURE_SPIN : 0)),
        .max_msg = options->max_msg ? (uint32_t)options->max_msg : MAX_MSG_DEFAULT,
        .buffer = (uint32_t)options->buffer,
        .resume_ns = options->resume_ns < 0 && options->alt.transport ? RESUME_WITH_ALT_NS : options->resume_ns,
        .peer_timeout_ns = options->peer_timeout_ns,
    };
}

static void say(handshake *self, const void *message, size_t size)
{
    self->output = message;
    self->output_size = size;
}

void handshake_start(handshake *self, bool listening, const hello *own, const uint8_t key[KEY_SIZE])
{
    *self = (handshake){.listening = listening, .own = *own};
    memcpy(self->key, key, KEY_SIZE);
    if (!listening)
        say(self, &self->own, sizeof self->own);
}

/* The verdict is covered too. It is 0 only from the connector, so neither end's proof can be sent back to it. */
static proof prove(const handshake *self, uint64_t decision)
{
    struct {
        hello connector, listener;
        uint64_t verdict;
    } transcript = {self->listening ? self->peer : self->own, self->listening ? self->own : self->peer, decision};
    proof result = {.verdict = decision};
    crypto_generichash(result.mac, PROOF_SIZE, (const uint8_t *)&transcript, sizeof transcript, self->key, KEY_SIZE);
    return result;
}

static bool peer_is_proved(const handshake *self, uint64_t decision)
{
    proof expected = prove(self, decision);
    return sodium_memcmp(&expected, &self->peer_proof, sizeof expected) == 0;
}

static int check_hello(const handshake *self)
{
    const hello *peer = &self->peer;
    if (peer->version_min > PROTOCOL_VERSION || peer->version_max < PROTOCOL_VERSION)
        return error_set(-EPROTO, "the peer speaks protocol versions %u to %u, and this end %d", peer->version_min,
                         peer->version_max, PROTOCOL_VERSION);
    if (peer->max_msg == 0 || peer->max_msg > MAX_MSG_LIMIT || peer->buffer > BUFFER_MAX || peer->path >= PATH_COUNT ||
        peer->resume_ns < -1 || peer->peer_timeout_ns < 0)
        return error_set(-EPROTO, "the peer's limits are out of range");
    if ((peer->features ^ self->own.features) & FEATURE_KEY)
        return error_set(-EACCES, "only %s has a key_file=", peer->features & FEATURE_KEY ? "the peer" : "this end");
    return 0;
}

/* A listener answers even a hello that it refuses, so that the connector can say what is wrong. */
static int take_hello(handshake *self)
{
    int result = check_hello(self);
    self->state = result < 0 ? HANDSHAKE_REFUSED : HANDSHAKE_PROOF;
    if (self->listening) {
        say(self, &self->own, sizeof self->own);
        return 0;
    }
    TRY(result);
    self->own_proof = prove(self, 0);
    say(self, &self->own_proof, sizeof self->own_proof);
    return 0;
}

static int take_verdict(handshake *self)
{
    uint64_t decision = self->peer_proof.verdict;
    if (decision < VERDICT_NEW || decision > VERDICT_WRONG_KEY || (decision == VERDICT_NEW && self->own.resuming))
        return error_set(-EPROTO, "the peer's answer to the handshake makes no sense");
    if (decision == VERDICT_WRONG_KEY || !peer_is_proved(self, decision))
        return error_set(-EACCES, "the peer's key_file= holds a different key");
    if (decision == VERDICT_UNKNOWN)
        return error_set(-ESRCH, "the peer has restarted, or has given the session up");
    self->verdict = (verdict)decision;
    self->state = HANDSHAKE_AGREED;
    return 0;
}

void handshake_judge(handshake *self, verdict decision)
{
    self->verdict = decision;
    self->own_proof = decision == VERDICT_WRONG_KEY ? (proof){.verdict = decision} : prove(self, decision);
    self->state = decision == VERDICT_NEW || decision == VERDICT_KNOWN ? HANDSHAKE_AGREED : HANDSHAKE_REFUSED;
    say(self, &self->own_proof, sizeof self->own_proof);
}

size_t handshake_input(handshake *self, void **buffer)
{
    bool is_hello = self->state == HANDSHAKE_HELLO;
    *buffer = (is_hello ? (char *)&self->peer : (char *)&self->peer_proof) + self->received;
    if (self->output_size || self->state == HANDSHAKE_JUDGING || self->state == HANDSHAKE_AGREED)
        return 0;
    return (is_hello ? sizeof self->peer : sizeof self->peer_proof) - self->received;
}

int handshake_read(handshake *self, size_t size)
{
    self->received += size;
    if (self->state == HANDSHAKE_REFUSED)
        return error_set(-EPROTO, "the peer went on after it was refused");
    bool is_hello = self->state == HANDSHAKE_HELLO;
    if (is_hello && memcmp(&self->peer, &self->own, MIN(self->received, sizeof self->own.magic)) != 0)
        return error_set(-EPROTO, "the peer does not speak Tickwire's protocol");
    if (self->received < (is_hello ? sizeof self->peer : sizeof self->peer_proof))
        return 0;
    self->received = 0;
    if (is_hello)
        return take_hello(self);
    if (!self->listening)
        return take_verdict(self);
    if (peer_is_proved(self, 0))
        self->state = HANDSHAKE_JUDGING;
    else
        handshake_judge(self, VERDICT_WRONG_KEY);
    return 0;
}

/* The smaller of two settings, where `unset` leaves it to the other. */
static int64_t agree(int64_t own, int64_t peer, int64_t unset)
{
    return own == unset ? peer : peer == unset ? own : MIN(own, peer);
}

link_terms handshake_terms(const handshake *self)
{
    const hello *own = &self->own, *peer = &self->peer;
    int64_t timeout_ns = agree(own->peer_timeout_ns, peer->peer_timeout_ns, 0);
    link_terms terms = {
        .max_msg = MIN(own->max_msg, peer->max_msg),
        .ring_size = RING_MIN,
        .resume_ns = MAX(agree(own->resume_ns, peer->resume_ns, -1), 0),
        .peer_timeout_ns = own->peer_timeout_ns,
        .heartbeat_ns = timeout_ns ? MAX(timeout_ns / HEARTBEATS_PER_TIMEOUT, HEARTBEAT_MIN_NS) : 0,
        .peer_spins = peer->features & FEATURE_SPIN,
    };
    /* The largest message must fit while the reader holds another, and has a batch yet to return. */
    while (terms.ring_size < MIN(own->buffer, peer->buffer) ||
           terms.ring_size - terms_batch(&terms) < 2 * (terms.max_msg + RING_SLACK))
        terms.ring_size *= 2;
    return terms;
}
