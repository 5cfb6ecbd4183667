/*
 * Slows the guessing of passwords. Wrong ones are counted for a name from one address, for the address, and for the
 * name, each with more patience than the last, so that a stranger cannot easily lock an operator out.
 */
#pragma once

#include "base/address.h"

enum { THROTTLE_KINDS = 3, THROTTLE_PLACES = 8192 };

typedef struct {
    uint32_t failures;
    int64_t last_ns;
} throttle_count;

/* Counts are found by a keyed hash, and those that collide share a place: no flood of names can push one out. */
typedef struct {
    unsigned char key[16];
    throttle_count counts[THROTTLE_KINDS][THROTTLE_PLACES];
} throttle;

void throttle_init(throttle *self);
/* Gives how long this login must still wait. If that is 0, it counts as wrong from now on, as others may run beside it.
 */
int64_t throttle_try(throttle *self, const char *name, const socket_address *from, int64_t now_ns);
/* The try was right. */
void throttle_pardon(throttle *self, const char *name, const socket_address *from);
