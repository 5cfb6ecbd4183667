#include "trade/roles/feed/marks.h"

#include <stdlib.h>

/* Enough to keep a core busy, and so few that those which a new primary gets first are still fresh. */
enum { UNCOMMITTED_MAX = 1024, SYNC_EVERY = 256 };

static void owe(owed_ticks *owed, uint32_t contract)
{
    if (!owed->has[contract])
        owed->contracts[owed->end++ % TICK_SYMBOLS_MAX] = (uint16_t)contract;
    owed->has[contract] = true;
}

static bool owes_any(const owed_ticks *owed)
{
    return owed->first < owed->end;
}

static const tw_tick *pay(const live_marks *self, owed_ticks *owed)
{
    uint16_t contract = owed->contracts[owed->first++ % TICK_SYMBOLS_MAX];
    owed->has[contract] = false;
    return &self->latest[contract];
}

static void ask(mark_stream *stream)
{
    if (!stream->awaits_sync)
        mark_stream_sync(stream, &(sync_frame){.account_count = 0});
}

static bool send_marks(const live_marks *self, marked_partition *partition)
{
    mark_stream *stream = &partition->stream;
    bool any = false;
    for (; owes_any(&partition->owed) && stream->is_resumed && mark_stream_uncommitted(stream) < UNCOMMITTED_MAX;
         any = true) {
        const tw_tick *tick = pay(self, &partition->owed);
        record_tick record = {.time_ns = tick->time_ns};
        record_mark_from_tick(&record.mark, tick);
        mark_stream_write(stream, RECORD_TICK, &record, sizeof record);
    }
    if (mark_stream_uncommitted(stream) >= SYNC_EVERY)
        ask(stream);
    return any;
}

static bool send_quotes(live_marks *self)
{
    bool any = false;
    for (; self->simulator_is_up && owes_any(&self->quotes) && channel_clear(&self->simulator); any = true) {
        tick_frame frame = {frame_make(FRAME_QUOTE, 0, 0, 0), 0, *pay(self, &self->quotes)};
        channel_post(&self->simulator, &frame, sizeof frame);
    }
    return any;
}

void live_marks_add(live_marks *self, uint32_t contract, const tw_tick *tick)
{
    self->latest[contract] = *tick;
    self->contract_count = MAX(self->contract_count, contract + 1);
    for (uint32_t i = 0; i < self->partition_count; i++) {
        owe(&self->partitions[i].owed, contract);
        send_marks(self, &self->partitions[i]);
    }
    owe(&self->quotes, contract);
    send_quotes(self);
}

bool live_marks_confirm(live_marks *self, bool is_overdue)
{
    bool all = true;
    for (marked_partition *each = self->partitions; each < self->partitions + self->partition_count; each++) {
        if (!owes_any(&each->owed) && mark_stream_uncommitted(&each->stream) == 0)
            continue;
        ask(&each->stream);
        each->is_slow |= is_overdue;
        all &= each->is_slow;
    }
    return all;
}

bool live_marks_are_awaited(const live_marks *self)
{
    for (uint32_t i = 0; i < self->partition_count; i++)
        if (self->partitions[i].stream.core.is_awake)
            return true;
    return false;
}

/* The simulator says nothing unasked but its HELLO. A new one knows no quote, so it is owed them all. */
static int link_simulator(live_marks *self)
{
    channel_close(&self->simulator);
    self->simulator_is_up = false;
    for (uint32_t contract = 0; contract < self->contract_count; contract++)
        if (self->latest[contract].symbol[0])
            owe(&self->quotes, contract);
    tw_link *link;
    TRY(tw_connect(self->ctx, self->simulator_url, &link));
    channel_open(&self->simulator, link);
    return 0;
}

static int poll_simulator(live_marks *self)
{
    tw_msg message;
    int result = channel_recv(&self->simulator, &message);
    if (result == -EAGAIN)
        return 0;
    if (result == -EACCES || result == -EPROTO)
        return error_wrap(result, "cannot link to the exchange simulator");
    TRY(result < 0 ? link_simulator(self) : frame_check_version(&message, "the exchange simulator"));
    self->simulator_is_up = result == 0;
    return 1;
}

int live_marks_poll(live_marks *self, bool chores)
{
    int work = self->simulator.link && chores ? poll_simulator(self) : 0;
    TRY(work);
    for (marked_partition *each = self->partitions; each < self->partitions + self->partition_count; each++) {
        synced_frame answer;
        int event = mark_stream_poll(&each->stream, chores, &answer);
        TRY(event);
        each->is_slow &= event != MARK_STREAM_SYNCED;
        work |= event | send_marks(self, each);
    }
    return work | send_quotes(self);
}

void live_marks_prepare_wait(live_marks *self, waiter *wait)
{
    for (uint32_t i = 0; i < self->partition_count; i++)
        mark_stream_prepare_wait(&self->partitions[i].stream, wait);
    channel_prepare_wait(&self->simulator, self->simulator_is_up && owes_any(&self->quotes));
}

int live_marks_open(live_marks *self, tw_ctx *ctx, const cluster *layout)
{
    self->ctx = ctx;
    self->latest = calloc(TICK_SYMBOLS_MAX, sizeof *self->latest);
    self->partitions = calloc(layout->partitions, sizeof *self->partitions);
    if (!self->latest || !self->partitions)
        return error_set(-ENOMEM, "not enough memory");
    while (self->partition_count < layout->partitions) {
        uint32_t index = self->partition_count++;
        TRY(mark_stream_open(&self->partitions[index].stream, ctx, layout, index));
    }
    const exchange_section *simulator = CLUSTER_FIRST(exchange_section, layout);
    if (!simulator)
        return 0;
    TRY(url_with_key(self->simulator_url, simulator->control, layout->settings->key_file));
    return link_simulator(self);
}

void live_marks_close(live_marks *self)
{
    for (uint32_t i = 0; i < self->partition_count; i++)
        mark_stream_close(&self->partitions[i].stream);
    channel_close(&self->simulator);
    free(self->partitions);
    free(self->latest);
}
