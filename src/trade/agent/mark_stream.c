#include "trade/agent/mark_stream.h"

int mark_stream_open(mark_stream *self, tw_ctx *ctx, const cluster *layout, uint32_t partition)
{
    *self = (mark_stream){.committed = 0};
    TRY(outbox_open(&self->records, MARK_STREAM_KEPT, sizeof(frame_head) + sizeof(record_tick)));
    return upstream_open(&self->core, ctx, layout, NULL, partition, PEER_FEED);
}

void mark_stream_close(mark_stream *self)
{
    upstream_close(&self->core);
    outbox_close(&self->records);
}

static void send_records(mark_stream *self)
{
    if (self->is_resumed && outbox_unsent(&self->records) && channel_clear(self->core.primary))
        outbox_send(&self->records, self->core.primary->link);
}

void mark_stream_write(mark_stream *self, unsigned type, const void *record, size_t size)
{
    frame_head *head = outbox_push(&self->records, sizeof *head + size);
    *head = frame_make(FRAME_FEED_RECORD, (uint16_t)type, 0, self->records.last);
    memcpy(head + 1, record, size);
    send_records(self);
}

static void send_sync(mark_stream *self)
{
    self->sync.head.number++;
    self->sync.feed_records = self->records.last;
    if (self->is_resumed)
        channel_post(self->core.primary, &self->sync,
                     offsetof(sync_frame, accounts) + self->sync.account_count * sizeof *self->sync.accounts);
}

void mark_stream_sync(mark_stream *self, const sync_frame *question)
{
    frame_head head = frame_make(FRAME_SYNC, question->head.detail, 0, self->sync.head.number);
    self->sync = *question;
    self->sync.head = head;
    self->awaits_sync = true;
    send_sync(self);
}

static void take_resume(mark_stream *self, uint64_t number)
{
    if (!self->has_started || !outbox_rewind(&self->records, number)) {
        outbox_restart(&self->records, number);
        self->committed = number;
    }
    self->has_started = self->is_resumed = true;
    send_records(self);
    if (self->awaits_sync)
        send_sync(self);
}

static int take_frame(mark_stream *self, const tw_msg *message, synced_frame *answer)
{
    frame_head head = frame_head_of(message);
    if (head.kind == FRAME_FEED_RESUME)
        take_resume(self, head.number);
    if (head.kind != FRAME_SYNCED || !self->awaits_sync || head.number != self->sync.head.number)
        return MARK_STREAM_BUSY;
    *answer = (synced_frame){.venue_commands = 0};
    memcpy(answer, message->data, MIN(message->len, sizeof *answer));
    self->awaits_sync = false;
    self->committed = self->sync.feed_records;
    return MARK_STREAM_SYNCED;
}

int mark_stream_poll(mark_stream *self, bool chores, synced_frame *answer)
{
    send_records(self);
    /* A core says nothing unasked, except that it has become the primary. */
    if (!self->awaits_sync && self->is_resumed && !chores)
        return MARK_STREAM_IDLE;
    tw_msg message = {0};
    int event = upstream_poll(&self->core, chores, &message);
    if (event == UPSTREAM_MESSAGE)
        return take_frame(self, &message, answer);
    if (event != UPSTREAM_CHANGED)
        return event;
    self->is_resumed = false;
    if (self->core.primary)
        channel_post_head(self->core.primary, frame_make(FRAME_FEED_ATTACH, 0, 0, 0));
    return MARK_STREAM_BUSY;
}

void mark_stream_prepare_wait(mark_stream *self, waiter *wait)
{
    upstream_prepare_wait(&self->core, self->is_resumed && outbox_unsent(&self->records), wait);
}
