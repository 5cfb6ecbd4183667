#include "fabric/topology/speed.h"

#include <string.h>
#include <strings.h>

static const struct {
    const char *name;
    int gbps;
} speeds[SPEED_COUNT] = {{"???", 0},  {"SDR", 10},  {"DDR", 20},  {"QDR", 40},  {"FDR10", 40},
                         {"FDR", 56}, {"EDR", 100}, {"HDR", 200}, {"NDR", 400}, {"XDR", 800}};

const char *speed_name(lane_speed speed)
{
    return speeds[speed].name;
}

lane_speed speed_named(const char *name, size_t length)
{
    for (lane_speed speed = SPEED_SDR; speed < SPEED_COUNT; speed++)
        if (strlen(speeds[speed].name) == length && strncasecmp(speeds[speed].name, name, length) == 0)
            return speed;
    return SPEED_UNKNOWN;
}

int speed_gbps(lane_speed speed)
{
    return speeds[speed].gbps;
}
