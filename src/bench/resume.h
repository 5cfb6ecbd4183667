/*
 * The resume benchmark. A steady stream of numbered messages crosses a relay on loopback TCP, which resets the
 * connection. The pause runs from the reset to the arrival of the first message that was sent after it.
 */
#pragma once

#include "base/common.h"

enum { RESUME_RESETS_MAX = 1000 };

typedef struct {
    double p50_ns, max_ns;
    int64_t lost, repeated; /* a message out of order counts as one of each */
} resume_result;

typedef struct {
    resume_result tickwire, zeromq;
    bool has_zeromq;
    double ratio; /* the median of each reset's pause over ZeroMQ's next one */
} resume_bench;

int resume_bench_run(resume_bench *self, int resets);

/* The rest joins this benchmark's own files. */

/* Both ends of one library. No call blocks, and `send` and `receive` give -EAGAIN. */
typedef struct resume_contender {
    int (*listen)(struct resume_contender *self, uint16_t *port);
    int (*connect)(struct resume_contender *self, uint16_t port);
    int (*send)(struct resume_contender *self, uint64_t number);
    int (*receive)(struct resume_contender *self, uint64_t *number);
    void (*close)(struct resume_contender *self);
    void *contexts[2], *listener, *sender, *receiver;
} resume_contender;

resume_contender resume_tickwire(void);
/* False if ZeroMQ is not installed. */
bool resume_zeromq(resume_contender *out);
