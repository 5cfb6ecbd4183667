/* A strategy's part in a replay: it takes turns when the feed says so, and hands over its own record. */
#include "trade/wire/replay.h"
#include <stdlib.h>

#include "base/error.h"
#include "base/memory.h"
#include "trade/client/state.h"

enum { TRADER_AUDIT_BATCH = 256 };

typedef enum { REPLAY_JOINING, REPLAY_JOINED, REPLAY_FREE, REPLAY_STEP, REPLAY_ENDING } replay_stage;

struct replay_part {
    replay_stage stage;
    char *url;
    channel control;
    bool has_turn;
    turn_frame turn;
    unsigned audit_count;
    struct {
        frame_head head;
        audit_entry entries[TRADER_AUDIT_BATCH];
    } audit;
};

/* Unless the replay runs freely, the strategy is given events only up to those of its last turn. */
static void limit_events(tw_trader *trader)
{
    const replay_part *replay = trader->replay;
    bool is_free = !replay || replay->stage == REPLAY_FREE;
    trader->allowed.last_report = is_free ? UINT64_MAX : replay->turn.last_report;
    trader->allowed.last_tick = is_free ? UINT64_MAX : replay->turn.last_tick;
}

int replay_open(tw_trader *trader, const char *url)
{
    if (!(trader->replay = memory_map(sizeof *trader->replay, "a trader's part in a replay")))
        return -ENOMEM;
    limit_events(trader);
    if (!(trader->replay->url = strdup(url)))
        return error_set(-ENOMEM, "not enough memory for a trader");
    return url_check(url, USE_LINK) < 0 ? error_wrap(-EINVAL, "replay=") : 0;
}

int replay_connect(tw_trader *trader)
{
    tw_link *control;
    TRY(link_connect_named(trader->ctx, trader->replay->url, trader->account, trader->key, &control));
    channel_open(&trader->replay->control, control);
    return 0;
}

void replay_leave(tw_trader *trader)
{
    if (trader->replay) {
        channel_close(&trader->replay->control);
        free(trader->replay->url);
        memory_unmap(trader->replay, sizeof *trader->replay);
    }
    trader->replay = NULL;
    limit_events(trader);
}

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

void replay_note_order(tw_trader *trader, const request_frame *request)
{
    *next_entries(trader->replay) = audit_from_order(trader->account, request->head.number, &request->order);
    trader->replay->audit_count++;
}

void replay_note_report(tw_trader *trader, const tw_report *report)
{
    unsigned count = audit_from_report(trader->account, report, next_entries(trader->replay));
    trader->replay->audit_count += count;
}

static void finish(tw_trader *trader)
{
    replay_part *replay = trader->replay;
    for (const symbol_entry *entry = trader->symbols; entry < trader->symbols + SYMBOL_SLOTS; entry++) {
        unsigned count = entry->symbol[0] ? audit_from_position(trader->account, entry->symbol, &entry->position,
                                                                next_entries(replay))
                                          : 0;
        replay->audit_count += count;
    }
    audit_entry *present = next_entries(replay);
    *present = (audit_entry){.kind = AUDIT_PRESENT};
    memcpy(present->account, trader->account, sizeof present->account);
    replay->audit_count++;
    send_audit(replay);
    channel_post_head(&replay->control, frame_make(FRAME_FINISHED, 0, 0, 0));
    replay->stage = REPLAY_ENDING;
}

/* The feed starts once every strategy has joined, so a strategy joins only when it can hear the first tick. */
static bool may_join(tw_trader *trader)
{
    return trader->replay->stage == REPLAY_JOINING && (!trader->feed.link || tick_reader_is_up(&trader->feed));
}

static void join(tw_trader *trader)
{
    channel_post_head(&trader->replay->control, frame_make(FRAME_JOIN, 0, trader->account_index, 0));
    trader->replay->stage = REPLAY_JOINED;
}

static int explain_refusal(const tw_trader *trader, refusal why)
{
    return error_set(-EACCES, "the feed does not let %s join the replay: %s", trader->account,
                     why == REFUSAL_UNKNOWN ? "no [strategy] has that account, or it has joined already"
                                            : "it does not understand this version of the library");
}

static bool may_end_turn(const tw_trader *trader)
{
    const replay_part *replay = trader->replay;
    return replay->has_turn && trader->delivered >= replay->turn.last_report &&
           (!trader->feed.link || trader->last_tick >= replay->turn.last_tick) &&
           trader->answered >= trader->requests.last;
}

static void end_turn(tw_trader *trader)
{
    replay_part *replay = trader->replay;
    replay->has_turn = false;
    if (replay->audit_count > TRADER_AUDIT_BATCH / 2)
        send_audit(replay);
    channel_post_head(&replay->control, frame_make(FRAME_IDLE, 0, 0, trader->requests.last));
}

bool replay_must_speak(tw_trader *trader)
{
    return may_join(trader) || may_end_turn(trader);
}

bool replay_prepare_wait(tw_trader *trader)
{
    channel_prepare_wait(&trader->replay->control, false);
    return trader->replay->stage == REPLAY_JOINING;
}

void replay_stop_watching(tw_trader *trader)
{
    tw_watch(trader->replay->control.link, 0, 0);
}

bool replay_poll(tw_trader *trader)
{
    replay_part *replay = trader->replay;
    if (may_join(trader)) {
        join(trader);
        return true;
    }
    if (may_end_turn(trader)) {
        end_turn(trader);
        return true;
    }

    tw_msg message;
    int result = channel_recv(&replay->control, &message);
    if (result == -EAGAIN)
        return false;
    if (result == -EACCES || result == -EPROTO) {
        trader_fail(trader, error_wrap(result, "cannot join the replay"));
        return true;
    }
    if (result < 0) {
        trader_fail(trader, replay->stage == REPLAY_ENDING ? error_set(-EPIPE, "the replay is over")
                                                           : error_wrap(-ECONNRESET, "the replay broke off"));
        return true;
    }
    frame_head head = frame_head_of(&message);
    if (head.kind == FRAME_REFUSED)
        trader_fail(trader, explain_refusal(trader, head.detail));
    else if (head.kind == FRAME_START)
        replay->stage = head.detail ? REPLAY_STEP : REPLAY_FREE;
    else if (head.kind == FRAME_TURN)
        replay->has_turn = frame_read(&message, &replay->turn, sizeof replay->turn);
    else if (head.kind == FRAME_END)
        finish(trader);
    else if (frame_check_version(&message, "the feed") < 0)
        trader_fail(trader, -EPROTO);
    limit_events(trader);
    return true;
}
