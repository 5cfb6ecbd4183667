/* A strategy's part in a replay: it takes turns when the feed says so, and hands over its own record. */
#include "base/error.h"
#include "trade/trader/state.h"

static void send_audit(replay_part *replay)
{
    if (replay->audit_count == 0)
        return;
    replay->audit.head = frame_make(FRAME_AUDIT, 0, 0, 0);
    channel_post(&replay->control, &replay->audit, sizeof(frame_head) + replay->audit_count * sizeof(audit_entry));
    replay->audit_count = 0;
}

/* Room for two entries. */
static audit_entry *next_entries(replay_part *replay)
{
    if (replay->audit_count + 2 > TRADER_AUDIT_BATCH)
        send_audit(replay);
    return &replay->audit.entries[replay->audit_count];
}

void replay_note_order(tw_trader *self, const request_frame *request)
{
    if (self->replay.stage == REPLAY_NONE)
        return;
    *next_entries(&self->replay) = audit_from_order(self->account, request->head.number, &request->order);
    self->replay.audit_count++;
}

void replay_note_report(tw_trader *self, const tw_report *report)
{
    if (self->replay.stage == REPLAY_NONE)
        return;
    unsigned count = audit_from_report(self->account, report, next_entries(&self->replay));
    self->replay.audit_count += count;
}

static void finish(tw_trader *self)
{
    replay_part *replay = &self->replay;
    for (const symbol_entry *entry = self->symbols; entry < self->symbols + SYMBOL_SLOTS; entry++) {
        unsigned count = entry->symbol[0]
                             ? audit_from_position(self->account, entry->symbol, &entry->position, next_entries(replay))
                             : 0;
        replay->audit_count += count;
    }
    audit_entry *present = next_entries(replay);
    *present = (audit_entry){.kind = AUDIT_PRESENT};
    memcpy(present->account, self->account, sizeof present->account);
    replay->audit_count++;
    send_audit(replay);
    channel_post_head(&replay->control, frame_make(FRAME_FINISHED, 0, 0, 0));
    replay->stage = REPLAY_ENDING;
}

/* The feed starts once every strategy has joined, so a strategy joins only when it can hear the first tick. */
static bool join(tw_trader *self)
{
    int64_t up = 1;
    if (self->feed && tw_stat(self->feed, "up", &up) == 0 && !up)
        return false;
    join_frame frame = {.head = frame_make(FRAME_JOIN, (uint16_t)self->partition, self->account_index, 0)};
    memcpy(frame.account, self->account, sizeof frame.account);
    channel_post(&self->replay.control, &frame, sizeof frame);
    self->replay.stage = REPLAY_JOINED;
    return true;
}

static bool end_turn(tw_trader *self)
{
    replay_part *replay = &self->replay;
    if (self->delivered < replay->turn.last_report || (self->feed && self->last_tick < replay->turn.last_tick) ||
        self->answered < self->requests.last)
        return false;
    replay->has_turn = false;
    if (replay->audit_count > TRADER_AUDIT_BATCH / 2)
        send_audit(replay);
    channel_post_head(&replay->control, frame_make(FRAME_IDLE, 0, 0, self->requests.last));
    return true;
}

bool replay_poll(tw_trader *self)
{
    replay_part *replay = &self->replay;
    if (replay->stage == REPLAY_NONE)
        return false;
    if ((replay->stage == REPLAY_JOINING && join(self)) || (replay->has_turn && end_turn(self)))
        return true;

    tw_msg message;
    int result = channel_recv(&replay->control, &message);
    if (result == -EAGAIN)
        return false;
    if (result < 0) {
        trader_fail(self, replay->stage == REPLAY_ENDING ? error_set(-EPIPE, "the replay is over")
                                                         : error_wrap(-ECONNRESET, "the replay broke off"));
        return true;
    }
    frame_head head = frame_head_of(&message);
    if (head.kind == FRAME_START)
        replay->stage = head.detail ? REPLAY_STEP : REPLAY_FREE;
    else if (head.kind == FRAME_TURN)
        replay->has_turn = frame_read(&message, &replay->turn, sizeof replay->turn);
    else if (head.kind == FRAME_END)
        finish(self);
    return true;
}
