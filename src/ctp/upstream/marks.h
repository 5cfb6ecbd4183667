/*
 * How an order at the broker is known for one of ours, by a gateway that did not send it.
 *
 * An id has 64 bits, and OrderRef must rise within a session although the exchanges' queues let orders overtake each
 * other. So OrderRef ends in seven digits of the id's counter, and the digits before them, the lap, rise whenever
 * those do not. It starts low enough for counters that read it as an int, and away from the small numbers and the
 * clocks that other programs use.
 *
 * RequestID, the mark, says which log made the order, in which epoch, and for which of the login's accounts. Some
 * counters give back 0 for it, which rules nothing out. A cleared flow loses both, and leaves only OrderSysID.
 */
#pragma once

#include "base/common.h"
#include "ctp/table/words.h"
#include "tickwire/venue.h"

enum { CTP_REF_TAIL = 10000000 };

static inline uint32_t ctp_tail_of(uint64_t id)
{
    return (uint32_t)((id & ((UINT64_C(1) << TW_VENUE_COUNTER_BITS) - 1)) % CTP_REF_TAIL);
}

/* The OrderRef to follow `last`, or 0 if the session has none left. */
uint64_t ctp_ref_next(uint64_t last, uint64_t id);
void ctp_ref_write(uint64_t ref, char text[CTP_REF_SIZE]);
/* Whether ctp_ref_next could have given it. */
bool ctp_ref_may_be_ours(uint64_t ref);

/* Never 0. `identity` is the log's. */
uint32_t ctp_mark_make(uint64_t identity, uint64_t id, unsigned account);
unsigned ctp_mark_account(uint32_t mark);
/* Whether they may be one order's. The account may differ, since the logins file can change. */
bool ctp_marks_agree(uint32_t a, uint32_t b);
/* Whether an order that the broker shows so is this log's. */
bool ctp_mark_is_ours(uint64_t identity, uint64_t ref, uint32_t mark);

/* The counter that has this tail and is nearest to `near`, or 0. */
uint64_t ctp_counter_near(uint32_t tail, uint64_t near);
/* The id that a counter had, if its epoch was small. */
uint64_t ctp_mark_guess_id(uint32_t mark, uint64_t counter);
