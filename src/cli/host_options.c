/* Reads the options that describe a host, and finds what a cluster file's processes ask of it. */
#include "cli/host_options.h"

#include <string.h>

#include "base/error.h"
#include "base/nearest.h"
#include "base/number.h"
#include "fabric/host/cores.h"
#include "trade/cluster/cluster.h"

static int add_bypass(const process_section *process, host_request *request)
{
    if (process->network == NET_SOCKETS)
        return 0;
    if (request->bypass_count == HOST_BYPASSES_MAX)
        return error_set(-E2BIG, "over %d processes bypass the kernel; name this host's with --process",
                         HOST_BYPASSES_MAX);
    host_bypass *added = &request->bypasses[request->bypass_count++];
    TRY(process_net_config(process, &added->config));
    added->config.dpdk_arguments = NULL;
    snprintf(added->process, sizeof added->process, "%s", process->head.name);
    snprintf(added->dpdk, sizeof added->dpdk, "%s", process->dpdk ? process->dpdk : "");
    return 0;
}

static int add_process(const cluster *layout, const process_section *process, cpu_set_t *out, host_request *request)
{
    TRY(add_bypass(process, request));
    if (process->cpu == UNSET)
        return 0;
    if (CPU_ISSET((size_t)process->cpu, out))
        return error_set(-EINVAL,
                         "%s:%d: %s has cpu = %d, as another process does; name this host's with --process, or give "
                         "each its own core",
                         layout->path, (int)process->head.line, process->head.name, (int)process->cpu);
    CPU_SET((size_t)process->cpu, out);
    return 0;
}

static int add_named(const cluster *layout, const char *name, cpu_set_t *out, host_request *request)
{
    const process_section *process = CLUSTER_FIND(process_section, layout, name);
    if (process)
        return add_process(layout, process, out, request);
    nearest guess = {.typed = name};
    FOR_EACH_SECTION (each, layout, SECTION_PROCESS)
        nearest_offer(&guess, each->name);
    return error_set(-ENOENT, "%s has no process %s; the nearest is %s", layout->path, name,
                     guess.best ? guess.best : "none");
}

/* A process with a launcher runs on another host. */
static int add_cluster(const cli_args *args, const cluster *layout, host_request *out)
{
    cpu_set_t pinned = {0};
    const char *name;
    for (int i = 0; (name = cli_text_at(args, "process", i)); i++)
        TRY(add_named(layout, name, &pinned, out));
    FOR_EACH_OF (process_section, each, layout)
        if (!cli_has(args, "process") && !each->launcher)
            TRY(add_process(layout, each, &pinned, out));
    CPU_OR(&out->cores, &out->cores, &pinned);
    return 0;
}

static int read_processes(const cli_args *args, host_request *out)
{
    if (cores_parse(cli_text(args, "cores", ""), &out->cores) < 0)
        return error_wrap(-EINVAL, "--cores");
    if (!cli_has(args, "cluster"))
        return cli_has(args, "process") ? error_set(-EINVAL, "--process needs --cluster") : 0;
    cluster layout = {0};
    int result = cluster_load(cli_text(args, "cluster", ""), &layout);
    if (result >= 0)
        result = add_cluster(args, &layout, out);
    cluster_free(&layout);
    return result;
}

int host_options_read(const cli_args *args, host_request *out)
{
    *out = (host_request){
        .root = cli_text(args, "root", NULL),
        .service = cli_text(args, "service", NULL),
        .firmware = cli_text(args, "firmware", NULL),
        .driver = cli_text(args, "driver", NULL),
        .qos_file = cli_text(args, "qos", NULL),
        .ethtool_file = cli_text(args, "ethtool", NULL),
    };
    if (out->service && strchr(out->service, '/'))
        return error_set(-EINVAL, "--service takes a unit's name, not a path");
    const char *rate = cli_text(args, "rate", NULL);
    if (rate && (decimal_parse(rate, strlen(rate), 3, &out->rate_mbps) < 0 || out->rate_mbps <= 0))
        return error_set(-EINVAL, "--rate: '%s' is not a number of Gb/s, such as 100", rate);
    int64_t dscp = 0;
    TRY(cli_integer(args, "dscp", 1, 63, &dscp));
    out->dscp = (int)dscp;
    return read_processes(args, out);
}
