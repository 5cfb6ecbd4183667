/* Finds and loads the module for a kind of network. */
#include "net/net.h"

#include <dlfcn.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"

const char *net_kind_name(net_kind kind)
{
    return kind == NET_XDP ? "xdp" : kind == NET_DPDK ? "dpdk" : "sockets";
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

/* cmake/net.cmake makes both places: in the build folder, and under the prefix. */
static bool find_module(const char *name, const char *folder, char path[PATH_MAX])
{
    static const char *const places[] = {"net", "../lib/tickwire/net"};
    if (folder)
        return path_format(path, "%s/%s.so", folder, name) == 0 && access(path, F_OK) == 0;
    char program[PATH_MAX] = "";
    char *end = readlink("/proc/self/exe", program, sizeof program - 1) > 0 ? strrchr(program, '/') : NULL;
    for (size_t i = 0; end && i < COUNT_OF(places); i++)
        if (path_format(path, "%.*s/%s/%s.so", (int)(end - program), program, places[i], name) == 0 &&
            access(path, F_OK) == 0)
            return true;
    return false;
}

int net_load(net_kind kind, const char *module_folder, const net_module **out)
{
    char path[PATH_MAX];
    const char *name = net_kind_name(kind);
    if (!find_module(name, module_folder, path))
        return error_set(-ENOTSUP, "this Tickwire was built without %s, which needs the headers of lwIP and of %s",
                         name, kind == NET_XDP ? "libxdp" : "DPDK");
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (!library)
        return error_set(-ENOTSUP, "cannot load the module for %s: %s", name, dlerror());
    *out = dlsym(library, "tickwire_net_module");
    dlclose(library);
    if (!*out || strcmp((*out)->version, TICKWIRE_VERSION) != 0)
        return error_set(-ENOEXEC, "%s does not belong to Tickwire %s", path, TICKWIRE_VERSION);
    return 0;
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
