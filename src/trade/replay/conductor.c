/*
 * Settles a replay. The core, each strategy and the exchange act one at a time, each only once all that was sent to it
 * has arrived. So in step mode the log's order is the same on every run, whatever the transport, timing or failovers.
 */
#include <stdlib.h>

#include "base/error.h"
#include "base/file.h"
#include "trade/partition/records.h"
#include "trade/replay/state.h"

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

static bool has_joined(const feed *self, const char *account)
{
    for (unsigned i = 0; i < self->strategy_count; i++)
        if (strcmp(self->strategies[i].account, account) == 0)
            return true;
    return false;
}

/* Strategies take their turns in the cluster file's order, not in the order that they happened to join. */
static void take_join(feed *self, feed_strategy *joining, const tw_msg *message)
{
    join_frame frame = {.account = ""};
    frame_read(message, &frame, sizeof frame);
    frame.account[sizeof frame.account - 1] = '\0';
    feed_strategy *place = self->strategies;
    const section *listed = cluster_next(self->cluster, SECTION_STRATEGY, NULL);
    for (; listed && strcmp(listed->account, frame.account) != 0; place++)
        listed = cluster_next(self->cluster, SECTION_STRATEGY, listed);
    if (!listed || has_joined(self, frame.account) || frame.head.detail >= self->partition_count) {
        channel_close(&joining->channel);
        return;
    }
    channel link = joining->channel;
    joining->channel = place->channel;
    *place = (feed_strategy){.channel = link, .partition = frame.head.detail, .index = frame.head.key};
    memcpy(place->account, frame.account, sizeof place->account);
    channel_post_head(&place->channel, frame_make(FRAME_START, self->role->speed == SPEED_STEP, 0, 0));
}

static int poll_strategy(feed *self, feed_strategy *strategy)
{
    tw_msg message;
    int result = channel_recv(&strategy->channel, &message);
    if (result == -EAGAIN)
        return 0;
    if (result < 0 && strategy->account[0] && !strategy->has_finished)
        return error_wrap(-ECONNRESET, "the strategy of %s left before the replay ended", strategy->account);
    frame_head head = result == 0 ? frame_head_of(&message) : (frame_head){0};
    if (result < 0) {
        channel_close(&strategy->channel);
    } else if (!strategy->account[0]) {
        take_join(self, strategy, &message);
    } else if (head.kind == FRAME_IDLE) {
        strategy->has_turn = false;
        self->partitions[strategy->partition].needs_sync |= head.number != strategy->last_request;
        strategy->last_request = head.number;
    } else if (head.kind == FRAME_AUDIT && self->progress) {
        TRY(keep_record(self->progress->strategy_record_fd, &message));
    }
    strategy->has_finished |= head.kind == FRAME_FINISHED && strategy->account[0];
    return 1;
}

static size_t release_size(const feed *self)
{
    return offsetof(release_frame, counts) + self->partition_count * sizeof(uint64_t);
}

static int poll_exchange(feed *self)
{
    tw_msg message;
    int result = channel_recv(&self->exchange, &message);
    if (result == -EAGAIN)
        return 0;
    if (result < 0)
        return error_wrap(result, "lost the exchange simulator");
    release_frame frame;
    frame_head head = frame_head_of(&message);
    if (head.kind == FRAME_RELEASED && frame_read(&message, &frame, release_size(self))) {
        self->awaits_release = false;
        self->needs_release = head.detail & RELEASED_MORE;
        for (uint32_t i = 0; i < self->partition_count; i++) {
            self->partitions[i].needs_sync |= frame.counts[i] != self->partitions[i].venue_reports;
            self->partitions[i].venue_reports = frame.counts[i];
        }
    } else if (head.kind == FRAME_AUDIT && self->progress) {
        TRY(keep_record(self->progress->exchange_record_fd, &message));
    }
    self->exchange_finished |= head.kind == FRAME_FINISHED;
    return 1;
}

static feed_strategy *free_place(feed *self)
{
    for (unsigned i = 0; i < self->strategy_count; i++)
        if (!self->strategies[i].channel.link && !self->strategies[i].account[0])
            return &self->strategies[i];
    return NULL;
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
    TRY(result);

    tw_link *link;
    feed_strategy *place = self->turn.chores ? free_place(self) : NULL;
    if (place && tw_accept(self->listener, &link, 0) == 0) {
        channel_open(&place->channel, link);
        return 1;
    }
    return work;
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

bool conductor_settle(feed *self)
{
    if (conductor_awaited(self, NULL))
        return false;
    bool asked = false;
    for (feed_partition *partition = self->partitions; partition < self->partitions + self->partition_count;
         partition++)
        if (partition->needs_sync || !(partition->sync_flags & SYNC_VENUES)) {
            conductor_sync(self, partition, partition->sync_number ? SYNC_VENUES : SYNC_VENUES | SYNC_LOGONS);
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
    if (self->listener)
        tw_watch(self->listener, free_place(self) ? TW_READ : 0, 0);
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
    if (self->role->control) {
        self->strategy_count = cluster_count(layout, SECTION_STRATEGY, UNSET);
        TRY(tw_listen(ctx, self->role->control, &self->listener));
    }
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
    tw_close(self->listener);
    self->partitions = NULL;
    self->listener = NULL;
    self->partition_count = self->strategy_count = 0;
}
