/* What the two ends of `bench wire` say to each other between turns, over a stream: a question, and then its answer. */
#pragma once

#include "base/clock.h"
#include "bench/wire/paths.h"

enum { CONTROL_VERSION = 1, TURN_TICKS_MAX = 128 };
#define CONTROL_PAUSE_MAX_NS (10 * NS_PER_S)

typedef enum {
    CONTROL_OPEN = 1, /* the path's lane */
    CONTROL_SETTLE,   /* tick until the lane's trader answers */
    CONTROL_TURN,
} control_kind;

typedef struct {
    uint8_t version, kind, path, reserved;
    uint16_t warm_ups, ticks; /* only the latter are timed */
    int64_t gap_ns, pause_ns; /* before each of the former, and of the latter */
} control_question;
ASSERT_SIZE(control_question, 24);

typedef struct {
    int64_t number; /* the tick's, which is in its volume */
    int64_t wire_ns, call_ns;
    int64_t arrived_ns; /* the order's stamp */
} control_sample;

typedef struct {
    uint8_t version, has_hardware_stamps;
    uint16_t port;
    struct in_addr group;
    int32_t result;
    uint32_t unarmed; /* ticks that came before their order was armed, and were made up for */
    char sentence[240];
    control_sample samples[TURN_TICKS_MAX];
} control_answer;
ASSERT_SIZE(control_answer, 4352);

/* Reads one whole message, and checks its version. -EPIPE if the other end has gone, and -EINTR after a signal. */
int control_read(int fd, void *message, size_t size);
int control_write(int fd, const void *message, size_t size);
