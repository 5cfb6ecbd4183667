/*
 * Settles a replay. The core, each strategy and the exchange act one at a time, each only once all that was sent to it
 * has arrived. So in step mode the log's order is the same on every run, whatever the transport, timing or failovers.
 */
#include <stdlib.h>

#include "base/error.h"
#include "base/file.h"
#include "trade/roles/replay/state.h"
#include "trade/schema/partition_records.h"

static void send_records(feed_partition *partition)
{
    if (partition->is_resumed && outbox_unsent(&partition->records) && channel_clear(partition->core.primary))
        outbox_send(&partition->records, partition->core.primary->link);
}

void conductor_write(feed_partition *partition, unsigned type, const void *record, size_t size)
{
    frame_head *head = outbox_push(&partition->records, sizeof *head + size);
    *head = frame_make(FRAME_FEED_RECORD, (uint16_t)type, 0, partition->records.last);
    memcpy(head + 1, record, size);
    partition->needs_sync = true;
    send_records(partition);
}

static bool is_in(const feed *self, const feed_strategy *strategy, const feed_partition *partition)
{
    return strategy->account[0] && strategy->partition == partition - self->partitions;
}

void conductor_sync(feed *self, feed_partition *partition, uint16_t flags)
{
    partition->needs_sync = false;
    partition->awaits_sync = true;
    partition->sync_flags = flags;
    partition->sync_records = partition->records.last;
    if (!partition->is_resumed)
        return;
    sync_frame frame = {.head = frame_make(FRAME_SYNC, flags, 0, ++partition->sync_number),
                        .feed_records = partition->sync_records,
                        .venue_reports = partition->venue_reports};
    for (unsigned i = 0; i < self->strategy_count; i++)
        if (is_in(self, &self->strategies[i], partition))
            frame.accounts[frame.account_count++] = self->strategies[i].index;
    channel_post(partition->core.primary, &frame,
                 offsetof(sync_frame, accounts) + frame.account_count * sizeof(uint32_t));
}

static void take_synced(feed *self, feed_partition *partition, const tw_msg *message)
{
    synced_frame frame = {.venue_commands = 0};
    memcpy(&frame, message->data, MIN(message->len, sizeof frame));
    if (!partition->awaits_sync || frame.head.number != partition->sync_number)
        return;
    partition->awaits_sync = false;
    partition->committed = partition->sync_records;
    partition->venue_commands = frame.venue_commands;
    partition->reports_taken = frame.head.key;
    for (unsigned i = 0, listed = 0; i < self->strategy_count; i++)
        if (is_in(self, &self->strategies[i], partition))
            self->strategies[i].last_report = frame.last_reports[listed++];
}

static void take_resume(feed *self, feed_partition *partition, uint64_t number)
{
    if (!partition->has_started || !outbox_rewind(&partition->records, number)) {
        outbox_restart(&partition->records, number);
        partition->committed = number;
    }
    partition->has_started = partition->is_resumed = true;
    send_records(partition);
    if (partition->awaits_sync)
        conductor_sync(self, partition, partition->sync_flags);
}

static int poll_partition(feed *self, feed_partition *partition)
{
    send_records(partition);
    /* A core says nothing unasked, except that it has become the primary. */
    if (!partition->awaits_sync && partition->is_resumed && !self->turn.chores)
        return 0;
    tw_msg message = {0};
    int event = upstream_poll(&partition->core, self->turn.chores, &message);
    if (event == UPSTREAM_CHANGED) {
        partition->is_resumed = false;
        if (partition->core.primary)
            channel_post_head(partition->core.primary, frame_make(FRAME_FEED_ATTACH, 0, 0, 0));
    } else if (event == UPSTREAM_MESSAGE) {
        frame_head head = frame_head_of(&message);
        if (head.kind == FRAME_SYNCED)
            take_synced(self, partition, &message);
        else if (head.kind == FRAME_FEED_RESUME)
            take_resume(self, partition, head.number);
    }
    return event;
}

static int keep_record(int fd, const tw_msg *message)
{
    size_t size = frame_body_size(message) / sizeof(audit_entry) * sizeof(audit_entry);
    return file_write_all(fd, frame_body(message), size, "the record of the replay");
}

static int poll_strategy(feed *self, feed_strategy *strategy)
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

static size_t release_size(const feed *self)
{
    return offsetof(release_frame, counts) + self->partition_count * sizeof(uint64_t);
}

/* A simulator keeps nothing across a restart. The replay would wait for ever for orders that went to an earlier one. */
static int compare_pasts(feed *self, const release_frame *sent)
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

static int poll_exchange(feed *self)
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

int conductor_poll(feed *self)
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

void conductor_give_turn(feed_strategy *strategy, uint64_t last_tick)
{
    strategy->turn = (turn_frame){frame_make(FRAME_TURN, 0, 0, 0), strategy->last_report, last_tick};
    strategy->has_turn = true;
    channel_post(&strategy->channel, &strategy->turn, sizeof strategy->turn);
}

static bool release_exchange(feed *self)
{
    release_frame frame;
    bool needed = self->needs_release;
    for (uint32_t i = 0; i < self->partition_count; i++) {
        feed_partition *partition = &self->partitions[i];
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

const char *conductor_awaited(const feed *self, char text[128])
{
    const section *listed = NULL;
    for (uint32_t i = 0; i < self->partition_count; i++) {
        const feed_partition *partition = &self->partitions[i];
        if (!partition->has_started || partition->awaits_sync) {
            if (text)
                snprintf(text, 128, "partition %u to %s", i,
                         partition->is_resumed ? "commit, and to reach its exchanges" : "have a primary");
            return text ? text : "";
        }
    }
    for (unsigned i = 0; i < self->strategy_count; i++) {
        const feed_strategy *strategy = &self->strategies[i];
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
static bool ask_about_past(feed *self)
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

bool conductor_settle(feed *self)
{
    if (conductor_awaited(self, NULL) || ask_about_past(self))
        return false;
    bool asked = false;
    for (feed_partition *partition = self->partitions; partition < self->partitions + self->partition_count;
         partition++)
        if (partition->needs_sync || !(partition->sync_flags & SYNC_VENUES)) {
            conductor_sync(self, partition, partition->has_awaited_logons ? SYNC_VENUES : SYNC_VENUES | SYNC_LOGONS);
            partition->has_awaited_logons = true;
            asked = true;
        }
    for (feed_strategy *strategy = self->strategies; strategy < self->strategies + self->strategy_count && !asked;
         strategy++)
        if (strategy->last_report > strategy->turn.last_report) {
            conductor_give_turn(strategy, strategy->turn.last_tick);
            asked = true;
        }
    return !asked && !release_exchange(self);
}

void conductor_prepare_wait(feed *self, waiter *wait)
{
    for (feed_partition *partition = self->partitions; partition < self->partitions + self->partition_count;
         partition++)
        upstream_prepare_wait(&partition->core, partition->is_resumed && outbox_unsent(&partition->records), wait);
    for (unsigned i = 0; i < self->strategy_count; i++)
        channel_prepare_wait(&self->strategies[i].channel, false);
    channel_prepare_wait(&self->exchange, false);
    door_prepare_wait(self);
}

int conductor_open(feed *self, tw_ctx *ctx)
{
    const cluster *layout = self->cluster;
    if (!(self->partitions = calloc(layout->partitions, sizeof *self->partitions)))
        return error_set(-ENOMEM, "not enough memory");
    while (self->partition_count < layout->partitions) {
        uint32_t index = self->partition_count++;
        TRY(outbox_open(&self->partitions[index].records, FEED_RECORDS_KEPT, sizeof(frame_head) + sizeof(record_tick)));
        TRY(upstream_open(&self->partitions[index].core, ctx, layout, index, PEER_FEED));
    }
    TRY(door_open(self, ctx));
    const section *exchange = cluster_next(layout, SECTION_EXCHANGE, NULL);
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

void conductor_close(feed *self)
{
    for (uint32_t i = 0; i < self->partition_count; i++) {
        upstream_close(&self->partitions[i].core);
        outbox_close(&self->partitions[i].records);
    }
    free(self->partitions);
    for (unsigned i = 0; i < self->strategy_count; i++)
        channel_close(&self->strategies[i].channel);
    channel_close(&self->exchange);
    door_close(self);
    self->partitions = NULL;
    self->partition_count = self->strategy_count = 0;
}
