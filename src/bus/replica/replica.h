/*
 * One member's part in replication, as a pure state machine: it makes no system call and reads no clock. The outside
 * world is a replica_io, and answers through the replica_on_* calls, never from inside one of its own functions.
 */
#pragma once

#include "bus/bus.h"
#include "bus/log/journal.h"
#include "bus/log/machine.h"
#include "bus/replica/frames.h"
#include "bus/roster.h"

typedef enum {
    JOB_READ_LOG,    /* whole archived records after `mark`; -ENOENT if they are gone, -EBADMSG if none follows it */
    JOB_READ_PIECE,  /* the snapshot from `offset`; offset 0 picks the newest, and sets `mark` and `total` */
    JOB_WRITE_PIECE, /* after the last piece, the snapshot replaces the whole archive */
    JOB_SYNC,        /* put the journal's positions from `offset` to `total`, and its incarnation, on disk */
} job_kind;

/* Slow work. Until it is answered, the doer owns it. */
typedef struct {
    job_kind kind;
    int result;
    log_mark mark;
    uint64_t offset, total;
    uint8_t *data;
    size_t size; /* of the data; for a read, first the most that is wanted */
} disk_job;

/* The slots below BUS_MEMBERS_MAX read for that member. */
enum { JOB_SLOT_INSTALL = BUS_MEMBERS_MAX, JOB_SLOT_SYNC, JOB_SLOTS };

typedef struct {
    void *context;
    /* One frame from two parts, whole or not at all. */
    bool (*send)(void *context, unsigned peer, const void *head, size_t head_size, const void *body, size_t body_size);
    /* Reads the membership, after swapping `next` for `base` if `next` is not NULL. */
    void (*ask_store)(void *context, const view *base, const view *next);
    void (*start_job)(void *context, unsigned slot);
    /* A hint: much is waiting to be archived. */
    void (*hurry_archive)(void *context);
    /* Loads the snapshot that has just been written. */
    int (*load_snapshot)(void *context, machine *into, const log_mark *mark);
    uint64_t (*draw_id)(void *context); /* never 0, never repeated */
    int64_t (*wall_ns)(void *context);
} replica_io;

typedef struct {
    unsigned me, member_count, min_insync;
    uint32_t producers;
    bool sync_to_disk;
    int64_t timeout_ns;
    size_t frame_bytes;  /* of records or snapshot in one frame; at least the largest record */
    size_t chunk_bytes;  /* of one read from the archive; at least frame_bytes */
    size_t window_bytes; /* of uncommitted records; at most a quarter of the smallest member's journal */
    uint8_t *buffers;    /* chunk_bytes for each member */
    const roster *members;
    const _Atomic uint64_t *archived; /* the position up to which the ring may be reused */
} replica_config;

typedef enum { SUPPLY_NONE, SUPPLY_LOG, SUPPLY_SNAPSHOT, SUPPLY_REFUSED } supply_state;

/* The primary's record of what it sends to one member, for one connection and epoch. */
typedef struct {
    supply_state state;
    bool awaited;    /* a joiner that commits already wait for */
    bool wants_read; /* SUPPLY_SNAPSHOT: the last piece has been taken */
    bool has_sent;   /* some record, so the member knows the time of the one before `sent` */
    bool reading;    /* the job in this member's slot is for this supply */
    log_mark sent;
    uint64_t incarnation, acked, room, commit_sent, snapshot_offset;
    size_t chunk_at, chunk_size; /* read from disk, and not yet sent */
} replica_supply;

typedef struct {
    replica_supply supply;
    int64_t heard_ns;    /* any frame */
    int64_t progress_ns; /* it acknowledged more, or had nothing to acknowledge */
    uint64_t sequence;
    bool connected, dead, state_due;
    state_frame state; /* the last one on this connection */
} replica_peer;

typedef struct {
    /* The order path touches only this first part. */
    journal journal;
    log_mark end;
    uint64_t commit;
    uint64_t submit_limit; /* the position up to which submit need not look further; 0 if it must */
    uint32_t producers;
    bool alone;    /* primary, and an appended record is thereby committed */
    bool direct;   /* alone, with all applied and the CRC instruction at hand */
    bool applying; /* inside the application */
    bool ready, pressure;
    int64_t now_ns, due_ns;
    machine machine;
    view view;

    replica_io io;
    replica_config config;
    uint64_t oldest;         /* no record below this position is in the ring */
    uint64_t durable;        /* with sync_to_disk, what the disk holds; otherwise UINT64_MAX */
    uint64_t sync_valid;     /* the running sync counts only up to here, since the rest was truncated */
    uint64_t hurried;        /* the commit at the last hint to the archiver */
    uint64_t sync_answered;  /* the primary's last wish for a sync that has been met */
    uint32_t outside_alarms; /* from the disk and the links */
    uint32_t hears;          /* a bit for each member */
    uint16_t flags;          /* as last told to the others */
    bool filling, broken;    /* broken: a snapshot did not load, so the state is unusable */
    int64_t started_ns, heartbeat_ns, retry_ns;

    /* Membership */
    uint64_t commit_at_recovery; /* when this member learnt of the view's last recovery */
    bool may_have_forked;        /* its log is from before that, and the primary no longer has the records to compare */
    bool view_read, store_busy, store_failing, store_behind, proposing, invited;
    view asked_at, proposal; /* asked_at: `view` when the store was last asked */
    int64_t store_ns;        /* of its last answer */

    /* As primary */
    bool leading, handover_due;
    uint64_t epoch_end;   /* the position after this epoch's EPOCH record */
    int64_t end_time_ns;  /* of the last record */
    uint64_t sync_wanted; /* see state_frame */
    int successor;        /* of a handover under way, or -1 */
    int64_t handover_ns;

    /* As backup */
    bool following, piece_wanted;
    log_mark matched;        /* up to here this log is known to be the primary's */
    int64_t matched_time_ns; /* of the last record that the primary has sent */
    uint64_t commit_heard;
    ack_frame last_ack;
    int64_t primary_heard_ns;

    replica_peer peers[BUS_MEMBERS_MAX];
    disk_job jobs[JOB_SLOTS];
    bool job_busy[JOB_SLOTS];
} replica;

/* `state` has applied the archive, and `live` holds intact records from there to its end. Applies the committed ones.
 */
void replica_start(replica *self, const replica_config *config, const replica_io *io, const journal *live,
                   const machine *state, int64_t now_ns);

void replica_excuse_pause(replica *self, int64_t now_ns);

/* Call before each batch of events. */
static inline void replica_set_time(replica *self, int64_t now_ns)
{
    if (UNLIKELY(now_ns - self->now_ns > self->config.timeout_ns / 2))
        replica_excuse_pause(self, now_ns);
    self->now_ns = now_ns;
}

/* Call after each batch of events, if `due_ns` has come. */
void replica_review(replica *self);

void replica_on_connect(replica *self, unsigned peer);
/* `dead`: the process is known to have gone. */
void replica_on_disconnect(replica *self, unsigned peer, bool dead);
/* `frame` is aligned to 8 bytes. After an error the caller ends the connection. */
int replica_on_frame(replica *self, unsigned peer, const void *frame, size_t size);
/* NULL if the store did not answer, in which case a swap may still land. */
void replica_on_store(replica *self, const view *stored);
/* After an error the caller ends the connection to the primary. */
int replica_on_job(replica *self, unsigned slot);
void replica_on_alarms(replica *self, uint32_t alarms);

/* Tells the backups what is committed, before this member closes. */
void replica_say_goodbye(replica *self);

/* These are the bus_* calls of the same names. */
int replica_submit(replica *self, uint32_t producer, uint64_t number, uint16_t type, uint16_t version, const void *data,
                   size_t length, int64_t time_ns);
int replica_handover(replica *self, unsigned successor);
uint64_t replica_sync_request(replica *self);
bool replica_synced(const replica *self, uint64_t ticket);
int replica_recover(replica *self);
void replica_get_status(const replica *self, bus_status *out);

static inline uint64_t replica_accepted(const replica *self, uint32_t producer)
{
    const producer_numbers *numbers = &self->machine.producers[producer];
    return MAX(numbers->accepted, numbers->applied);
}
