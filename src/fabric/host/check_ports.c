/* Each port's state, rate and MTU. */
#include <inttypes.h>
#include <string.h>

#include "fabric/host/checks.h"

enum { PLANNED_MTU = 2048, PLAIN_ETHERNET_MTU = 1024 };

static void check_state(host *self, const port_state *port, bool has_other)
{
    const host_port *shown = &port->shown;
    if (strcmp(shown->state, "INIT") == 0 || strcmp(shown->state, "ARMED") == 0)
        FAIL("port_init", port->name,
             "run sminfo, and if no master answers: systemctl start opensm, on a management host",
             "The port is %s: the cable works, but no subnet manager has configured it, so it carries nothing.",
             shown->state);
    else if (has_other && strcmp(shown->physical_state, "Disabled") == 0 && port->is_infiniband)
        INFO("port_disabled", port->name, NULL, "The port has been switched off.");
    else if (strcmp(shown->state, "unknown") != 0)
        findings_add(self->found, "port_down", has_other ? SEVERITY_WARNING : SEVERITY_ERROR, port->name,
                     port->is_infiniband
                         ? "check the cable and the switch's port; disable a spare port with ibportstate"
                         : TEXT("ip link set %s up, then check the cable and the switch's port",
                                host_word(self, shown->interface)),
                     "The port is %s (%s), so it carries nothing and cannot take over from another.", shown->state,
                     shown->physical_state);
}

static bool is_alike(const port_state *port, const port_state *other)
{
    return other->is_active && strcmp(port->shown.link_layer, other->shown.link_layer) == 0 &&
           (port->card == other->card ||
            (port->card->board && other->card->board && strcmp(port->card->board, other->card->board) == 0));
}

static void check_rate(host *self, const port_state *port)
{
    const char *fix = "reseat or replace the cable, and check the speed of the switch's port";
    /* --rate is that of the whole port. Ports of one model are compared cable by cable, since only some may be bonds.
     */
    int64_t expected = self->request.rate_mbps, rate = expected ? port->shown.rate_mbps : port->link_rate_mbps;
    if (port->bond.mode && !port->bond.shares_load && rate * (int64_t)port->bond.count >= expected && expected)
        fix = TEXT("in the mode %s a bond has one member's rate: expect that, or use 802.3ad",
                   host_word(self, port->bond.mode));
    else if (port->bond.mode)
        fix = TEXT("see that every member of %s has a link at its full speed", host_word(self, port->shown.interface));
    const char *source = "was expected";
    if (rate == HOST_UNKNOWN || (port->card->is_software && !expected))
        return;
    FOR_EACH_PORT (other)
        if (!self->request.rate_mbps && is_alike(port, other) && other->link_rate_mbps > expected) {
            expected = other->link_rate_mbps;
            source = TEXT("is the rate of %s, of the same model", other->name);
        }
    if (rate < expected)
        WARN("port_slow", port->name, fix, "It runs at %g Gb/s, but %g %s. A burst queues that much longer.",
             (double)rate / 1000, (double)expected / 1000, source);
    else if (port->is_narrow && port->is_infiniband && !self->request.rate_mbps)
        WARN("port_slow", port->name, fix, "It runs at %g Gb/s on one lane, where a sound cable gives four or two.",
             (double)rate / 1000);
}

static void check_mtu(host *self, const port_state *port)
{
    int64_t mtu = port->shown.mtu, expected = PLANNED_MTU;
    if (mtu == HOST_UNKNOWN) {
        INFO("unknown", TEXT("MTU of %s", port->name), "ibv_devinfo shows it as active_mtu",
             "Not checked: no file holds it, and the card could not be asked.");
        return;
    }
    FOR_EACH_PORT (other)
        if (is_alike(port, other))
            expected = MAX(expected, other->shown.mtu);
    bool is_plain = !port->is_infiniband && mtu == PLAIN_ETHERNET_MTU && expected == PLANNED_MTU;
    if (mtu < expected)
        findings_add(
            self->found, "mtu_small", is_plain ? SEVERITY_INFO : SEVERITY_WARNING, port->name,
            port->is_infiniband ? "find the link that limits it with tickwire fabric check"
                                : TEXT("ip link set %s mtu %d, and as much on every switch and peer",
                                       host_word(self, port->shown.interface), expected > PLANNED_MTU ? 4200 : 2200),
            "The MTU is %" PRId64 ", below %" PRId64 ", so a longer message takes more packets.", mtu, expected);
}

void host_check_ports(host *self)
{
    bool has_active = false;
    FOR_EACH_PORT (port)
        has_active |= port->is_active;
    FOR_EACH_PORT (port) {
        if (port->is_active) {
            check_rate(self, port);
            check_mtu(self, port);
        } else {
            check_state(self, port, has_active);
        }
    }
}
