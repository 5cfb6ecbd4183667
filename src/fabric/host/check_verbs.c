/* What the verbs libraries meet on this host: a daemon that answers for routes, and a kernel that is unsafe to fork. */
#include <stdlib.h>
#include <string.h>

#include "fabric/host/checks.h"

/* As ibacm reads its file: names in any letter case, and the last line wins. */
static bool ibacm_serves_programs(host *self)
{
    bool serves = true;
    tree_folder lines = tree_split(&self->tree, tree_text(&self->tree, "etc/rdma/ibacm_opts.cfg"), "\n");
    FOR_EACH_NAME (line, lines) {
        char name[32], value[32];
        if (sscanf(line, "%31s%31s", name, value) == 2 && strcasecmp(name, "acme_plus_kernel_only") == 0)
            serves = strcasecmp(value, "yes") != 0 && strcasecmp(value, "true") != 0 && strtol(value, NULL, 0) == 0;
    }
    return serves;
}

static bool run_has(host *self, tree_folder run, const char *wanted)
{
    FOR_EACH_NAME (name, run)
        if (strcmp(name, wanted) == 0) {
            tree_copy_name(&self->tree, "run", name);
            return true;
        }
    return false;
}

/* librdmacm calls ibacm through these two names. systemd makes the first whatever ibacm's own file says. */
static void check_ibacm(host *self)
{
    tree_folder run = tree_list(&self->tree, "run");
    bool has_socket = run_has(self, run, "ibacm.sock") && run_has(self, run, "ibacm-unix.sock");
    bool is_running = host_processes(self, "comm", "ibacm").count > 0;
    if (has_socket || (is_running && (run_has(self, run, "ibacm.port") || ibacm_serves_programs(self))))
        WARN("ibacm", "ibacm",
             "put 'acme_plus_kernel_only yes' in /etc/rdma/ibacm_opts.cfg, remove the line Symlinks= with systemctl "
             "edit "
             "--full ibacm.socket, then: rm -f /run/ibacm.sock && systemctl restart ibacm",
             "It answers programs that ask for a route. An answer can take seconds, and ignores the ToS, so a link's "
             "class= may not choose its service level.");
}

static void check_fork(host *self)
{
    const char *release = tree_text(&self->tree, "proc/sys/kernel/osrelease");
    char *rest = NULL;
    long major = release ? strtol(release, &rest, 10) : 0,
         minor = major && *rest == '.' ? strtol(rest + 1, NULL, 10) : 0;
    if (!major)
        host_unknown(self, "fork safety", "proc/sys/kernel/osrelease");
    else if (major < 5 || (major == 5 && minor < 12))
        INFO("fork_unsafe", release,
             "set RDMAV_FORK_SAFE=1 for a strategy that also uses another RDMA library and starts child processes",
             "Before Linux 5.12, unless its vendor has mended that, a fork can move pages from under a card. Tickwire "
             "asks verbs to guard against it, which works only if no other library in the process has used a card "
             "first.");
}

void host_check_verbs(host *self)
{
    bool has_infiniband = false;
    FOR_EACH_PORT (port)
        has_infiniband |= port->is_infiniband;
    if (has_infiniband)
        check_ibacm(self);
    if (self->card_count)
        check_fork(self);
}
