#include "fabric/topology/speed.h"

#include <infiniband/mad.h>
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

enum {
    CAPABILITY_EXTENDED_SPEEDS = 1 << 14,
    CAPABILITY_SECOND_MASK = 1 << 15,
    CAPABILITY2_EXTENDED_SPEEDS_2 = 1 << 11,
    EXTENDED_SPEEDS_OFF = 30, /* in LinkSpeedExtEnabled, where it is no mask */
};

/* LinkSpeedExtActive2, Supported2 and Enabled2 share this byte. Only a recent libibmad has names for them. */
enum { SPEEDS_2_BYTE = 56, XDR_ACTIVE = 1 << 5, XDR_SUPPORTED = 1 << 3, XDR_ENABLED = 1 };

static lane_speed fastest_of(unsigned basic, unsigned extended)
{
    static const lane_speed by_bit[] = {SPEED_SDR, SPEED_DDR, SPEED_QDR, SPEED_FDR, SPEED_EDR, SPEED_HDR, SPEED_NDR};
    unsigned mask = (basic & 7) | (extended & 15) << 3;
    return mask ? by_bit[31 - __builtin_clz(mask)] : SPEED_UNKNOWN;
}

port_speeds speeds_decode(uint8_t *info, uint8_t *owner_info)
{
    unsigned capabilities = mad_get_field(owner_info, 0, IB_PORT_CAPMASK_F), active = 0, enabled = 0, newest = 0;
    if (capabilities & CAPABILITY_EXTENDED_SPEEDS) {
        active = mad_get_field(info, 0, IB_PORT_LINK_SPEED_EXT_ACTIVE_F);
        enabled = mad_get_field(info, 0, IB_PORT_LINK_SPEED_EXT_ENABLED_F);
        enabled =
            enabled == EXTENDED_SPEEDS_OFF ? 0 : enabled & mad_get_field(info, 0, IB_PORT_LINK_SPEED_EXT_SUPPORTED_F);
        if (capabilities & CAPABILITY_SECOND_MASK &&
            mad_get_field(owner_info, 0, IB_PORT_CAPMASK2_F) & CAPABILITY2_EXTENDED_SPEEDS_2)
            newest = info[SPEEDS_2_BYTE];
    }
    unsigned basic =
        mad_get_field(info, 0, IB_PORT_LINK_SPEED_SUPPORTED_F) & mad_get_field(info, 0, IB_PORT_LINK_SPEED_ENABLED_F);
    return (port_speeds){
        .active =
            newest & XDR_ACTIVE ? SPEED_XDR : fastest_of(mad_get_field(info, 0, IB_PORT_LINK_SPEED_ACTIVE_F), active),
        .enabled = newest & XDR_SUPPORTED && newest & XDR_ENABLED ? SPEED_XDR : fastest_of(basic, enabled),
    };
}
