/* The feed at the core: its marks and day rolls go into the log, and it is told when they have taken effect. */
#include "trade/roles/core/state.h"

static bool is_from_market(unsigned type)
{
    return type == RECORD_TICK || type == RECORD_CLOCK || type == RECORD_SETTLE_PRICE || type == RECORD_SETTLE;
}

static int take_sync(server *self, server_peer *feed, const tw_msg *message)
{
    sync_frame *sync = &self->sync;
    size_t fixed = offsetof(sync_frame, accounts);
    if (!frame_read(message, sync, fixed) || sync->account_count > SYNC_ACCOUNTS_MAX ||
        !frame_read(message, sync, fixed + sync->account_count * sizeof *sync->accounts))
        return -EPROTO;
    self->syncing = feed;
    for (server_venue *venue = self->venues; venue < self->venues + EXCHANGE_COUNT; venue++)
        venue->trigger_sync.is_asked = false;
    return FRAME_TAKEN;
}

int marks_take(server *self, server_peer *feed, const tw_msg *message)
{
    frame_head head = frame_head_of(message);
    if (head.kind == FRAME_FEED_RECORD && is_from_market(head.detail))
        return server_submit(self, PRODUCER_FEED, head.number, head.detail, frame_body(message),
                             frame_body_size(message));
    if (head.kind == FRAME_SYNC)
        return take_sync(self, feed, message);
    if (head.kind != FRAME_FEED_ATTACH)
        return -EPROTO;
    channel_post_head(&feed->channel, frame_make(FRAME_FEED_RESUME, 0, 0, bus_committed(self->log, PRODUCER_FEED)));
    return FRAME_TAKEN;
}

/* An order that waits for its pace leaves only when tick time moves on. Any other wait ends by itself. */
static bool is_settled(const venue_machine *venue, bool needs_logon)
{
    bool paced = venue_settings_of(venue)->pace_per_s > 0;
    return venue_logged_on(venue) ? paced || venue_count(venue).waiting == 0
                                  : !needs_logon && venue_count(venue).waiting == 0;
}

int marks_take_trigger_sync(server *self, const server_peer *gateway, const tw_msg *message)
{
    venue_sync_frame frame;
    if (!frame_read(message, &frame, sizeof frame) || frame.head.detail >= EXCHANGE_COUNT)
        return -EPROTO;
    server_venue *venue = &self->venues[frame.head.detail];
    if (venue->gateway == gateway && frame.head.number == venue->trigger_sync.number) {
        venue->trigger_sync.is_answered = true;
        venue->trigger_sync.inputs = frame.last;
    }
    return FRAME_TAKEN;
}

/* Whether the trigger has every grant, and the log all that the trigger has done. If not, it asks the gateway. */
static bool trigger_is_settled(server *self, uint8_t exchange, venue_arms arms)
{
    server_venue *venue = &self->venues[exchange];
    if (arms.live == 0)
        return arms.in_doubt == 0;
    if (!venue->is_sending || outbox_unsent(&venue->outputs))
        return false;
    if (venue->trigger_sync.is_asked) {
        if (!venue->trigger_sync.is_answered ||
            bus_committed(self->log, PRODUCER_VENUES + exchange) < venue->trigger_sync.inputs)
            return false;
        if (venue->trigger_sync.outputs == venue->outputs.last)
            return arms.in_doubt == 0;
    }
    venue_sync_frame question = {
        frame_make(FRAME_VENUE_SYNC, exchange, (uint32_t)venue->generation, ++venue->trigger_sync.number),
        self->sync.last_tick};
    channel_post(&venue->gateway->channel, &question, sizeof question);
    venue->trigger_sync.is_asked = true;
    venue->trigger_sync.is_answered = false;
    venue->trigger_sync.outputs = venue->outputs.last;
    return false;
}

int marks_answer_sync(server *self)
{
    const sync_frame *sync = &self->sync;
    if (bus_committed(self->log, PRODUCER_FEED) < sync->feed_records)
        return 0;
    synced_frame answer;
    uint64_t reports = 0;
    bool has_armed = false;
    answer.venue_commands = 0;
    for (unsigned exchange = 0; exchange < EXCHANGE_COUNT; exchange++) {
        const venue_machine *venue = partition_venue(self->state, (uint8_t)exchange);
        if (!venue)
            continue;
        if (sync->head.detail & SYNC_VENUES && !is_settled(venue, sync->head.detail & SYNC_LOGONS))
            return 0;
        venue_arms arms = venue_count_arms(venue);
        if (sync->head.detail & SYNC_VENUES && !trigger_is_settled(self, (uint8_t)exchange, arms))
            return 0;
        has_armed |= arms.live > 0;
        venue_counters counters = venue_count(venue);
        reports += counters.received;
        answer.venue_commands += counters.sent;
    }
    if (reports < sync->venue_reports)
        return 0;

    const core *counter = partition_core(self->state);
    if (sync->head.detail & SYNC_ANSWERS && core_awaits_venue(counter))
        return 0;
    for (uint32_t i = 0; i < sync->account_count; i++)
        answer.last_reports[i] =
            sync->accounts[i] < core_account_count(counter) ? core_last_report(counter, sync->accounts[i]) : 0;
    answer.head = frame_make(FRAME_SYNCED, has_armed, (uint32_t)MIN(reports, UINT32_MAX), sync->head.number);
    channel_post(&self->syncing->channel, &answer,
                 offsetof(synced_frame, last_reports) + sync->account_count * sizeof *answer.last_reports);
    self->syncing = NULL;
    return 1;
}
