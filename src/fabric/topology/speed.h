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
