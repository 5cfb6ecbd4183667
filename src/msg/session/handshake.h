/*
 * The start of every connection, as a state machine with no clock and no input or output of its own.
 *
 *     connector: hello                     listener: hello, with its share
 *     connector: its share, and proof      listener: verdict, with its own proof
 *
 * Where there is a key or a name, and the transport is not shm, the shares are a key exchange (exchange.h). The
 * connection's secret is a keyed BLAKE2b of its result and of all that was said, so a changed option fails the proofs.
 * Those and the keys that encrypt come from that secret. With no key_file= the key is all zero.
 */
#pragma once

#include "msg/session/exchange.h"
#include "msg/session/seal.h"

#define HANDSHAKE_MAGIC UINT64_C(0x455249574b434954) /* "TICKWIRE" */

enum { PROTOCOL_VERSION = 2, SESSION_ID_SIZE = 16, NONCE_SIZE = 16, PROOF_SIZE = 32, PATH_COUNT = 2 };

/* Unknown bits are ignored. */
enum { FEATURE_KEY = 1, FEATURE_SPIN = 2, FEATURE_NAME = 4, FEATURE_CLEAR = 8, FEATURE_AES = 16 };

/* Every release's hello starts with the magic and the versions, and is at least this long. */
enum { HELLO_SIZE_MIN = 72 };

typedef struct {
    uint64_t magic;
    uint16_t version_min, version_max;
    uint16_t features;
    uint8_t resuming; /* the connector has been up, so it must not be given a new session */
    uint8_t path;     /* 1 on a connection to alt= */
    uint8_t session_id[SESSION_ID_SIZE];
    uint8_t nonce[NONCE_SIZE];
    uint32_t max_msg, buffer;
    int64_t resume_ns, peer_timeout_ns;
    char name[LINK_NAME_SIZE]; /* the connector's */
    uint8_t share[SHARE_SIZE]; /* the listener's */
} hello;
ASSERT_SIZE(hello, 136);

typedef enum { VERDICT_NEW = 1, VERDICT_KNOWN, VERDICT_UNKNOWN, VERDICT_WRONG_KEY } verdict;

typedef struct {
    uint64_t verdict;          /* 0 from the connector */
    uint8_t share[SHARE_SIZE]; /* the connector's */
    uint8_t mac[PROOF_SIZE];
} proof;
ASSERT_SIZE(proof, 72);

/* What both ends work out alike from the two hellos. */
typedef struct {
    uint32_t max_msg, ring_size;
    int64_t resume_ns;
    int64_t peer_timeout_ns; /* this end's */
    int64_t heartbeat_ns;    /* 0 if neither end has a timeout */
    bool peer_spins;
} link_terms;

typedef enum {
    HANDSHAKE_HELLO,
    HANDSHAKE_PROOF,
    HANDSHAKE_JUDGING, /* the listener owes a call to handshake_judge */
    HANDSHAKE_REFUSED, /* the listener has said no, and waits for the hang-up */
    HANDSHAKE_AGREED,
} handshake_state;

typedef struct {
    handshake_state state;
    bool listening;
    bool exchanges; /* keys: there is something to prove, and a path to be overheard on */
    bool defers;    /* the caller runs handshake_compute */
    bool is_proper; /* the peer's share */
    verdict verdict;
    const msg_options *options;
    key_exchange exchange;
    uint8_t agreed[SHARE_SIZE];
    uint8_t secret[KEY_SIZE];   /* the key at first, and the connection's own once the shares are known */
    uint8_t name_key[KEY_SIZE]; /* that a named connector has to prove */
    char peer_address[LINK_PEER_SIZE];
    hello own, peer;
    proof own_proof, peer_proof;
    size_t received;    /* of the message that is awaited */
    const char *output; /* bytes to write, which the caller advances */
    size_t output_size;
} handshake;

/* A hello with these options. The caller adds the nonce, and a connector the fields that name its session. */
hello hello_from_options(const msg_options *options);

/* `options` must outlive it. */
void handshake_start(handshake *self, bool listening, int transport, const hello *own, const msg_options *options);
/* Where the next bytes go, and how many are wanted: never more than belong to the handshake. */
size_t handshake_input(handshake *self, void **buffer);
/*
 * Gives -EPROTO, -EACCES, or -ESRCH if the listener does not know the session. With `defers` it may give 1: then call
 * handshake_compute, and handshake_go_on for the result.
 */
int handshake_read(handshake *self, size_t size);
/* The key exchange's arithmetic. It follows no pointer, so any thread may do it on a copy. */
void handshake_compute(handshake *self);
int handshake_go_on(handshake *self);
void handshake_judge(handshake *self, verdict decision);
link_terms handshake_terms(const handshake *self);
/* Once it is agreed: gives whether the connection is to be encrypted, and with what. It forgets the secret. */
bool handshake_take_keys(handshake *self, seal_keys *out);

/* Ring space that no message may take, kept for control frames and markers. */
enum { RING_SLACK = 4096, RING_MIN = 64 << 10 };

/* A reader returns its position each time it has taken this much. */
static inline uint32_t terms_batch(const link_terms *terms)
{
    return terms->ring_size / 8;
}

/* How far a writer may be past that position. The rest protects the message that the reader still holds. */
static inline uint32_t terms_window(const link_terms *terms)
{
    return terms->ring_size - RING_SLACK - (uint32_t)align_up(terms->max_msg, CACHE_LINE);
}
