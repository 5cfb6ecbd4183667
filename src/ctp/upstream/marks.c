#include "ctp/upstream/marks.h"

#include <string.h>

#include "base/random.h"

/* A time of day in milliseconds lies below the first, and the seconds since 1970 above the second. */
enum { FIRST_LAP = 30, LAPS_OF_OURS_END = 170, LAPS_END = 100000 };
/* From the low bits up. An epoch of 0 is an adopted order's, whose own is not known. */
enum { ACCOUNT_BITS = 6, EPOCH_BITS = 8, EPOCHS = (1 << EPOCH_BITS) - 1, LOG_SHIFT = 14, LOGS = (1 << 16) - 1 };
/* It keeps clear of the small numbers that other programs put there. */
#define MARKED (UINT32_C(1) << 30)

uint64_t ctp_ref_next(uint64_t last, uint64_t id)
{
    uint64_t lap = MAX(last / CTP_REF_TAIL, FIRST_LAP);
    lap += lap * CTP_REF_TAIL + ctp_tail_of(id) <= last;
    return lap < LAPS_END ? lap * CTP_REF_TAIL + ctp_tail_of(id) : 0;
}

void ctp_ref_write(uint64_t ref, char text[CTP_REF_SIZE])
{
    size_t length = 1;
    for (uint64_t rest = ref / 10; rest && length < CTP_REF_SIZE - 1; rest /= 10)
        length++;
    for (text[length] = '\0'; length > 0; ref /= 10)
        text[--length] = (char)('0' + ref % 10);
}

bool ctp_ref_may_be_ours(uint64_t ref)
{
    return ref / CTP_REF_TAIL >= FIRST_LAP;
}

static uint32_t log_bits(uint64_t identity)
{
    return MARKED >> LOG_SHIFT | (uint32_t)(random_mix(identity) & LOGS);
}

static uint32_t epoch_bits(uint32_t mark)
{
    return mark >> ACCOUNT_BITS & EPOCHS;
}

uint32_t ctp_mark_make(uint64_t identity, uint64_t id, unsigned account)
{
    uint64_t epoch = id >> TW_VENUE_COUNTER_BITS;
    return log_bits(identity) << LOG_SHIFT | (uint32_t)(epoch ? (epoch - 1) % EPOCHS + 1 : 0) << ACCOUNT_BITS | account;
}

unsigned ctp_mark_account(uint32_t mark)
{
    return mark & ((1u << ACCOUNT_BITS) - 1);
}

bool ctp_marks_agree(uint32_t a, uint32_t b)
{
    return !a || !b ||
           (a >> LOG_SHIFT == b >> LOG_SHIFT && (!epoch_bits(a) || !epoch_bits(b) || epoch_bits(a) == epoch_bits(b)));
}

bool ctp_mark_is_ours(uint64_t identity, uint64_t ref, uint32_t mark)
{
    return ctp_ref_may_be_ours(ref) &&
           (mark ? mark >> LOG_SHIFT == log_bits(identity) : ref / CTP_REF_TAIL < LAPS_OF_OURS_END);
}

uint64_t ctp_counter_near(uint32_t tail, uint64_t near)
{
    uint64_t ahead = (tail + CTP_REF_TAIL - near % CTP_REF_TAIL) % CTP_REF_TAIL;
    if (ahead <= CTP_REF_TAIL / 2)
        return near + ahead;
    return near + ahead >= CTP_REF_TAIL ? near + ahead - CTP_REF_TAIL : 0;
}

uint64_t ctp_mark_guess_id(uint32_t mark, uint64_t counter)
{
    return (uint64_t)epoch_bits(mark) << TW_VENUE_COUNTER_BITS | counter;
}
