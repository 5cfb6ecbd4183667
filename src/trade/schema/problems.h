/* What can be wrong with a partition's books. `admin status`, `top` and the Prometheus alerts all go by this list. */
#pragma once

#include "base/common.h"

/* PROBLEM(id, name). A process's counters hold a bit for each, so add at the end. */
#define BOOKS_PROBLEMS(PROBLEM)                                                                                        \
    PROBLEM(ALARM, "alarm")                                                                                            \
    PROBLEM(STALE_DAY, "stale_day")                                                                                    \
    PROBLEM(FEED_SILENT, "feed_silent")                                                                                \
    PROBLEM(NO_PRICES, "no_prices")                                                                                    \
    PROBLEM(SETTLEMENT, "settlement")                                                                                  \
    PROBLEM(EXPIRED_HELD, "expired_held")                                                                              \
    PROBLEM(CLOCK, "clock")                                                                                            \
    PROBLEM(FILES, "files")                                                                                            \
    PROBLEM(SESSION, "session")                                                                                        \
    PROBLEM(ORDERS_IN_DOUBT, "orders_in_doubt")                                                                        \
    PROBLEM(HISTORY, "history")                                                                                        \
    PROBLEM(MARGIN_CALL, "margin_call")

#define PROBLEM_ID(id, name) PROBLEM_##id,
typedef enum { BOOKS_PROBLEMS(PROBLEM_ID) PROBLEM_COUNT } problem_id;
#undef PROBLEM_ID

static inline const char *problem_name(unsigned problem)
{
#define PROBLEM_NAME(id, name) name,
    static const char *const names[] = {BOOKS_PROBLEMS(PROBLEM_NAME)};
#undef PROBLEM_NAME
    return problem < PROBLEM_COUNT ? names[problem] : "unknown";
}

enum { PROBLEM_TEXT_SIZE = 600 };

/* For each problem its cause and its remedy, or an empty text. */
typedef struct {
    char texts[PROBLEM_COUNT][PROBLEM_TEXT_SIZE];
} problem_list;

static inline uint64_t problem_bits(const problem_list *self)
{
    uint64_t bits = 0;
    for (unsigned problem = 0; problem < PROBLEM_COUNT; problem++)
        bits |= (uint64_t)(self->texts[problem][0] != 0) << problem;
    return bits;
}
