/* A TCP relay on loopback that breaks its connections on demand. It runs in the caller's loop. */
#pragma once

#include "base/common.h"

enum { RELAY_PAIRS = 32 };

typedef struct {
    int fds[2]; /* -1 when the pair is free */
    bool silent;
} relay_pair;

typedef struct {
    int listener;
    uint16_t port, target_port;
    bool silent; /* new connections are taken, and then ignored */
    relay_pair pairs[RELAY_PAIRS];
} relay;

int relay_open(relay *self, uint16_t target_port);
void relay_close(relay *self);
/* Moves what can be moved without blocking. */
void relay_turn(relay *self);
/* Resets every connection at both ends, dropping what was in flight. */
void relay_reset(relay *self);
/* From now on the present connections carry nothing, not even a hang-up. So do new ones, while `silent` stays set. */
void relay_silence(relay *self);
