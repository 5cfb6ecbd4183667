/*
 * One member of a partition's replicated log. It is the same for one member or several; docs/bus.md has the rules.
 * All calls on a member come from one thread, and callbacks run inside bus_open, bus_poll and bus_submit.
 */
#pragma once

#include "base/waiter.h"
#include "bus/app.h"

typedef struct bus bus;
struct tw_ctx;

typedef enum {
    BUS_DURABILITY_MEMORY, /* committed when every in-sync member has it in its live journal */
    BUS_DURABILITY_DISK,   /* committed when every in-sync member has synced it to disk */
} bus_durability;

/* Where the epoch, the primary and the in-sync set are kept: etcd if there are endpoints, or else a locked file. */
typedef struct {
    const char *file;           /* the same for all members; with one member the default is in its folder */
    const char *etcd_endpoints; /* "http://a:2379,https://b:2379" */
    const char *etcd_ca_file, *etcd_cert_file, *etcd_key_file;
    const char *etcd_user, *etcd_password;
    int64_t etcd_timeout_ns; /* of one attempt; 250 ms */
} bus_membership;

typedef struct {
    const char *name;
    const char *url; /* where it listens for the other members; unused with one member */
} bus_member;

/* Zero or NULL gives the default that the comment names. bus_open copies what it keeps. */
typedef struct {
    const char *cluster; /* "tickwire" */
    uint32_t partition;
    const char *node;                    /* this member's name; "core" */
    bus_member members[BUS_MEMBERS_MAX]; /* in order of preference; none means this node alone */
    unsigned member_count;
    struct tw_ctx *ctx; /* this thread's; unused with one member */
    const char *folder; /* this member's own, created if need be */
    bus_membership membership;

    uint32_t producers;         /* ids are below this; 1024 */
    size_t journal_bytes;       /* the live journal; 64 MiB */
    unsigned min_insync;        /* 2 with three members or more, or else 1 */
    int64_t failure_timeout_ns; /* silence that counts as failure; 250 ms */
    bus_durability durability;
    int64_t archive_interval_ns; /* between the archiver's rounds; 200 ms */
    uint64_t snapshot_records;   /* between snapshots; 4,000,000 */
    size_t segment_bytes;        /* of one archive file; 256 MiB, or a quarter of retain_bytes if that is less */
    uint64_t retain_bytes;       /* beyond this, archive files that a snapshot covers are removed; keep all */
    bool has_follower;           /* retention then keeps what a follower (bus/follower.h) has not released */
    uint64_t disk_reserve_bytes; /* less free disk than this is an alarm; twice the live journal */
    const int *control_cores;    /* for the background threads; every core that the caller is not pinned to */
    unsigned control_core_count;

    bus_app app;
} bus_config;

/*
 * Loads the newest snapshot and applies the committed records after it. A member that is alone is ready on return,
 * unless it is halted or its membership store does not answer. -EBUSY if another process has the folder.
 */
int bus_open(const bus_config *config, bus **out);

/* Archives everything and removes the live journal. If that fails, the live journal stays. Frees the member. */
int bus_close(bus *self);

/* Does for the folder of a killed member what bus_close would have done. Nothing to do is fine; -EBUSY if it runs. */
int bus_salvage(const char *path);

/* Bounded work; never blocks. `now_ns` is clock_now_ns. Returns more than 0 if it did something. */
int bus_poll(bus *self, int64_t now_ns);

/* Before sleeping. The caller adds the context's own descriptor (tw_arm, tw_fd): our links are watched with this tag.
 */
void bus_prepare_wait(bus *self, waiter *wait);
#define BUS_WATCH_TAG UINT64_MAX

/* What bus_submit returns in place of 0. These four set no sentence. */
enum {
    BUS_DUPLICATE = -EALREADY, /* already taken, though perhaps not yet committed */
    BUS_GAP = -ERANGE,         /* the number is beyond last + 1 */
    BUS_NOT_PRIMARY = -EPERM,  /* or not ready, or handing over */
    BUS_FULL = -ENOSPC,        /* try again after bus_poll */
};

/*
 * Appends a record. Producer 0 is the primary itself, and its `number` is 0. With one member and memory durability
 * the record is applied before this returns (if called from `apply`, just after that returns).
 * A record that was taken but not yet applied can be lost with its primary; the producer then sends it again.
 * -EINVAL for a producer, type or length out of range.
 */
int bus_submit(bus *self, uint32_t producer, uint64_t number, uint16_t type, uint16_t version, const void *data,
               size_t length, int64_t time_ns);

/* Fetches into the cache what this producer's next record will write. */
void bus_warm(const bus *self, uint32_t producer);

/* The producer's last number in this member's log (meaningful on a ready primary), and the last one applied. */
uint64_t bus_accepted(const bus *self, uint32_t producer);
uint64_t bus_committed(const bus *self, uint32_t producer);

/*
 * This member is primary, its EPOCH record is committed and everything up to it is applied. It is already true while
 * that record is applied, and false during every earlier one. A deposed primary may not know yet, but commits nothing.
 */
bool bus_ready(const bus *self);

/* Take no new work: the live journal is half full, or the disk is full or failing. Room remains to finish old work. */
bool bus_pressure(const bus *self);

/*
 * On the primary: has every in-sync member put what is now committed on its disk, whatever the durability, and gives a
 * ticket. It makes no system call, and may be called from `apply`. The next bus_poll starts the work.
 */
uint64_t bus_sync_request(bus *self);
/* Whether they all have. It stays false while one's disk fails, and after this member has stopped being the primary. */
bool bus_synced(const bus *self, uint64_t ticket);

/* The newest epoch that this member knows of, and its primary's index in `members` (-1 if none). */
uint32_t bus_current_epoch(const bus *self);
int bus_primary(const bus *self);

typedef enum {
    BUS_ROLE_STARTING, /* has not read the membership yet */
    BUS_ROLE_JOINING,  /* not in the in-sync set */
    BUS_ROLE_BACKUP,
    BUS_ROLE_PRIMARY,
    BUS_ROLE_HALTED, /* every in-sync member lost its live journal: see bus_recover */
} bus_role;

enum {
    BUS_ALARM_DISK_LOW = 1,
    BUS_ALARM_DISK_FAILING = 2,
    BUS_ALARM_JOURNAL_FILLING = 4,
    BUS_ALARM_MEMBERSHIP = 8, /* the store does not answer */
    BUS_ALARM_TOO_FEW = 16,   /* fewer than min_insync members answer, so nothing commits */
    BUS_ALARM_SNAPSHOT = 32,  /* the last one failed */
    BUS_ALARM_FOREIGN = 64,   /* this folder, or a peer, has another history or configuration */
    BUS_ALARM_ETCD = 128,     /* it may answer reads, but would refuse a swap now or soon */
    BUS_ALARM_LAST = BUS_ALARM_ETCD,
};

typedef struct {
    char name[BUS_NAME_MAX];
    bool primary, in_sync, connected;
    uint64_t lag; /* records behind this member, as last heard */
} bus_member_status;

typedef struct {
    bus_role role;
    bool ready;
    uint32_t epoch, alarms;
    uint64_t sequence, commit, archived, snapshot;
    unsigned member_count;
    bus_member_status members[BUS_MEMBERS_MAX];
} bus_status;

void bus_get_status(const bus *self, bus_status *out);
const char *bus_role_name(bus_role role);
const char *bus_alarm_name(uint32_t alarm); /* of one bit */

/* On the primary: stops taking records and lets the in-sync member `name` take over. bus_primary shows the outcome. */
int bus_handover(bus *self, const char *name);

/*
 * On a member that is not in sync: makes its log the partition's, accepting that committed records may be missing. The
 * next EPOCH record carries BUS_EPOCH_RECOVERED. Refused if an in-sync member, or one with a longer log, answers.
 */
int bus_recover(bus *self);

/* Times `count` compare-and-swaps of a scratch key on a warm connection, and gives the median. */
int bus_time_swap(const bus_membership *membership, unsigned count, int64_t *median_ns);
