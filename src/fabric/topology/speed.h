/* The speeds of an InfiniBand lane. */
#pragma once

#include "base/common.h"

/* Slowest first. */
typedef enum {
    SPEED_UNKNOWN,
    SPEED_SDR,
    SPEED_DDR,
    SPEED_QDR,
    SPEED_FDR10,
    SPEED_FDR,
    SPEED_EDR,
    SPEED_HDR,
    SPEED_NDR,
    SPEED_XDR,
    SPEED_COUNT
} lane_speed;

const char *speed_name(lane_speed speed);
/* In any letter case. SPEED_UNKNOWN if there is none of that name. */
lane_speed speed_named(const char *name, size_t length);
/* As four lanes are sold: QDR and FDR10 are both 40. */
int speed_gbps(lane_speed speed);

typedef struct {
    lane_speed active, enabled; /* the second is the fastest that is both supported and enabled */
} port_speeds;

/* From a port's PortInfo. `owner_info` says which of its fields count: a switch's is port 0's, and otherwise the same.
 */
port_speeds speeds_decode(uint8_t *info, uint8_t *owner_info);
