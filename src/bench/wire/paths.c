#include "bench/wire/paths.h"

#include <limits.h>
#include <unistd.h>

#include "net/net.h"

static int check_module(net_kind kind)
{
    const net_module *module;
    TRY(net_load(kind, NULL, &module));
    return geteuid() == 0 ? 0 : error_set(-EPERM, "it needs root");
}

static int check_xdp(bool is_on_one_host)
{
    (void)is_on_one_host;
    return check_module(NET_XDP);
}

static void configure_xdp(FILE *process, const wire_lane *lane)
{
    fprintf(process, "network = xdp\ninterface = %s\ndecoys = %s\n", lane->interface, lane->folder ? "yes" : "no");
}

static int check_dpdk(bool is_on_one_host)
{
    TRY(check_module(NET_DPDK));
    if (!is_on_one_host)
        return error_set(-ENOTSUP, "memif joins two processes of one host");
    return access("/dev/net/tun", W_OK) == 0 ? 0 : error_errno("it needs /dev/net/tun");
}

static void configure_dpdk(FILE *process, const wire_lane *lane)
{
    char arguments[2 * PATH_MAX];
    memif_write_arguments(arguments, sizeof arguments, lane, false);
    fprintf(process, "network = dpdk\ninterface = %s\ndpdk = %s\n", lane->interface, arguments);
}

const wire_path wire_paths[] = {
    [WIRE_PATH_BARE] = {.name = "bare",
                        .about = "one spinning thread on kernel sockets, which answers with fixed bytes",
                        .open_far = kernel_port_open},
    {.name = "sockets",
     .about = "the live feed, a strategy, the risk checks, the journal and FIX, on kernel sockets",
     .open_far = kernel_port_open},
    {.name = "xdp",
     .about = "the same on AF_XDP and lwIP, with decoy frames unless the far end is another host",
     .check = check_xdp,
     .configure = configure_xdp,
     .open_far = kernel_port_open},
    {.name = "dpdk",
     .about = "the same on DPDK over memif, which is shared memory and NO CARD",
     .check = check_dpdk,
     .configure = configure_dpdk,
     .open_far = memif_port_open,
     .is_call_to_call = true},
    {.name = "armed",
     .about = "as sockets, but the order was armed before the tick, and the gateway's trigger sends it",
     .open_far = kernel_port_open,
     .armed_cores = 1},
    {.name = "armed3",
     .about = "the same with three replicas, all on the trader's one thread",
     .open_far = kernel_port_open,
     .armed_cores = 3},
};
const unsigned wire_path_count = COUNT_OF(wire_paths);
_Static_assert(COUNT_OF(wire_paths) <= WIRE_PATHS_MAX, "each path has a row in the result");
