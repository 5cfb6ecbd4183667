/* The fake provider's objects. One lock guards them all. */
#pragma once

#include <rdma/rdma_cma.h>

#include "base/list.h"
#include "fake.h"

#define REQUIRE(condition, rule) ((condition) ? (void)0 : fake_breach(rule))
/* Holds the lock until the end of the block. */
#define LOCKED __attribute__((cleanup(fake_unlock), unused)) int locked = fake_lock()
/* Starts a call that a sweep may fail: it then returns `result`. */
#define FALLIBLE(result)                                                                                               \
    LOCKED;                                                                                                            \
    if (fake_call_fails())                                                                                             \
    return errno = ENOMEM, (result)
/* The same two for a control call. */
#define SLOW_LOCKED                                                                                                    \
    fake_wait_for_firmware();                                                                                          \
    LOCKED
#define CONTROL(result)                                                                                                \
    fake_wait_for_firmware();                                                                                          \
    FALLIBLE(result)

enum { PAYLOAD_MAX = 4096, INLINE_MAX = 1024, GRH_SIZE = 40, FAKE_QKEY = 0x01234567, MULTICAST_QP = 0xffffff };

typedef struct {
    struct ibv_comp_channel base;
    list_node fired;
} fake_channel;

/* A domain's handle counts its users. */
typedef struct {
    struct ibv_pd base;
    struct ibv_pd *protection; /* itself, unless it is a parent domain */
} fake_pd;

typedef struct {
    struct ibv_wc completion;
    struct fake_qp *sender; /* whose places polling frees; NULL for a receive, or once the pair has gone */
    uint32_t sends_retired;
} fake_entry;

typedef struct {
    union {
        struct ibv_cq base;
        struct ibv_cq_ex extended;
    };
    struct ibv_wc current;
    uint32_t entry_size;
    bool lockless, polling;
    fake_entry *entries;
    uint64_t written, polled;
    int pairs, unacknowledged;
    bool armed, broken;
    list_node fired;
} fake_cq;

typedef struct {
    struct ibv_send_wr request;
    struct ibv_sge buffer;
    uint64_t digest; /* of the bytes as they were posted */
    char inline_bytes[INLINE_MAX];
} fake_send;

typedef struct {
    uint64_t id;
    struct ibv_sge buffer;
} fake_receive;

typedef struct fake_qp {
    union {
        struct ibv_qp base;
        struct ibv_qp_ex extended;
    };
    struct ibv_send_wr building;
    struct ibv_sge building_buffer;
    bool is_extended;
    struct ibv_qp_cap limits;
    fake_send *sends;
    fake_receive *receives;
    uint32_t sends_posted, sends_transmitted, sends_done, sends_retired, receives_posted, receives_done;
    bool may_send, failed;
} fake_qp;

typedef struct {
    struct rdma_cm_id base;
    list_node node;
    int socket, unacknowledged;
    struct rdma_cm_id *listener; /* until the request has arrived */
    bool listening, resolved, established, ended, deaf;
    uint32_t arrivals, arrivals_acknowledged;
    uint32_t group; /* the IP that it has joined, or 0 */
    int group_rate;
    bool member;
} fake_id;

typedef enum { REQUEST, REPLY, REJECT, READY, SEND, SEND_IMMEDIATE, WRITE, WRITE_IMMEDIATE, ACK, NAK } packet_kind;

typedef struct {
    uint32_t kind, word;   /* an immediate word, or the count of arrivals */
    uint64_t address, key; /* of a WRITE */
    char payload[PAYLOAD_MAX];
} fake_packet;

typedef struct {
    struct ibv_ah base;
    struct ibv_ah_attr path;
} fake_ah;

typedef struct {
    fake_limits limits;
    fake_counts counts;
    struct verbs_context device;
    enum ibv_event_type fault;
    int rate;
    list_node ids, regions;
    long fabric;
    bool held, cut, removed, routes_stalled, tearing;
    struct {
        char *to, bytes[PAYLOAD_MAX];
        size_t size;
    } unplaced; /* the rest of a torn WRITE */
} fake_world;

extern fake_world world;

/* world.c */
int fake_lock(void);
void fake_unlock(const int *locked);
_Noreturn void fake_breach(const char *rule);
void fake_wait_for_firmware(void);
void *fake_allocate(size_t size);
/* As fake_allocate and free, for what a test counts. */
void *fake_object_new(size_t size);
void fake_object_free(void *object);
/* Descriptors that count: each raise allows one take, which otherwise fails with EAGAIN. */
int signal_open(void);
void signal_raise(int fd);
bool signal_take(int fd);

/* verbs.c */
extern const struct ibv_context_ops fake_ops;
void qp_fail(fake_qp *qp);
/* Completes the oldest send. */
void qp_finish_send(fake_qp *qp, enum ibv_wc_status status);
/* Fills the oldest receive from `offset` on. Gives false if none is posted. */
bool qp_deliver(fake_qp *qp, const void *data, uint32_t size, uint32_t offset, const uint32_t *immediate);
/* Places an RDMA WRITE. Gives false if the key does not open that memory to this pair. */
bool qp_place(fake_qp *qp, uint64_t address, uint64_t key, const char *data, size_t size);
void qp_place_the_rest(void);

/* extended.c */
void extended_install(struct verbs_context *device);

/* card.c */
void card_watch(fake_id *id, int socket);
void card_kick(void);
void card_forget(void);
bool card_transmit(const fake_id *id, packet_kind kind, uint32_t word, const void *payload, size_t size);

/* cm.c */
fake_id *id_new(struct rdma_event_channel *channel, void *context, enum rdma_port_space space);
struct rdma_cm_event *id_report(fake_id *id, enum rdma_cm_event_type type, int status);
void id_on_packet(fake_id *id, const fake_packet *packet, size_t size);
void id_on_hang_up(fake_id *id);
