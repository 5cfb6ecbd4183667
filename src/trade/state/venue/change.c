/* What changes under a running venue machine: its settings, and its clocks. */
#include <string.h>

#include "base/clock.h"
#include "trade/state/venue/machine.h"

bool venue_is_same_session(const venue_settings *a, const venue_settings *b)
{
    return a->protocol == b->protocol && memcmp(a->sender, b->sender, sizeof a->sender) == 0 &&
           memcmp(a->target, b->target, sizeof a->target) == 0;
}

/* The newest messages go on counting towards the new pace. */
static void pace_carry(venue_machine *to, const venue_machine *from)
{
    uint32_t old = from->settings.pace_per_s, room = to->settings.pace_per_s;
    for (uint32_t age = 1; age <= MIN(old, room); age++)
        to->pace_ns[room - age] = from->pace_ns[(from->state.pace_at + old - age) % old];
    to->state.pace_at = 0;
}

static void session_carry(venue_machine *to, const venue_machine *from)
{
    fix_session_state session = from->session.state;
    session.heartbeat_s = to->session.state.heartbeat_s;
    fix_session_restore(&to->session, &session, from->session.early);
    to->state = from->state;
    to->watch = from->watch;
    memcpy(to->slots, from->slots, sizeof to->slots);
    if (to->settings.pace_per_s != from->settings.pace_per_s)
        venue_review_grants(to, TW_REASON_RATE);
    if (to->settings.reset_on_logon)
        venue_expect_reset(to);
    pace_carry(to, from);
    for (size_t ring = 0; ring < RING_COUNT; ring++)
        for (uint32_t i = 0; i < from->rings[ring].count; i++)
            *ring_push(&to->rings[ring]) = *ring_at(&from->rings[ring], i);
}

int venue_reconfigure(venue_machine **self, const venue_settings *settings, venue_clocks now)
{
    venue_machine *old = *self, *fresh;
    old->now = now;
    venue_settings sized = *settings;
    sized.max_waiting = MAX(sized.max_waiting, old->settings.max_waiting);
    sized.max_working = MAX(sized.max_working, old->settings.max_working);
    TRY(venue_open(&sized, &old->hooks, &fresh));
    bool goes_on = venue_is_same_session(&old->settings, settings);
    if (old->session.state.phase != FIX_DOWN && (!goes_on || old->settings.heartbeat_s != settings->heartbeat_s))
        venue_hang_up(old);
    fresh->state.sent = old->state.sent;
    fresh->state.received = old->state.received;
    fresh->watch.rescues = old->watch.rescues;
    fresh->arms = old->arms;
    fresh->arms.used &= goes_on ? UINT64_MAX : 0;
    if (goes_on)
        session_carry(fresh, old);
    venue_close(old);
    *self = fresh;
    return 0;
}

static void shift(int64_t *time_ns, int64_t step_ns)
{
    if (*time_ns != 0 && *time_ns != INT64_MIN)
        *time_ns = clock_shifted(*time_ns, step_ns);
}

void venue_shift_time(venue_machine *self, venue_clocks step)
{
    fix_session_state *session = &self->session.state;
    int64_t *on_wall[] = {&session->sent_ns,    &session->received_ns,   &session->phase_ns,    &session->gap_ns,
                          &self->state.wake_ns, &self->watch.connect_ns, &self->watch.round_ns, &self->watch.gap_ns};
    for (size_t i = 0; i < COUNT_OF(on_wall); i++)
        shift(on_wall[i], step.wall_ns);
    for (uint32_t i = 0; i < self->settings.pace_per_s; i++)
        shift(&self->pace_ns[i], step.trading_ns);
    for (uint32_t i = 0; i < self->rings[RING_IN_FLIGHT].count; i++)
        shift(&ring_at(&self->rings[RING_IN_FLIGHT], i)->stamp.time_ns, step.wall_ns);
    for (uint32_t i = 0; i < self->rings[RING_QUESTIONS].count; i++)
        shift(&question_at(self, i)->due_ns, step.wall_ns);
    for (size_t ring = 0; ring < RING_QUESTIONS; ring++)
        for (uint32_t i = 0; i < self->rings[ring].count; i++)
            shift(&ring_at(&self->rings[ring], i)->command.time_ns, step.trading_ns);
}
