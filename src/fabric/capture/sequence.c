#include "fabric/capture/sequence.h"

enum { PSN_COUNT = 1 << 24, MTU_MIN = 256 };
enum { MARK_SEEN = 1, MARK_REPEATED = 2, MARK_LOST = 4 };

answer_kind answer_kind_of(const frame *response)
{
    enum { CLASS_RNR = 1, CLASS_NAK = 3 };
    int class = response->syndrome >> 5 & 3;
    if (class == CLASS_NAK)
        return response->syndrome & 31 ? ANSWER_FATAL_NAK : ANSWER_SEQUENCE_NAK;
    return class == CLASS_RNR ? ANSWER_RNR : ANSWER_ACK;
}

static int64_t position_of(const sequence *self, uint32_t psn)
{
    int64_t ahead = (psn - (uint32_t)self->next) % PSN_COUNT;
    return self->next + (ahead < PSN_COUNT / 2 ? ahead : ahead - PSN_COUNT);
}

static bool is_near(const sequence *self, int64_t position)
{
    return self->started && position >= self->next - SEQUENCE_JUMP_MAX &&
           position <= self->next + self->read_slack + SEQUENCE_JUMP_MAX;
}

static bool in_window(const sequence *self, int64_t position)
{
    return position < self->next && position >= self->next - SEQUENCE_WINDOW;
}

static uint8_t *mark_at(sequence *self, int64_t position)
{
    return &self->marks[(uint64_t)position % SEQUENCE_WINDOW];
}

/* Moves the window so that it ends before `end`, giving the new positions `mark`. */
static void slide(sequence *self, int64_t end, uint8_t mark, sequence_counts *counts)
{
    int64_t steps = MIN(end - self->next, SEQUENCE_WINDOW);
    for (int64_t leaving = self->next - SEQUENCE_WINDOW; steps > 0; steps--, leaving++) {
        if (!*mark_at(self, leaving) && leaving >= self->first) {
            if (leaving < self->acked) {
                counts->missed++;
            } else {
                self->old_holes++;
                self->old_holes_end = leaving + 1;
            }
        }
        *mark_at(self, leaving) = mark;
    }
    if (!mark && end - self->next > SEQUENCE_WINDOW) {
        self->old_holes += (uint64_t)(end - self->next - SEQUENCE_WINDOW);
        self->old_holes_end = end - SEQUENCE_WINDOW;
    }
    self->next = MAX(self->next, end);
}

/* Passes over the positions before `end`, for which no request was seen. */
static void skip_to(sequence *self, int64_t end, sequence_counts *counts)
{
    if (end <= self->next)
        return;
    int64_t of_read = MIN(end - self->next, self->read_slack);
    self->read_slack -= of_read;
    slide(self, self->next + of_read, MARK_SEEN, counts);
    slide(self, end, 0, counts);
}

void sequence_finish(sequence *self, sequence_counts *counts)
{
    if (self->started)
        slide(self, self->next + SEQUENCE_WINDOW, MARK_SEEN, counts);
    counts->unexplained += self->old_holes;
    self->old_holes = 0;
    self->started = false;
}

static void restart(sequence *self, uint32_t psn, sequence_counts *counts)
{
    sequence_finish(self, counts);
    *self = (sequence){.started = true, .first = psn, .next = psn, .acked = psn};
}

static void take_new(sequence *self, int64_t position, const frame *request, sequence_counts *counts)
{
    skip_to(self, position, counts);
    slide(self, position + 1, MARK_SEEN, counts);
    self->read_slack = request->read_size ? (request->read_size - 1) / MTU_MIN : 0;
    counts->messages += !!(request->meaning & OP_ENDS);
    /* When there is no room the newest goes untimed, since dropping the oldest would hide the longest waits. */
    if ((request->wants_ack || request->meaning & OP_ENDS) &&
        self->timed_put - self->timed_taken < SEQUENCE_TIMED_MAX) {
        uint32_t slot = self->timed_put++ % SEQUENCE_TIMED_MAX;
        self->timed[slot].position = position;
        self->timed[slot].time_ns = request->time_ns;
    }
}

/* A frame that is behind the newest has been sent again, or has been overtaken. */
static void explain_old(sequence *self, int64_t position, uint8_t *mark, sequence_counts *counts)
{
    if (position <= self->latest) {
        self->is_resending = self->asked_again;
        self->asked_again = false;
    }
    /* A sniffer that merges two ports may write an answer before its request. */
    if (!*mark && position < self->acked && position >= self->first)
        return;
    if (!*mark && !self->is_resending) {
        counts->reordered += position >= self->first;
        return;
    }
    counts->timeouts += !self->is_resending;
    self->is_resending = true;
    counts->resent++;
    if (!*mark && position >= self->first) {
        counts->lost++;
        *mark = MARK_LOST;
    }
}

static void take_old(sequence *self, int64_t position, const frame *request, sequence_counts *counts)
{
    uint8_t forgotten = MARK_SEEN;
    uint8_t *mark = in_window(self, position) ? mark_at(self, position) : &forgotten;
    explain_old(self, position, mark, counts);
    if (*mark & MARK_SEEN) {
        counts->retransmits += !(*mark & MARK_REPEATED);
        *mark |= MARK_REPEATED;
    } else {
        counts->messages += !!(request->meaning & OP_ENDS);
        *mark |= MARK_SEEN;
    }
}

void sequence_request(sequence *self, const frame *request, sequence_counts *counts)
{
    if (!is_near(self, position_of(self, request->psn)))
        restart(self, request->psn, counts);
    int64_t position = position_of(self, request->psn);
    if (position >= self->next)
        take_new(self, position, request, counts);
    else
        take_old(self, position, request, counts);
    self->latest = position;
}

/* Only the request that an ACK names is timed: those before it also waited for the sender to send the rest. */
static int64_t time_answer(sequence *self, int64_t position, int64_t time_ns)
{
    for (; self->timed_taken != self->timed_put; self->timed_taken++) {
        uint32_t slot = self->timed_taken % SEQUENCE_TIMED_MAX;
        if (self->timed[slot].position > position)
            break;
        if (self->timed[slot].position == position) {
            self->timed_taken++;
            return MAX(time_ns - self->timed[slot].time_ns, -1);
        }
    }
    return -1;
}

int64_t sequence_answer(sequence *self, const frame *response, sequence_counts *counts)
{
    int64_t position = position_of(self, response->psn);
    if (!is_near(self, position))
        return -1;
    answer_kind kind = answer_kind_of(response);
    /* A NAK acknowledges all that came before the PSN that it names. */
    self->acked = MAX(self->acked, position + (kind == ANSWER_ACK));
    skip_to(self, position + 1, counts);
    if (response->meaning & OP_ENDS && position + 1 == self->next)
        self->read_slack = 0;
    if (self->acked >= self->old_holes_end) {
        counts->missed += self->old_holes;
        self->old_holes = 0;
    }
    if (kind == ANSWER_ACK)
        return time_answer(self, position, response->time_ns);
    self->asked_again = true;
    if (kind == ANSWER_SEQUENCE_NAK && in_window(self, position)) {
        counts->lost += !(*mark_at(self, position) & MARK_LOST);
        *mark_at(self, position) |= MARK_LOST;
    } else if (kind == ANSWER_SEQUENCE_NAK) {
        /* The sender will repeat the earlier gaps too, so they stop counting as frames that the sniffer missed. */
        counts->lost++;
        self->old_holes = 0;
    }
    return -1;
}

bool sequence_expects(const sequence *self, const frame *response)
{
    int64_t position = position_of(self, response->psn);
    return self->started && position >= self->first && in_window(self, position);
}
