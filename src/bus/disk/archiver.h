/* The thread that does a member's disk work: archiving on a timer, the replica's jobs, and starting snapshots. */
#pragma once

#include "bus/disk/storage.h"
#include "bus/replica/replica.h"
#include "bus/worker.h"

/* What it posts to the member: a bit for each finished job's slot, and this one when `alarms` has changed. */
enum { ARCHIVER_NEWS_ALARMS = 1 << JOB_SLOTS };

typedef struct {
    pthread_t thread;
    bool running;
    int result;
    folder source; /* as it was when the snapshot began */
    char path[PATH_MAX];
    char error[512];
} snapshot_run;

typedef struct {
    /* Set before archiver_start. */
    storage *storage;
    disk_job *jobs;
    mailbox *member;
    const roster *members;
    bus_app app;
    cpu_set_t cores;
    int64_t interval_ns;
    uint64_t snapshot_records, reserve_bytes;

    pthread_t thread;
    bool running;

    _Alignas(2 * CACHE_LINE) _Atomic uint64_t archived; /* the position */
    _Atomic uint64_t archived_sequence, snapshot_sequence;
    atomic_uint alarms;

    _Alignas(2 * CACHE_LINE) atomic_bool stop;
    mailbox requests;

    /* The rest is the thread's own. */
    bool archive_failing, sync_failing, piece_failing, snapshot_failing;
    int piece_fds[JOB_SLOTS]; /* snapshots on their way out, or in */
    log_mark piece_marks[JOB_SLOTS];
    snapshot_run snapshot;
    int64_t snapshot_retry_ns;
    folder installed; /* as it was after the last received snapshot; the member reads it when that job is answered */
} archiver;

int archiver_start(archiver *self);
/* Afterwards the storage is the caller's again. Fine if it never started. */
void archiver_stop(archiver *self);

void archiver_post_job(archiver *self, unsigned slot);
void archiver_hurry(archiver *self);
