/* PortInfo as bytes, at the offsets of the InfiniBand specification. ibsim has no speed above HDR. */
#include "fabric/topology/speed.h"
#include "support/test.h"

typedef struct {
    uint8_t bytes[64];
} port_info;

/* A port that can do and runs at NDR, and has a second mask of capabilities. */
static port_info ndr_port(void)
{
    return (port_info){{[22] = 0xc0, [32] = 0x70, [35] = 0x47, [62] = 0x8f, [63] = 0x0f}};
}

static void assert_speeds(port_info info, port_info owner, lane_speed active, lane_speed enabled)
{
    port_speeds found = speeds_decode(info.bytes, owner.bytes);
    assert_string_equal(speed_name(found.active), speed_name(active));
    assert_string_equal(speed_name(found.enabled), speed_name(enabled));
}

static void xdr_counts_where_the_owner_has_the_capability(void **state)
{
    (void)state;
    port_info port = ndr_port(), owner = ndr_port();
    port.bytes[56] = 0x29;
    assert_speeds(port, owner, SPEED_NDR, SPEED_NDR);
    owner.bytes[60] = 0x08;
    assert_speeds(port, owner, SPEED_XDR, SPEED_XDR);
    port.bytes[56] = 0x09;
    assert_speeds(port, owner, SPEED_NDR, SPEED_XDR);
    port.bytes[56] = 0x08;
    assert_speeds(port, owner, SPEED_NDR, SPEED_NDR);
}

static void extended_speeds_that_are_switched_off_are_not_enabled(void **state)
{
    (void)state;
    port_info port = ndr_port();
    assert_speeds(port, (port_info){{0}}, SPEED_QDR, SPEED_QDR);
    port.bytes[62] = 0x0f;
    port.bytes[63] = 30;
    assert_speeds(port, port, SPEED_QDR, SPEED_QDR);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(xdr_counts_where_the_owner_has_the_capability),
        cmocka_unit_test(extended_speeds_that_are_switched_off_are_not_enabled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
