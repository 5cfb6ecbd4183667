#include "trade/tools/run/taps.h"

#include <strings.h>
#include <unistd.h>

#include "base/namespace.h"
#include "trade/roles/gateway/trigger/simulated.h"

static int begin(const run_request *request)
{
    const rtl_module *card;
    const net_module *stack;
    if (request->address || request->feed || request->etcd ||
        (request->transport && strcasecmp(request->transport, "rdma") == 0))
        return error_set(-EINVAL,
                         "it runs in a network of its own, so --address, --feed, --etcd and rdma do not apply");
    TRY(simulated_card_load(&card));
    TRY(net_load(NET_TAP, NULL, &stack));
    if (access("/dev/net/tun", R_OK | W_OK) != 0)
        return error_errno("it needs /dev/net/tun");
    return namespace_enter();
}

int taps_begin(const run_request *request)
{
    int result = begin(request);
    return result < 0 ? error_wrap(result, "--trigger rtl") : 0;
}

int taps_add(unsigned number, char name[NET_NAME_SIZE])
{
    char address[32];
    snprintf(name, NET_NAME_SIZE, "card%u", number);
    snprintf(address, sizeof address, "10.98.%u.1/24", number);
    TRY(IP("tuntap", "add", name, "mode", "tap"));
    TRY(IP("address", "add", address, "dev", name));
    return IP("link", "set", name, "arp", "off", "up");
}
