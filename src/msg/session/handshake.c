#include "msg/session/handshake.h"

#include <sodium.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "msg/named.h"

enum { BUFFER_MAX = 1 << 30, HEARTBEATS_PER_TIMEOUT = 8 };

#define HEARTBEAT_MIN_NS (100 * NS_PER_US)
#define RESUME_WITH_ALT_NS (5 * NS_PER_S)

enum { KEY_FOR_PROOFS, KEY_FROM_CONNECTOR, KEY_FROM_LISTENER };

static uint16_t features_of(const msg_options *options)
{
    return (uint16_t)((options->keyed ? FEATURE_KEY : 0) | (options->wait == WAIT_SPIN ? FEATURE_SPIN : 0) |
                      (options_are_named(options) ? FEATURE_NAME : 0) |
                      (options->encrypt == ENCRYPT_NO ? FEATURE_CLEAR : 0) |
                      (crypto_aead_aes256gcm_is_available() ? FEATURE_AES : 0));
}

hello hello_from_options(const msg_options *options)
{
    hello own = {
        .magic = HANDSHAKE_MAGIC,
        .version_min = PROTOCOL_VERSION,
        .version_max = PROTOCOL_VERSION,
        .features = features_of(options),
        .max_msg = options->max_msg ? (uint32_t)options->max_msg : MAX_MSG_DEFAULT,
        .buffer = (uint32_t)options->buffer,
        .resume_ns = options->resume_ns < 0 && options->alt.transport ? RESUME_WITH_ALT_NS : options->resume_ns,
        .peer_timeout_ns = options->peer_timeout_ns,
    };
    memcpy(own.name, options->name, sizeof own.name);
    return own;
}

void link_hash_secret(const char *secret, uint8_t key[KEY_SIZE])
{
    crypto_generichash(key, KEY_SIZE, (const uint8_t *)secret, strlen(secret), NULL, 0);
}

static void say(handshake *self, const void *message, size_t size)
{
    self->output = message;
    self->output_size = size;
}

void handshake_start(handshake *self, bool listening, int transport, const hello *own, const msg_options *options)
{
    *self = (handshake){.listening = listening,
                        .exchanges = transport != TW_SHM && (own->features & (FEATURE_KEY | FEATURE_NAME)),
                        .options = options,
                        .own = *own};
    if (!listening)
        say(self, &self->own, sizeof self->own);
}

static const hello *hello_of(const handshake *self, bool listener)
{
    return self->listening == listener ? &self->own : &self->peer;
}

/* An unknown name gets a key that nobody has, so it costs the same work and gets the same answer as a wrong secret. */
static void choose_key(handshake *self)
{
    const msg_options *options = self->options;
    uint8_t *name_key = self->name_key;
    memcpy(name_key, options->name_key, KEY_SIZE);
    if (options->keyring) {
        const char *secret = options->keyring->secret_of(options->keyring, self->peer.name);
        link_hash_secret(secret ? secret : "", name_key);
        uint8_t unknown[KEY_SIZE];
        randombytes_buf(secret ? unknown : name_key, KEY_SIZE);
    }
    crypto_generichash(self->secret, KEY_SIZE, name_key, KEY_SIZE, options->key, KEY_SIZE);
}

static void make_share(handshake *self)
{
    struct {
        hello connector;
        uint8_t listener_nonce[NONCE_SIZE];
    } context = {.connector = *hello_of(self, false)};
    memcpy(context.listener_nonce, hello_of(self, true)->nonce, NONCE_SIZE);
    exchange_begin(&self->exchange, self->secret, &context, sizeof context,
                   self->listening ? self->own.share : self->own_proof.share);
}

void handshake_compute(handshake *self)
{
    if (self->state == HANDSHAKE_HELLO)
        make_share(self);
    if (!self->listening || self->state == HANDSHAKE_PROOF)
        self->is_proper =
            exchange_finish(&self->exchange, self->listening ? self->peer_proof.share : self->peer.share, self->agreed);
}

/* False if the peer's share is not a proper one. */
static bool make_secret(handshake *self)
{
    struct {
        hello connector, listener;
        uint8_t share[SHARE_SIZE], agreed[SHARE_SIZE], key[KEY_SIZE];
    } said = {.connector = *hello_of(self, false), .listener = *hello_of(self, true)};
    memcpy(said.share, self->listening ? self->peer_proof.share : self->own_proof.share, SHARE_SIZE);
    memcpy(said.key, self->secret, KEY_SIZE);
    memcpy(said.agreed, self->agreed, SHARE_SIZE);
    crypto_generichash(self->secret, KEY_SIZE, (const uint8_t *)&said, sizeof said, said.key, KEY_SIZE);
    sodium_memzero(&said, sizeof said);
    sodium_memzero(self->agreed, sizeof self->agreed);
    return !self->exchanges || self->is_proper;
}

static void derive(const handshake *self, uint64_t purpose, uint8_t key[KEY_SIZE])
{
    crypto_kdf_derive_from_key(key, KEY_SIZE, purpose, "tw-links", self->secret);
}

/* The verdict is 0 only from the connector, so neither end's proof can be sent back to it. */
static void sign(const handshake *self, const proof *claim, uint8_t mac[PROOF_SIZE])
{
    uint8_t key[KEY_SIZE];
    derive(self, KEY_FOR_PROOFS, key);
    crypto_generichash(mac, PROOF_SIZE, (const uint8_t *)claim, offsetof(proof, mac), key, sizeof key);
    sodium_memzero(key, sizeof key);
}

static bool peer_is_proved(const handshake *self)
{
    uint8_t expected[PROOF_SIZE];
    sign(self, &self->peer_proof, expected);
    return crypto_verify_32(expected, self->peer_proof.mac) == 0;
}

static bool shares_a_version(const hello *peer)
{
    return peer->version_min <= PROTOCOL_VERSION && peer->version_max >= PROTOCOL_VERSION;
}

static int check_hello(const handshake *self)
{
    const hello *peer = &self->peer;
    unsigned differing = peer->features ^ self->own.features;
    if (!shares_a_version(peer))
        return error_set(-EPROTO,
                         "the peer speaks protocol versions %u to %u, and this end %d: run one release of Tickwire at "
                         "both",
                         peer->version_min, peer->version_max, PROTOCOL_VERSION);
    if (peer->max_msg == 0 || peer->max_msg > MAX_MSG_LIMIT || peer->buffer > BUFFER_MAX || peer->path >= PATH_COUNT ||
        peer->resume_ns < -1 || peer->peer_timeout_ns < 0 || peer->name[LINK_NAME_SIZE - 1])
        return error_set(-EPROTO, "the peer's limits are out of range");
    if (differing & FEATURE_NAME)
        return error_set(-EPROTO, peer->features & FEATURE_NAME ? "the peer takes only logins to an account"
                                                                : "the peer takes no logins");
    if (differing & FEATURE_KEY)
        return error_set(-EACCES, "only %s has a key_file=", peer->features & FEATURE_KEY ? "the peer" : "this end");
    return 0;
}

/* A listener answers even a hello that it refuses, so that the connector can say what is wrong. */
static int answer_hello(handshake *self, int result)
{
    self->state = result < 0 ? HANDSHAKE_REFUSED : HANDSHAKE_PROOF;
    if (self->listening) {
        say(self, &self->own, sizeof self->own);
        return 0;
    }
    TRY(result);
    if (!make_secret(self))
        return error_set(-EPROTO, "the peer's share of the key exchange is not a proper one");
    sign(self, &self->own_proof, self->own_proof.mac);
    say(self, &self->own_proof, sizeof self->own_proof);
    return 0;
}

static int wrong_key(const handshake *self)
{
    if (!(self->own.features & FEATURE_NAME))
        return error_set(-EACCES, "the peer's key_file= holds a different key");
    return error_set(-EACCES, "the login of %s was refused: wrong account or secret%s", self->own.name,
                     self->own.features & FEATURE_KEY ? ", or another key_file=" : "");
}

static int take_verdict(handshake *self)
{
    uint64_t decision = self->peer_proof.verdict;
    if (decision < VERDICT_NEW || decision > VERDICT_WRONG_KEY || (decision == VERDICT_NEW && self->own.resuming))
        return error_set(-EPROTO, "the peer's answer to the handshake makes no sense");
    if (decision == VERDICT_WRONG_KEY || !peer_is_proved(self))
        return wrong_key(self);
    if (decision == VERDICT_UNKNOWN)
        return error_set(-ESRCH, "the peer has restarted, or has given the session up");
    self->verdict = (verdict)decision;
    self->state = HANDSHAKE_AGREED;
    return 0;
}

static void take_proof(handshake *self)
{
    if (make_secret(self) && self->peer_proof.verdict == 0 && peer_is_proved(self)) {
        self->state = HANDSHAKE_JUDGING;
        return;
    }
    handshake_judge(self, VERDICT_WRONG_KEY);
    if (self->options->keyring)
        self->options->keyring->refused(self->options->keyring, self->peer.name, self->peer_address);
}

void handshake_judge(handshake *self, verdict decision)
{
    self->own_proof.verdict = self->verdict = decision;
    if (decision != VERDICT_WRONG_KEY)
        sign(self, &self->own_proof, self->own_proof.mac);
    self->state = decision == VERDICT_NEW || decision == VERDICT_KNOWN ? HANDSHAKE_AGREED : HANDSHAKE_REFUSED;
    say(self, &self->own_proof, sizeof self->own_proof);
}

bool handshake_take_keys(handshake *self, seal_keys *out)
{
    unsigned shared = self->own.features & self->peer.features;
    derive(self, self->listening ? KEY_FROM_LISTENER : KEY_FROM_CONNECTOR, out->sending);
    derive(self, self->listening ? KEY_FROM_CONNECTOR : KEY_FROM_LISTENER, out->receiving);
    out->aes = shared & FEATURE_AES;
    sodium_memzero(self->secret, sizeof self->secret);
    return self->exchanges && !(shared & FEATURE_CLEAR);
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
    bool foreign = is_hello && self->received >= HELLO_SIZE_MIN && !shares_a_version(&self->peer);
    if (!foreign && self->received < (is_hello ? sizeof self->peer : sizeof self->peer_proof))
        return 0;
    self->received = 0;
    if (!is_hello && !self->listening)
        return take_verdict(self);
    int result = is_hello ? check_hello(self) : 0;
    if (result < 0)
        return answer_hello(self, result);
    if (is_hello)
        choose_key(self);
    if (self->exchanges && self->defers)
        return 1;
    if (self->exchanges)
        handshake_compute(self);
    return handshake_go_on(self);
}

int handshake_go_on(handshake *self)
{
    if (self->state == HANDSHAKE_HELLO)
        return answer_hello(self, 0);
    take_proof(self);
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
