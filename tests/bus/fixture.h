/* A member with a tally, and the steps that the bus's tests share. */
#pragma once

#include "base/clock.h"
#include "base/file.h"
#include "bus/bus.h"
#include "bus/reader.h"
#include "bus/tally.h"
#include "support/test.h"

typedef struct {
    bus_config config;
    tally state;
    bus *bus;
} member;

/* The smallest live journal, in a new folder. */
void member_prepare(member *self);
int member_try_open(member *self);
void member_open(member *self);
void member_close(member *self);
bus_status member_status(const member *self);

/* Submits the producer's next record. */
int member_submit(member *self, uint32_t producer);
/* Submits `count` records of producer 1 to a lone member, and waits until they are applied. */
void member_feed(member *self, uint64_t count);

/* Opens the member in a child process, feeds it and kills it. */
void member_feed_and_kill(member *self, uint64_t count);
/* What a power cut does to a member that was killed. */
void member_lose_live_journal(const member *self);
bool member_has_live_journal(const member *self);

/* The digest of producer 1's first `count` records. */
uint64_t digest_of(uint64_t count);

/* The path of the nth file that matches `pattern` in the member's folder, or NULL. Valid until the next call. */
const char *member_file(const member *self, const char *pattern, size_t nth);

/* As cp does: into files that exist, or new ones. `except` is a name, or NULL. */
void copy_files(const char *from, const char *to, const char *except);

/* Fails the test after a minute. */
void keep_waiting(int64_t since_ns, const char *condition);

#define POLL_UNTIL(poll, condition)                                                                                    \
    for (int64_t since_ns = clock_now_ns(); (poll), !(condition);)                                                     \
    keep_waiting(since_ns, #condition)

#define MEMBER_UNTIL(self, condition) POLL_UNTIL(bus_poll((self)->bus, clock_now_ns()), condition)
