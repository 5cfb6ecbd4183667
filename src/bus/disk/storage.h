/* All that a member stores, from finding it again at the start to putting it away at the end. */
#pragma once

#include "bus/bus.h"
#include "bus/disk/archive.h"
#include "bus/disk/ring_file.h"
#include "bus/log/machine.h"

typedef struct {
    archive archive;
    journal live;
    tail_mirror mirror; /* open with disk durability */
    char live_path[PATH_MAX];
} storage;

/* Locks the folder. `config` has no defaults left to fill. */
int storage_claim(storage *self, const bus_config *config);

/* Brings `state` to the archive's end, and finds or makes the live journal. */
int storage_open(storage *self, const bus_config *config, machine *state);

/* Archives what is committed, parks the rest, and only then removes the live journal. */
int storage_put_away(storage *self);

/* Also after a failure of either. */
void storage_release(storage *self);

/* Never 0. */
uint64_t storage_draw_id(void);
