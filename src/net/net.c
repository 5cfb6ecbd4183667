/* Finds and loads the module for a kind of network. */
#include "net/net.h"

#include <string.h>

#include "base/log.h"
#include "base/prefix.h"

const char *net_kind_name(net_kind kind)
{
    return kind == NET_XDP ? "xdp" : kind == NET_DPDK ? "dpdk" : kind == NET_TAP ? "tap" : "sockets";
}

int net_parse_interfaces(const char *list, net_interfaces *out)
{
    static const char separators[] = ", \t";
    *out = (net_interfaces){0};
    for (const char *at = list; *(at += strspn(at, separators));) {
        int length = (int)strcspn(at, separators);
        if (out->count == NET_INTERFACES_MAX)
            return error_set(-E2BIG, "a process takes at most %d interfaces", NET_INTERFACES_MAX);
        if (length >= NET_NAME_SIZE || (int)strcspn(at, "/:") < length)
            return error_set(-EINVAL, "'%.*s' is no name of an interface, such as eth1", length, at);
        char *name = memcpy(out->names[out->count], at, (size_t)length);
        for (unsigned i = 0; i < out->count; i++)
            if (strcmp(out->names[i], name) == 0)
                return error_set(-EINVAL, "%s is named twice", name);
        out->count++;
        at += length;
    }
    return out->count ? 0 : error_set(-EINVAL, "it names no interface");
}

int net_load(net_kind kind, const char *module_folder, const net_module **out)
{
    const char *name = net_kind_name(kind);
    const void *module = NULL;
    int result = prefix_load_module("net", name, module_folder, "tickwire_net_module", &module);
    if (result == -ENOENT)
        return error_set(-ENOTSUP, "this Tickwire was built without %s, which needs the headers of lwIP%s", name,
                         kind == NET_XDP    ? " and of libxdp"
                         : kind == NET_DPDK ? " and of DPDK"
                                            : "");
    *out = module;
    return result;
}

int net_open(const net_config *config, net_stack **out)
{
    const net_module *module;
    TRY(net_load(config->kind, config->module_folder, &module));
    return net_result(module, module->open(config, log_line, out));
}

void net_close(net_stack *self)
{
    if (self)
        self->module->close(self);
}
