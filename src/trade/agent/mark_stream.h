/* Numbered records from the market into one partition's log. Each goes in once, whatever fails over meanwhile. */
#pragma once

#include "trade/agent/upstream.h"
#include "trade/wire/outbox.h"

enum { MARK_STREAM_KEPT = 4096 };

typedef struct {
    upstream core;
    outbox records;
    uint64_t committed; /* as of the last answer to a sync */
    bool has_started;   /* some primary has said where the numbers go on from */
    bool is_resumed;    /* the present one has */
    bool awaits_sync;
    sync_frame sync; /* the last one asked for */
} mark_stream;

/* Close it whatever the result. */
int mark_stream_open(mark_stream *self, tw_ctx *ctx, const cluster *layout, uint32_t partition);
void mark_stream_close(mark_stream *self);

static inline uint64_t mark_stream_uncommitted(const mark_stream *self)
{
    return self->records.last - self->committed;
}

/* Only while fewer than MARK_STREAM_KEPT are uncommitted. No record is longer than a record_tick. */
void mark_stream_write(mark_stream *self, unsigned type, const void *record, size_t size);

/* Asks to hear when all written so far is committed and what `question` adds holds. It replaces an earlier one. */
void mark_stream_sync(mark_stream *self, const sync_frame *question);

typedef enum { MARK_STREAM_IDLE, MARK_STREAM_BUSY, MARK_STREAM_SYNCED } mark_stream_event;

/* Returns a mark_stream_event, or an error if a link can never work. MARK_STREAM_SYNCED fills `answer`. */
int mark_stream_poll(mark_stream *self, bool chores, synced_frame *answer);
void mark_stream_prepare_wait(mark_stream *self, waiter *wait);
