/*
 * A race: two pinned processes in which several libraries take turns, in rounds of a few milliseconds.
 * Each contender gives a send and a receive, which race_play inlines into the same loops. Any failure ends the program.
 */
#pragma once

#include <err.h>
#include <string.h>

#include "base/clock.h"
#include "base/common.h"

#define RACE_CHECK(condition) (LIKELY(condition) ? (void)0 : errx(1, "%s:%d: not %s", __FILE__, __LINE__, #condition))
#define RACE_INLINE __attribute__((always_inline)) static inline

enum { RACE_SIZE_MAX = 64 << 10, RACE_NOTE_MAX = 4096, RACE_STREAM_SIZE = 32, RACE_STREAM_KINDS = 64 };

typedef enum {
    RACE_TRIPS,  /* round trips, one at a time */
    RACE_STREAM, /* one way, as fast as possible; the only sample is the time for each message */
    RACE_LOAD,   /* one way, on a schedule; each sample runs from the scheduled time */
} race_mode;

typedef struct {
    race_mode mode;
    int side; /* 0 sends first */
    size_t size;
    uint64_t count;
    uint64_t start_cycles, interval_cycles; /* the schedule */
    float *cycles;                          /* the samples, which both sides can write */
} race_round;

typedef struct {
    const char *name;
    /* Both sides call it at once, before they are pinned, so that a library's own threads may use either core. */
    void (*open)(int side, size_t size);
    void (*play)(const race_round *round);
    void (*close)(void); /* may be NULL */
} race_contender;

/* Each program's peers, ending with an empty row. */
extern const race_contender race_peers[];
extern const race_contender race_own[];

/* Gives the other side a note, such as an address, and returns the other side's until the next call. */
const void *race_swap(const void *note, size_t size);
/* The same on both sides, and different in each race. */
int race_id(void);
/* Zeroed memory that both sides share, for two plain rings. */
char *race_ring_memory(void);

/* The number that the next message must hold. */
extern uint64_t race_expected;

/* Every receiver calls this once for each message, and so reads each of its cache lines. */
RACE_INLINE void race_read(const void *data, size_t size)
{
    uint64_t expected = race_expected++ % RACE_STREAM_KINDS, wrong = size == 0;
    for (size_t at = 0; at < size; at += CACHE_LINE) {
        uint64_t number;
        memcpy(&number, (const char *)data + at, sizeof number);
        wrong |= number ^ expected;
    }
    RACE_CHECK(!wrong);
}

/* A sender writes each line too. Otherwise a library that copies between processes would find them in its cache. */
RACE_INLINE void race_write(char *message, size_t size, uint64_t number)
{
    number %= RACE_STREAM_KINDS;
    for (size_t at = 0; at < size; at += CACHE_LINE)
        memcpy(message + at, &number, sizeof number);
}

/* Returns once `data` may be written again. `more` allows batching. */
typedef void race_send(const void *data, size_t size, bool more);
/* Returns once race_expected is above `number`. */
typedef void race_receive(size_t size, uint64_t number);

extern char race_message[RACE_SIZE_MAX];

RACE_INLINE void race_play_trips(race_round round, race_send *send, race_receive *receive)
{
    for (uint64_t i = 0; i < round.count; i++) {
        race_write(race_message, round.size, i);
        if (round.side == 0) {
            uint64_t start = clock_cycles_after_loads();
            send(race_message, round.size, false);
            receive(round.size, i);
            round.cycles[i] = (float)(clock_cycles_after_loads() - start);
        } else {
            receive(round.size, i);
            send(race_message, round.size, false);
        }
    }
}

/* The messages are written beforehand, since a store just before a copy of the same bytes would stall the copy. */
RACE_INLINE void race_play_stream(race_round round, race_send *send, race_receive *receive)
{
    if (round.side == 0) {
        for (uint64_t i = 0; i < RACE_STREAM_KINDS; i++)
            race_write(race_message + i * RACE_STREAM_SIZE, RACE_STREAM_SIZE, i);
        for (uint64_t i = 0; i < round.count; i++)
            send(race_message + i % RACE_STREAM_KINDS * RACE_STREAM_SIZE, RACE_STREAM_SIZE, i + 1 < round.count);
        return;
    }
    for (uint64_t i = 0; i < round.count; i++)
        receive(RACE_STREAM_SIZE, i);
    round.cycles[0] = (float)(clock_cycles_after_loads() - round.start_cycles) / (float)round.count;
}

RACE_INLINE void race_play_load(race_round round, race_send *send, race_receive *receive)
{
    for (uint64_t i = 0, due = round.start_cycles; i < round.count; i++, due += round.interval_cycles) {
        if (round.side == 0) {
            race_write(race_message, round.size, i);
            while (clock_cycles() < due)
                continue;
            send(race_message, round.size, false);
        } else {
            receive(round.size, i);
            round.cycles[i] = (float)(int64_t)(clock_cycles_after_loads() - due);
        }
    }
}

RACE_INLINE void race_play(const race_round *round, race_send *send, race_receive *receive)
{
    if (round->mode == RACE_TRIPS)
        race_play_trips(*round, send, receive);
    else if (round->mode == RACE_STREAM)
        race_play_stream(*round, send, receive);
    else
        race_play_load(*round, send, receive);
}
