/* A seeded, simulated network and clock, in which the real feed state machines run and every delivery is checked. */
#pragma once

#include "msg/feed/publisher.h"
#include "msg/feed/subscriber.h"

enum { WORLD_SUBSCRIBERS = 8, WORLD_DATAGRAM = 256, WORLD_IN_FLIGHT = 2048, WORLD_PUBLISHER = WORLD_SUBSCRIBERS };

typedef struct world world;

typedef struct {
    int64_t at_ns;
    size_t size;
    uint64_t words[WORLD_DATAGRAM / 8];
} flight;

/* A publisher's or subscriber's place in the network. */
typedef struct {
    world *world;
    bool present;
    int64_t paused_until_ns, cut_until_ns;
    flight *flights; /* in order of arrival */
    size_t first, count;
} station;

typedef struct {
    feed_subscriber machine;
    uint64_t life, seq; /* of the last message */
    int64_t overflows, stales;
    bool gap_pending, stale_pending, from_start;
} listener;

struct world {
    /* Set these before world_start. */
    uint64_t seed;
    unsigned loss_percent, repeat_percent, busy_percent, sides;
    int64_t jitter_ns, rate, repair_timeout_ns;
    size_t history, window;
    bool keyed;

    random_source random;
    int64_t now_ns;
    uint64_t life, sent;
    int64_t data_bytes, repair_bytes;
    unsigned lose_next; /* the publisher's next few data datagrams reach nobody */
    feed_publisher *publisher;
    station stations[WORLD_SUBSCRIBERS + 1];
    listener listeners[WORLD_SUBSCRIBERS];
};

void world_start(world *self);
void world_end(world *self);
/* Starts a publisher, in place of the last one. */
void world_publish(world *self);
listener *world_subscribe(world *self, size_t index);
/* Sends the next message, running the world for as long as it is held back. */
void world_send(world *self, bool more);
void world_run(world *self, int64_t duration_ns);
