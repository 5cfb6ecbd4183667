/* An operator's action takes effect when it commits, but is confirmed only once a power cut cannot undo it. */
#include <stdio.h>

#include "base/clock.h"
#include "trade/roles/core/state.h"

/* Less than `admin` waits by default. A disk that was failing a moment ago gets one more try. */
#define DISK_PATIENCE_NS (4 * NS_PER_S)
#define FAILING_DISK_PATIENCE_NS (250 * NS_PER_MS)

void confirm_once_on_disk(server *self, const server_peer *admin, const char *text, bool is_repeat)
{
    held_answer *held = &self->held[admin - self->slots];
    *held = (held_answer){admin->awaits_record, bus_sync_request(self->log), .since_ns = self->turn.now_ns,
                          .is_repeat = is_repeat};
    snprintf(held->text, sizeof held->text, "%s", text);
    self->holds_answers = true;
}

/* Why waiting longer is no use, or NULL. */
static const char *reason_to_give_up(const server *self, const held_answer *held)
{
    bus_status log;
    bus_get_status(self->log, &log);
    int64_t waited_ns = self->turn.now_ns - held->since_ns;
    if (self->stage != SERVER_SERVING)
        return "this core stopped being the primary";
    if (log.alarms & BUS_ALARM_DISK_FAILING && waited_ns >= FAILING_DISK_PATIENCE_NS)
        return "the primary's disk is failing";
    return waited_ns >= DISK_PATIENCE_NS ? "a core's disk is slow or failing" : NULL;
}

static bool try_answer(server *self, server_peer *admin, const held_answer *held)
{
    admin_result_frame frame = {.head = frame_make(FRAME_ADMIN_RESULT, ADMIN_DONE, held->is_repeat, 0)};
    const char *reason = reason_to_give_up(self, held);
    if (bus_synced(self->log, held->ticket)) {
        memcpy(frame.text, held->text, sizeof frame.text);
    } else if (reason) {
        frame.head.detail = ADMIN_NOT_ON_DISK;
        snprintf(frame.text, sizeof frame.text,
                 "%.280s. This took effect, so do not repeat it, but it is not on disk: %.40s. A power cut could undo "
                 "it until 'admin status' shows record %llu on disk",
                 held->text, reason, (unsigned long long)held->sequence);
    } else {
        return false;
    }
    channel_post(&admin->channel, &frame, sizeof frame);
    admin->awaits_record = 0;
    return true;
}

bool confirm_chores(server *self)
{
    bool answered = false;
    self->holds_answers = false;
    for (unsigned i = self->front_count; i < self->peer_count; i++) {
        server_peer *admin = self->active[i];
        const held_answer *held = &self->held[admin - self->slots];
        if (!admin->awaits_record || admin->awaits_record != held->sequence)
            continue;
        if (try_answer(self, admin, held))
            answered = true;
        else
            self->holds_answers = true;
    }
    return answered;
}
