/* The ways from a tick's packet to an order's that `bench wire` compares. Each is a row of one table. */
#pragma once

#include <net/if.h>
#include <netinet/in.h>
#include <stdio.h>

#include "base/common.h"

enum { WIRE_PATHS_MAX = 8, WIRE_PATH_BARE = 0 };

/* Where one path's ticks and orders go. */
typedef struct {
    unsigned path;
    struct in_addr near, far, group;
    uint16_t port;               /* of the group, and of the far end's FIX acceptor */
    char interface[IF_NAMESIZE]; /* of the end that holds this struct */
    const char *folder;          /* private, and shared by both ends; NULL between two hosts */
} wire_lane;

/* The far end's hold on a lane. No call blocks. Stamps are on one clock, which is the wall's unless a card gives them.
 */
typedef struct far_port far_port;
struct far_port {
    int (*send_tick)(far_port *self, const void *data, size_t size);
    /* Gives 1 with the stamp of the next tick that has not had one, or 0 if there is none yet. */
    int (*tick_stamp)(far_port *self, int64_t *stamp_ns);
    /* Takes the trader's connection if it has none. Returns how many bytes came. The stamp is 0 if they had none. */
    int (*read)(far_port *self, void *buffer, size_t room, int64_t *stamp_ns);
    int (*write)(far_port *self, const void *data, size_t size);
    /* NULL, or runs this end's own sending code after a sleep, with nothing reaching the trader. */
    void (*warm)(far_port *self);
    void (*close)(far_port *self);
};

/* It sets `out` as soon as there is something to close, even if it then fails. */
typedef int far_port_open(const wire_lane *lane, bool uses_hardware, far_port **out);
far_port_open kernel_port_open, memif_port_open;
/* The EAL's arguments for one end of a lane on memif. */
void memif_write_arguments(char *out, size_t size, const wire_lane *lane, bool is_far);

typedef struct {
    const char *name, *about;
    /* NULL, or whether it can run here, with a sentence if not. */
    int (*check)(bool is_on_one_host);
    /* NULL, or writes more keys of the trader's [process]. */
    void (*configure)(FILE *process, const wire_lane *lane);
    far_port_open *open_far;
    unsigned armed_cores; /* not 0: the order is armed before its tick, on a log with this many replicas */
    bool is_call_to_call; /* it has a tap at each end and no packet stamps, so its figure is WIRE_CALL_TO_CALL, as is
                             the one beside it */
} wire_path;

extern const wire_path wire_paths[];
extern const unsigned wire_path_count;
