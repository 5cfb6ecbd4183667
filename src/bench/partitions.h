/* How the order rate grows with a second partition. Each is a process on a core of its own. */
#pragma once

#include "base/common.h"

enum { PARTITIONS_ROUNDS_MAX = 99 };

typedef struct {
    const char *parent;  /* the journals go into a folder under this, which is removed */
    int64_t duration_ns; /* of each measurement */
    int rounds;

    int cores[2];
    double one_per_s[PARTITIONS_ROUNDS_MAX], two_per_s[PARTITIONS_ROUNDS_MAX]; /* `two` is of both together */
    double one_median_per_s, two_median_per_s;
    double ratio;     /* the median of the rounds' own ratios */
    double cpu_share; /* the part of both cores that the two partitions got: below 1, something else ran */
} partitions_bench;

int partitions_bench_run(partitions_bench *self);

/* One partition under load, in this process. */
typedef struct partitions_load partitions_load;

/* The member's background threads share `core` with the caller. Close it whatever the result. */
int partitions_load_open(const char *folder, uint32_t index, int core, partitions_load **out);
/* Fails unless every order passed the checks, reached the venue session and was finished. */
int partitions_load_run(partitions_load *self, int64_t until_ns, int64_t *orders);
int partitions_load_close(partitions_load *self);
