/* Huge pages, swap, overcommit and NUMA. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "fabric/host/checks.h"

#define HUGE_PAGES "sys/kernel/mm/transparent_hugepage/"
#define SYSCTL_FIX(setting) "echo " setting " >> /etc/sysctl.d/99-tickwire.conf && sysctl --system"
#define HUGE_PAGES_FIX(file, value)                                                                                    \
    "echo " value " > /" HUGE_PAGES file "; the plan's hosts/hugepages.conf does so at boot"

/* A setting is bad if its file holds that text. */
static const struct {
    const char *id, *what, *path, *bad;
    severity level;
    const char *fix, *message;
} settings[] = {
    {"huge_pages", "huge pages", HUGE_PAGES "enabled", "[always]", SEVERITY_WARNING,
     HUGE_PAGES_FIX("enabled", "madvise"),
     "Transparent huge pages are 'always', so the kernel may stall a thread to collapse its pages."},
    {"huge_pages", "huge pages", HUGE_PAGES "enabled", "[never]", SEVERITY_WARNING,
     HUGE_PAGES_FIX("enabled", "madvise"),
     "Transparent huge pages are 'never', so buffers lie on small pages and miss the TLB more often."},
    {"huge_pages", "huge pages", HUGE_PAGES "defrag", "[always]", SEVERITY_WARNING, HUGE_PAGES_FIX("defrag", "madvise"),
     "Defragmenting is 'always', so a page fault may wait while memory is compacted."},
    {"huge_pages", "huge pages", HUGE_PAGES "shmem_enabled", "[never]", SEVERITY_INFO,
     HUGE_PAGES_FIX("shmem_enabled", "advise"), "Shared memory gets no huge pages, so rings miss the TLB more often."},
    {"overcommit", "overcommit", "proc/sys/vm/overcommit_memory", "2", SEVERITY_WARNING,
     SYSCTL_FIX("vm.overcommit_memory=0"),
     "Overcommit is strict, so mapping a ring or a table can fail while memory is still free."},
    {"numa_balancing", NULL, "proc/sys/kernel/numa_balancing", "1", SEVERITY_WARNING,
     SYSCTL_FIX("kernel.numa_balancing=0"),
     "NUMA balancing is on. It unmaps a process's pages to see who uses them, and each then costs a page fault."},
};

static void check_settings(host *self)
{
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        /* A row with no `what` is for an optional kernel feature, so a missing file is no `unknown` finding. */
        const char *path = settings[i].path;
        const char *text = settings[i].what ? host_need(self, settings[i].what, path) : tree_text(&self->tree, path);
        if (text && strstr(text, settings[i].bad))
            findings_add(self->found, settings[i].id, settings[i].level, TEXT("/%s", path), settings[i].fix, "%s",
                         settings[i].message);
    }
}

static void check_swap(host *self)
{
    const char *text = tree_text(&self->tree, "proc/meminfo");
    const char *total = host_field(self, text, "SwapTotal:"), *unused = host_field(self, text, "SwapFree:");
    if (!total || !unused) {
        host_unknown(self, "swap", "proc/meminfo");
        return;
    }
    uint64_t total_kib = strtoull(total, NULL, 10), used_kib = total_kib - MIN(total_kib, strtoull(unused, NULL, 10));
    if (total_kib)
        findings_add(self->found, "swap", used_kib ? SEVERITY_WARNING : SEVERITY_INFO, "/proc/meminfo",
                     "swapoff -a, and remove swap from /etc/fstab",
                     "%" PRIu64 " of %" PRIu64
                     " KiB of swap are in use. A thread that touches a swapped page waits for the disk.",
                     used_kib, total_kib);
}

static void check_placement(host *self)
{
    cpu_set_t near = {0}, local;
    const char *places = "";
    FOR_EACH_CARD (card) {
        const char *path = TEXT("%s/device/local_cpulist", card->path);
        if (card->is_software || !card->is_active)
            continue;
        if (!host_read_cores(self, path, &local) || !CPU_COUNT(&local)) {
            host_unknown(self, "NUMA placement", path);
            return;
        }
        CPU_OR(&near, &near, &local);
        places = TEXT("%s %s is beside cores %s.", places, card->name, host_cores_text(self, &local));
    }
    cpu_set_t far = cores_without(&self->trading, &near);
    if (places[0] && CPU_COUNT(&far))
        WARN("numa_remote", TEXT("cores %s", host_cores_text(self, &far)),
             TEXT("choose each cpu= in the cluster file from %s", host_cores_text(self, &near)),
             "These cores are on another NUMA node than the cards, so every message crosses between sockets.%s",
             places);
}

void host_check_memory(host *self)
{
    check_settings(self);
    check_swap(self);
    check_placement(self);
}
