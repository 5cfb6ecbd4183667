/* The trading cores: speed, sleep, isolation, siblings and the clock. */
#include <inttypes.h>
#include <string.h>

#include "base/number.h"
#include "fabric/host/checks.h"

#define CPUS "sys/devices/system/cpu"

enum { WAKE_US_MAX = 10 };

static void check_governor(host *self, const cpu_set_t *cores)
{
    cpu_set_t slow = {0};
    const char *seen = NULL;
    FOR_EACH_CORE (core, cores) {
        const char *governor = host_need(self, "governor", TEXT(CPUS "/cpu%zu/cpufreq/scaling_governor", core));
        if (governor && strcmp(governor, "performance") != 0) {
            CPU_SET(core, &slow);
            seen = seen ? seen : governor;
        }
    }
    const char *list = host_cores_text(self, &slow);
    if (seen)
        WARN("governor", TEXT("cores %s", list), TEXT("cpupower -c %s frequency-set -g performance", list),
             "The governor is %s, not performance, so the first message after a lull meets a slow core.", seen);
}

/* The longest that the core may take to wake. Its own limit is "n/a" for no sleep at all, and 0 for no limit. */
static int64_t wake_us(host *self, size_t core)
{
    const char *folder = TEXT(CPUS "/cpu%zu/cpuidle", core);
    const char *limit = tree_text(&self->tree, TEXT(CPUS "/cpu%zu/power/pm_qos_resume_latency_us", core));
    int64_t limit_us = 0, longest_us = 0, latency_us;
    if (limit && integer_parse(limit, 0, INT32_MAX, &limit_us) < 0 && strcmp(limit, "n/a") == 0)
        return 0;
    tree_folder states = tree_list(&self->tree, folder);
    if (!states.exists)
        host_unknown(self, "C-states", folder);
    FOR_EACH_NAME (state, states) {
        int64_t is_disabled = 0;
        if (strncmp(state, "state", 5) != 0)
            continue;
        tree_number(&self->tree, TEXT("%s/%s/disable", folder, state), &is_disabled);
        if (!is_disabled && host_need_number(self, "C-states", TEXT("%s/%s/latency", folder, state), &latency_us) &&
            (!limit_us || latency_us <= limit_us))
            longest_us = MAX(longest_us, latency_us);
    }
    return longest_us;
}

static void check_sleep(host *self, const cpu_set_t *cores)
{
    cpu_set_t deep = {0};
    int64_t longest_us = 0;
    FOR_EACH_CORE (core, cores) {
        int64_t us = wake_us(self, core);
        if (us > WAKE_US_MAX)
            CPU_SET(core, &deep);
        longest_us = MAX(longest_us, us);
    }
    const char *list = host_cores_text(self, &deep);
    if (list[0])
        WARN("c_states", TEXT("cores %s", list), TEXT("cpupower -c %s idle-set -D %d", list, WAKE_US_MAX + 1),
             "A C-state that takes %" PRId64
             " us to leave is enabled. A thread that has slept pays that on its next message.",
             longest_us);
}

/* Gives the trading cores that a list of the kernel's lacks, or "". */
static const char *cores_lacking(host *self, const char *what, const char *path)
{
    cpu_set_t listed;
    if (!host_read_cores(self, path, &listed)) {
        host_unknown(self, what, path);
        return "";
    }
    cpu_set_t lacking = cores_without(&self->trading, &listed);
    return host_cores_text(self, &lacking);
}

static void check_isolation(host *self)
{
    cpu_set_t wanted;
    CPU_OR(&wanted, &self->trading, &self->isolated);
    const char *all = host_cores_text(self, &wanted);
    const char *fix =
        TEXT("add isolcpus=managed_irq,domain,%s nohz_full=%s rcu_nocbs=%s to the kernel's command line, and restart",
             all, all, all);
    const char *list = cores_lacking(self, "online cores", CPUS "/online");
    if (list[0])
        FAIL("core_offline", TEXT("cores %s", list),
             TEXT("choose each cpu= in the cluster file from %s", host_cores_text(self, &self->online)),
             "These cores are absent or offline, so a process that is pinned to one cannot start.");
    list = cores_lacking(self, "isolation", CPUS "/isolated");
    if (list[0])
        WARN("core_shared", TEXT("cores %s", list), fix,
             "These cores are not isolated, so the scheduler may give one to another task for milliseconds.");
    list = cores_lacking(self, "timer tick", CPUS "/nohz_full");
    if (list[0])
        INFO("core_ticks", TEXT("cores %s", list), fix,
             "These cores are not in nohz_full, so the timer interrupts them up to 1,000 times a second.");
}

/* A sibling does no harm while it is isolated and nothing is pinned to it. */
static void check_siblings(host *self, const cpu_set_t *cores)
{
    FOR_EACH_CORE (core, cores) {
        const char *path = TEXT(CPUS "/cpu%zu/topology/thread_siblings_list", core);
        cpu_set_t siblings;
        if (!host_read_cores(self, path, &siblings))
            host_unknown(self, "SMT siblings", path);
        FOR_EACH_CORE (other, &siblings) {
            bool trades = CPU_ISSET(other, &self->trading);
            if (trades ? other > core : !CPU_ISSET(other, &self->isolated) && CPU_ISSET(other, &self->online))
                WARN("smt_sibling", TEXT("core %zu", core),
                     TEXT("%secho 0 > /" CPUS "/cpu%zu/online, or boot with nosmt",
                          trades ? "pin nothing to the sibling, then: " : "", other),
                     "Core %zu is its SMT sibling and %s. The two share one core's caches and units.", other,
                     trades ? "is a trading core too" : "runs other work");
        }
    }
}

static void check_clock(host *self)
{
    static const char path[] = "sys/devices/system/clocksource/clocksource0/current_clocksource";
    const char *source = host_need(self, "clock source", path);
    if (!source || strcmp(source, "tsc") == 0 || strcmp(source, "arch_sys_counter") == 0)
        return;
    bool is_quick = strcmp(source, "kvm-clock") == 0 || strstr(source, "tsc_page");
    findings_add(self->found, "clock_source", is_quick ? SEVERITY_INFO : SEVERITY_WARNING, TEXT("/%s", path),
                 TEXT("echo tsc > /%s; if that is refused, dmesg | grep -i tsc says why", path),
                 "The clock source is %s%s.", source,
                 is_quick ? ", so this is a virtual machine, whose host may take a core away at any time"
                          : ", which is far slower to read than the processor's own counter");
}

void host_check_cpu(host *self)
{
    cpu_set_t cores = self->online;
    check_clock(self);
    if (CPU_COUNT(&self->trading)) {
        if (CPU_COUNT(&cores))
            CPU_AND(&cores, &cores, &self->trading);
        else
            cores = self->trading;
        check_isolation(self);
        check_siblings(self, &cores);
    } else {
        INFO("unknown", "trading cores", "give --cluster FILE with a cpu= for each process, or --cores LIST",
             "No core is named or isolated, so isolation, SMT siblings, NUMA placement and interrupts were not "
             "checked.");
    }
    if (!CPU_COUNT(&cores)) {
        tree_folder entries = tree_list(&self->tree, CPUS);
        FOR_EACH_NAME (name, entries)
            if (strncmp(name, "cpu", 3) == 0)
                cores_parse(name + 3, &cores); /* cpufreq and cpuidle add nothing */
    }
    if (!CPU_COUNT(&cores))
        host_unknown(self, "governor and C-states", CPUS "/online");
    check_governor(self, &cores);
    check_sleep(self, &cores);
}
