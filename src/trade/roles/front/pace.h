/*
 * Makes a client wait that asks the core for work which no risk rule bounds: questions, and requests that are refused.
 * Each is paid for in time. Only that client waits, in its own link, so nothing of its flood gets in front of an order.
 */
#pragma once

#include "base/clock.h"
#include "trade/wire/client.h"

/* A question costs the core more than an order, and so does each position in an answer. */
#define QUESTION_COST_NS (250 * NS_PER_US)
#define ORDERS_PAGE_COST_NS (100 * NS_PER_US)
#define POSITION_COST_NS (20 * NS_PER_US)
#define QUESTION_CREDIT_NS (8 * NS_PER_MS)
/* The core answers a query by the page, but all at once if another comes meanwhile. A repeat gets no answer at all. */
#define ANSWER_PATIENCE_NS (5 * NS_PER_MS)

/*
 * Which requests will be refused is known only afterwards. So once refusals have used up the credit, all the client's
 * requests are spaced out. Its debt is capped, so that ends a few milliseconds after the last refusal.
 */
#define SPACING_NS (200 * NS_PER_US)
#define REFUSAL_COST_NS (2 * SPACING_NS)
#define REFUSAL_CREDIT_NS (64 * REFUSAL_COST_NS)
#define REFUSAL_DEBT_MAX_NS (REFUSAL_CREDIT_NS + 8 * REFUSAL_COST_NS)

/* All zero owes nothing. */
typedef struct {
    int64_t next_request_ns;
    int64_t refusals_paid_ns, questions_paid_ns;
    int64_t next_query_ns;
    uint64_t query; /* the last one's number */
} client_pace;

static inline bool frame_is_question(unsigned kind)
{
    return kind == FRAME_QUERY || kind == FRAME_QUERY_ORDERS || kind == FRAME_TERMS || kind == FRAME_DAY;
}

/* When a request of this kind may go on. */
static inline int64_t pace_due_ns(const client_pace *self, unsigned kind)
{
    if (LIKELY(!frame_is_question(kind)))
        return self->next_request_ns;
    return MAX(self->questions_paid_ns - QUESTION_CREDIT_NS, kind == FRAME_QUERY ? self->next_query_ns : 0);
}

static inline void pace_charge(int64_t *paid_ns, int64_t now_ns, int64_t cost_ns)
{
    *paid_ns = MAX(*paid_ns, now_ns) + cost_ns;
}

static inline void pace_note_request(client_pace *self, frame_head head, int64_t now_ns)
{
    if (UNLIKELY(self->refusals_paid_ns - REFUSAL_CREDIT_NS > now_ns))
        self->next_request_ns = now_ns + SPACING_NS;
    if (LIKELY(!frame_is_question(head.kind)))
        return;
    pace_charge(&self->questions_paid_ns, now_ns,
                head.kind == FRAME_QUERY_ORDERS ? ORDERS_PAGE_COST_NS : QUESTION_COST_NS);
    if (head.kind == FRAME_QUERY) {
        self->query = head.number;
        self->next_query_ns = now_ns + ANSWER_PATIENCE_NS;
    }
}

/* An account's logins all get its reports, and each pays only for its own refusals. `login` is from login_of_request.
 */
static inline void pace_note_report(client_pace *self, const tw_report *report, unsigned login, bool has_neighbours,
                                    int64_t now_ns)
{
    if (report->kind == TW_REPORT_ACCOUNT) {
        pace_charge(&self->questions_paid_ns, now_ns, POSITION_COST_NS);
        self->next_query_ns = report->request == self->query ? 0 : self->next_query_ns;
    } else if (UNLIKELY(report->rule) && has_neighbours && login_of_request(report->request) == login) {
        pace_charge(&self->refusals_paid_ns, now_ns, REFUSAL_COST_NS);
        self->refusals_paid_ns = MIN(self->refusals_paid_ns, now_ns + REFUSAL_DEBT_MAX_NS);
    }
}
