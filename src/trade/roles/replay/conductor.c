/*
 * Settles a replay. The core, each strategy and the exchange act one at a time, each only once all that was sent to it
 * has arrived. So in step mode the log's order is the same on every run, whatever the transport, timing or failovers.
 */
#include <stdlib.h>

#include "base/error.h"
#include "base/file.h"
#include "trade/roles/replay/state.h"
#include "trade/schema/partition_records.h"

void conductor_write(replay_partition *partition, unsigned type, const void *record, size_t size)
{
    partition->needs_sync = true;
    mark_stream_write(&partition->marks, type, record, size);
}

static bool is_in(const replay *self, const replay_strategy *strategy, const replay_partition *partition)
{
    return strategy->account[0] && strategy->partition == partition - self->partitions;
}

void conductor_sync(replay *self, replay_partition *partition, uint16_t flags)
{
    sync_frame question = {
        .head.detail = flags, .venue_reports = partition->venue_reports, .last_tick = partition->trigger_tick};
    for (unsigned i = 0; i < self->strategy_count; i++)
        if (is_in(self, &self->strategies[i], partition))
            question.accounts[question.account_count++] = self->strategies[i].index;
    partition->needs_sync = false;
    partition->trigger_tick = 0;
    mark_stream_sync(&partition->marks, &question);
}

static int poll_partition(replay *self, replay_partition *partition)
{
    synced_frame answer;
    int event = mark_stream_poll(&partition->marks, self->turn.chores, &answer);
    if (event != MARK_STREAM_SYNCED)
        return event;
    partition->venue_commands = answer.venue_commands;
    partition->reports_taken = answer.head.key;
    partition->has_armed = answer.head.detail;
    for (unsigned i = 0, listed = 0; i < self->strategy_count; i++)
        if (is_in(self, &self->strategies[i], partition))
            self->strategies[i].last_report = answer.last_reports[listed++];
    return event;
}

static int keep_record(int fd, const tw_msg *message)
{
    size_t size = frame_body_size(message) / sizeof(audit_entry) * sizeof(audit_entry);
    return file_write_all(fd, frame_body(message), size, "the record of the replay");
}

static int poll_strategy(replay *self, replay_strategy *strategy)
{
    tw_msg message;
    int result = channel_recv(&strategy->channel, &message);
    if (result == -EAGAIN)
        return 0;
    if (result < 0 && !strategy->has_finished)
        return error_wrap(-ECONNRESET, "the strategy of %s left before the replay ended", strategy->account);
    frame_head head = result == 0 ? frame_head_of(&message) : (frame_head){0};
    if (result < 0) {
        channel_close(&strategy->channel);
    } else if (head.kind == FRAME_IDLE) {
        strategy->has_turn = false;
        self->partitions[strategy->partition].needs_sync |= head.number != strategy->last_request;
        strategy->last_request = head.number;
    } else if (head.kind == FRAME_AUDIT && self->progress) {
        TRY(keep_record(self->progress->strategy_record_fd, &message));
    }
    strategy->has_finished |= head.kind == FRAME_FINISHED;
    return 1;
}

static size_t release_size(const replay *self)
{
    return offsetof(release_frame, counts) + self->partition_count * sizeof(uint64_t);
}

/* A simulator keeps nothing across a restart. The replay would wait for ever for orders that went to an earlier one. */
static int compare_pasts(replay *self, const release_frame *sent)
{
    self->awaits_release = false;
    for (uint32_t i = 0; i < self->partition_count; i++)
        if (self->partitions[i].reports_taken > sent->counts[i])
            return error_set(-ESTALE,
                             "partition %u's journal holds %u reports, and this exchange simulator has sent %llu: the "
                             "journal traded with an earlier one, so start the cluster in a new 'dir'",
                             i, self->partitions[i].reports_taken, (unsigned long long)sent->counts[i]);
    return 0;
}

static int poll_exchange(replay *self)
{
    tw_msg message;
    int result = channel_recv(&self->exchange, &message);
    if (result == -EAGAIN)
        return 0;
    if (result < 0)
        return error_wrap(result, "lost the exchange simulator");
    TRY(frame_check_version(&message, "the exchange simulator"));
    release_frame frame;
    frame_head head = frame_head_of(&message);
    if (head.kind == FRAME_RELEASED && frame_read(&message, &frame, release_size(self))) {
        self->awaits_release = false;
        self->needs_release = head.detail & RELEASED_MORE;
        for (uint32_t i = 0; i < self->partition_count; i++) {
            self->partitions[i].needs_sync |= frame.counts[i] != self->partitions[i].venue_reports;
            self->partitions[i].venue_reports = frame.counts[i];
        }
    } else if (head.kind == FRAME_COUNT && frame_read(&message, &frame, release_size(self))) {
        TRY(compare_pasts(self, &frame));
    } else if (head.kind == FRAME_AUDIT && self->progress) {
        TRY(keep_record(self->progress->exchange_record_fd, &message));
    }
    self->exchange_finished |= head.kind == FRAME_FINISHED;
    return 1;
}

int conductor_poll(replay *self)
{
    int work = 0, result = 0;
    for (uint32_t i = 0; i < self->partition_count && result >= 0; i++)
        work |= result = poll_partition(self, &self->partitions[i]);
    for (unsigned i = 0; i < self->strategy_count && result >= 0; i++)
        if (self->strategies[i].channel.link)
            work |= result = poll_strategy(self, &self->strategies[i]);
    if (self->exchange.link && result >= 0)
        work |= result = poll_exchange(self);
    if (result >= 0)
        work |= result = door_poll(self);
    return result < 0 ? result : work;
}

void conductor_give_turn(replay_strategy *strategy, uint64_t last_tick)
{
    strategy->turn = (turn_frame){frame_make(FRAME_TURN, 0, 0, 0), strategy->last_report, last_tick};
    strategy->has_turn = true;
    channel_post(&strategy->channel, &strategy->turn, sizeof strategy->turn);
}

static bool release_exchange(replay *self)
{
    release_frame frame;
    bool needed = self->needs_release;
    for (uint32_t i = 0; i < self->partition_count; i++) {
        replay_partition *partition = &self->partitions[i];
        needed |= partition->venue_commands != partition->released_commands;
        frame.counts[i] = partition->released_commands = partition->venue_commands;
    }
    if (!needed || !self->exchange.link)
        return false;
    frame.head = frame_make(FRAME_RELEASE, self->release_flags, 0, 0);
    channel_post(&self->exchange, &frame, release_size(self));
    self->release_flags = 0;
    self->needs_release = false;
    self->awaits_release = true;
    return true;
}

const char *conductor_awaited(const replay *self, char text[128])
{
    const section *listed = NULL;
    for (uint32_t i = 0; i < self->partition_count; i++) {
        const replay_partition *partition = &self->partitions[i];
        if (!partition->marks.has_started || partition->marks.awaits_sync) {
            if (text)
                snprintf(text, 128, "partition %u to %s", i,
                         partition->marks.is_resumed ? "commit, and to reach its exchanges" : "have a primary");
            return text ? text : "";
        }
    }
    for (unsigned i = 0; i < self->strategy_count; i++) {
        const replay_strategy *strategy = &self->strategies[i];
        listed = text ? cluster_next(self->cluster, SECTION_STRATEGY, listed) : NULL;
        if (!strategy->account[0] || strategy->has_turn) {
            if (listed)
                snprintf(text, 128, "strategy %s to %s", listed->name, strategy->has_turn ? "poll" : "log in and poll");
            return text ? text : "";
        }
    }
    return self->awaits_release ? "the exchange simulator" : NULL;
}

/* The cores answer first, so that the simulator's count covers whatever they have. */
static bool ask_about_past(replay *self)
{
    if (!self->exchange.link || self->past == PAST_FROM_EXCHANGE)
        return false;
    if (++self->past == PAST_FROM_EXCHANGE) {
        channel_post_head(&self->exchange, frame_make(FRAME_COUNT, 0, 0, 0));
        self->awaits_release = true;
    }
    for (uint32_t i = 0; self->past == PAST_FROM_CORES && i < self->partition_count; i++)
        conductor_sync(self, &self->partitions[i], 0);
    return true;
}

bool conductor_settle(replay *self)
{
    if (conductor_awaited(self, NULL) || ask_about_past(self))
        return false;
    bool asked = false;
    for (replay_partition *partition = self->partitions; partition < self->partitions + self->partition_count;
         partition++)
        if (partition->needs_sync || !(partition->marks.sync.head.detail & SYNC_VENUES)) {
            conductor_sync(self, partition, partition->has_awaited_logons ? SYNC_VENUES : SYNC_VENUES | SYNC_LOGONS);
            partition->has_awaited_logons = true;
            asked = true;
        }
    for (replay_strategy *strategy = self->strategies; strategy < self->strategies + self->strategy_count && !asked;
         strategy++)
        if (strategy->last_report > strategy->turn.last_report) {
            conductor_give_turn(strategy, strategy->turn.last_tick);
            asked = true;
        }
    return !asked && !release_exchange(self);
}

void conductor_prepare_wait(replay *self, waiter *wait)
{
    for (replay_partition *partition = self->partitions; partition < self->partitions + self->partition_count;
         partition++)
        mark_stream_prepare_wait(&partition->marks, wait);
    for (unsigned i = 0; i < self->strategy_count; i++)
        channel_prepare_wait(&self->strategies[i].channel, false);
    channel_prepare_wait(&self->exchange, false);
    door_prepare_wait(self);
}

int conductor_open(replay *self, tw_ctx *ctx)
{
    const cluster *layout = self->cluster;
    if (!(self->partitions = calloc(layout->partitions, sizeof *self->partitions)))
        return error_set(-ENOMEM, "not enough memory");
    while (self->partition_count < layout->partitions) {
        uint32_t index = self->partition_count++;
        TRY(mark_stream_open(&self->partitions[index].marks, ctx, layout, index));
    }
    TRY(door_open(self, ctx));
    const exchange_section *exchange = CLUSTER_FIRST(exchange_section, layout);
    if (!exchange)
        return 0;
    char url[CLUSTER_URL_MAX];
    tw_link *link;
    TRY(url_with_key(url, exchange->control, layout->settings->key_file));
    TRY(tw_connect(ctx, url, &link));
    channel_open(&self->exchange, link);
    channel_post_head(&self->exchange, frame_make(FRAME_START, self->role->speed == SPEED_STEP, 0, 0));
    return 0;
}

void conductor_close(replay *self)
{
    for (uint32_t i = 0; i < self->partition_count; i++)
        mark_stream_close(&self->partitions[i].marks);
    free(self->partitions);
    for (unsigned i = 0; i < self->strategy_count; i++)
        channel_close(&self->strategies[i].channel);
    channel_close(&self->exchange);
    door_close(self);
    self->partitions = NULL;
    self->partition_count = self->strategy_count = 0;
}
