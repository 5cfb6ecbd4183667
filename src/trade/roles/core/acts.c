/* An operator's act at the core: it is gathered and checked here, so a dry run or a refusal leaves no record. */
#include <stdlib.h>

#include "base/array.h"
#include "base/error.h"
#include "trade/roles/core/state.h"

int acts_take_part(server_peer *admin, const tw_msg *message)
{
    size_t size = frame_body_size(message);
    if (frame_head_of(message).key == 0)
        admin->act.size = 0;
    if (admin->act.size + size > ACT_BYTES_MAX)
        return -EPROTO;
    TRY(array_reserve(&admin->act.members, &admin->act.capacity, admin->act.size + size + 1, 1));
    memcpy(admin->act.members + admin->act.size, frame_body(message), size);
    admin->act.size += size;
    return FRAME_TAKEN;
}

void acts_forget(server *self, server_peer *admin)
{
    free(admin->act.members);
    memset(&admin->act, 0, sizeof admin->act);
    if (self->acting == admin)
        self->acting = NULL;
}

static int finish(server *self, server_peer *admin, admin_outcome outcome, const char *text)
{
    acts_forget(self, admin);
    return admin_answer(admin, outcome, text);
}

/* Each record ends at a member's end, so that `journal dump` can show it. The last is the act's own. */
static int submit_parts(server *self, server_peer *admin, const act_frame *frame)
{
    struct {
        record_act head;
        char members[BUS_DATA_MAX - sizeof(record_act)];
    } record;
    for (;;) {
        size_t start = admin->act.submitted, end = start;
        for (size_t next = start;
             record_group_next(admin->act.members, admin->act.size, &next) && next - start <= sizeof record.members;)
            end = next;
        record.head = frame->act;
        record.head.staged_bytes = start;
        if (end > start)
            memcpy(record.members, admin->act.members + start, end - start);
        size_t length = sizeof record.head + end - start;
        if (end == admin->act.size) {
            TRY(admin_submit(self, admin, frame->head.detail, &record, length));
            acts_forget(self, admin);
            return FRAME_TAKEN;
        }
        TRY(server_submit(self, PRODUCER_PRIMARY, 0, RECORD_PART, &record, length));
        admin->act.submitted = end;
    }
}

int acts_take(server *self, server_peer *admin, const tw_msg *message)
{
    act_frame frame;
    if (!frame_read(message, &frame, sizeof frame) || !record_is_act(frame.head.detail))
        return -EPROTO;
    if (self->stage != SERVER_SERVING || (admin->act.submitted > 0 && self->acting != admin))
        return finish(self, admin, ADMIN_NOT_PRIMARY, "");
    if (!admin->holds_message && operators_allow(self, admin, VISIT_ACT, frame.head.detail, ROLE_ADMIN) < 0)
        return finish(self, admin, ADMIN_REFUSED, error_text());
    if (frame.act.staged_bytes != admin->act.size)
        return -EPROTO;
    if (self->acting && self->acting != admin)
        return FRAME_LATER;
    /* A repeat would fail the check. It goes through the log all the same, to be confirmed only once it is on disk. */
    const char *first = partition_done_act(self->state, operators_signature(self, admin)->id, frame.head.detail);
    if (first && frame.head.key) {
        acts_forget(self, admin);
        return admin_answer_repeat(admin, first);
    }
    if (!self->acting && !first) {
        core_act act = {frame.act, admin->act.members ? admin->act.members : "", admin->act.size};
        int result = partition_check_act(self->state, frame.head.detail, &act, self->turn.wall_ns);
        if (result < 0 || frame.head.key)
            return finish(self, admin, result < 0 ? ADMIN_REFUSED : ADMIN_DONE, partition_result(self->state));
    }
    self->acting = admin;
    return submit_parts(self, admin, &frame);
}
