/* Rehearses a takeover: the real OpenSM, twice, on a private ibsim. Each program runs with no shell. */
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/child.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "fabric/topology/takeover.h"

enum { SIMULATOR, MASTER, STANDBY, WATCHER, PROCESS_COUNT };
enum { PATIENCE_S = 120, POLL_MS = 20 };

static const char *const process_names[PROCESS_COUNT] = {"ibsim", "master", "standby", "watcher"};

typedef struct {
    const expected_fabric *plan;
    char folder[PATH_MAX], library[PATH_MAX];
    const char *socket_name;
    pid_t pids[PROCESS_COUNT];
} rehearsal;

static volatile sig_atomic_t is_interrupted;

static void note_interruption(int number)
{
    is_interrupted = number;
}

/* Each runs in a folder of its own, in which "log" takes its output. The watcher keeps our standard output. */
static int start(rehearsal *self, int process, const char *host, const char *const *words)
{
    char folder[PATH_MAX];
    TRY(path_format(folder, "%s/%s", self->folder, process_names[process]));
    TRY(folder_create(folder));
    char log_path[PATH_MAX], socket_name[PATH_MAX], cache[PATH_MAX], scratch[PATH_MAX], node[PATH_MAX],
        library[PATH_MAX];
    TRY(path_format(log_path, "%s/log", folder));
    TRY(path_format(socket_name, "IBSIM_SOCKNAME=%s", self->socket_name));
    TRY(path_format(cache, "OSM_CACHE_DIR=%s", folder));
    TRY(path_format(scratch, "OSM_TMP_DIR=%s", folder));
    TRY(path_format(node, "SIM_HOST=%s", host ? host : ""));
    TRY(path_format(library, "LD_PRELOAD=%s", self->library));
    /* Without a server's name the library uses only our own socket, and with the library no real port is opened. */
    const char *settings[] = {"IBSIM_SERVER_NAME", socket_name, cache, scratch, host ? node : NULL, library, NULL};
    int log = open(log_path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (log < 0)
        return error_errno("%s", log_path);
    pid_t pid = child_start(&(child_program){
        .words = words, .settings = settings, .folder = folder, .output = process == WATCHER ? 0 : log, .errors = log});
    close(log);
    self->pids[process] = MAX(pid, 0);
    return pid < 0 ? error_wrap(pid, "a rehearsal needs ibsim and opensm") : 0;
}

static bool file_holds(const char *path, const char *text)
{
    FILE *file = fopen(path, "re");
    char line[1024];
    bool is_there = false;
    while (file && !is_there && fgets(line, sizeof line, file))
        is_there = strstr(line, text);
    if (file)
        fclose(file);
    return is_there;
}

static void show_log(const rehearsal *self, int process)
{
    char path[PATH_MAX], line[1024];
    FILE *file = path_format(path, "%s/%s/log", self->folder, process_names[process]) == 0 ? fopen(path, "re") : NULL;
    while (file && fgets(line, sizeof line, file))
        if (!strstr(line, TAKEOVER_WATCHING) && !strstr(line, "ibwarn"))
            fputs(line, stderr);
    if (file)
        fclose(file);
}

/* Returns 0 once the file holds the text, or 1 with the status if the process ends first. `text` may be NULL. */
static int await(rehearsal *self, int process, const char *path, const char *text, int *status)
{
    int64_t deadline_ns = clock_now_ns() + PATIENCE_S * NS_PER_S;
    while (!text || !file_holds(path, text)) {
        if (is_interrupted)
            return error_set(-EINTR, "the rehearsal was interrupted");
        if (waitpid(self->pids[process], status, WNOHANG) != 0) {
            self->pids[process] = 0;
            show_log(self, process);
            return 1;
        }
        if (text && clock_now_ns() > deadline_ns)
            return error_set(-ETIMEDOUT, "the simulated %s did not reach '%s' in %d s", process_names[process], text,
                             PATIENCE_S);
        clock_sleep_ns(POLL_MS * NS_PER_MS);
    }
    return 0;
}

static int await_ready(rehearsal *self, int process, const char *path, const char *text)
{
    int status, result = await(self, process, path, text, &status);
    return result > 0 ? error_set(-EIO, "the simulated %s ended at its start; a rehearsal needs ibsim and opensm",
                                  process_names[process])
                      : result;
}

static int start_simulator(rehearsal *self)
{
    char topology_path[PATH_MAX], listening[PATH_MAX], nodes[24], switches[24], ports[24];
    const expected_fabric *plan = self->plan;
    TRY(path_format(topology_path, "%s/ibsim.topo", plan->folder));
    TRY(path_format(listening, "%s:ctl", self->socket_name));
    snprintf(nodes, sizeof nodes, "%zu", plan->cable_count + plan->switch_count + 1);
    snprintf(switches, sizeof switches, "%zu", plan->switch_count + 1);
    snprintf(ports, sizeof ports, "%zu", 2 * plan->cable_count + (PORT_NUMBER_MAX + 1) * (plan->switch_count + 1));
    TRY(start(self, SIMULATOR, NULL,
              (const char *[]){"ibsim", "-s", "-n", "-N", nodes, "-S", switches, "-P", ports, topology_path, NULL}));
    return await_ready(self, SIMULATOR, "/proc/net/unix", listening);
}

static int start_manager(rehearsal *self, int process, const char *ready)
{
    static const char *const names[] = {"opensm.conf", "partitions.conf", "qos-policy.conf", "root_guids.conf"};
    const expected_manager *manager = &self->plan->managers[process - MASTER];
    char files[COUNT_OF(names)][PATH_MAX], log[PATH_MAX];
    for (size_t i = 0; i < COUNT_OF(names); i++)
        TRY(path_format(files[i], "%s/%s/%s", self->plan->folder, manager->folder, names[i]));
    if (access(files[0], R_OK) < 0)
        return error_errno("%s", files[0]);
    TRY(path_format(log, "%s/%s/opensm.log", self->folder, process_names[process]));
    bool has_roots = access(files[3], R_OK) == 0;
    /* -d2 writes each line of the log at once. */
    TRY(start(self, process, manager->simulator_id,
              (const char *[]){"opensm", "-F", files[0], "-P", files[1], "-Y", files[2], "-f", log, "-d2",
                               "--dump_files_dir", ".", has_roots ? "-a" : NULL, files[3], NULL}));
    return await_ready(self, process, log, ready);
}

/* ibsim times out no packet, so a standby whose poll dies with its master would wait for ever. None is under way here.
 */
static void kill_master(rehearsal *self)
{
    kill(self->pids[STANDBY], SIGSTOP);
    clock_sleep_ns(300 * NS_PER_MS);
    child_kill(&self->pids[MASTER]);
    kill(self->pids[STANDBY], SIGCONT);
}

static int rehearse(rehearsal *self, const char *const *watcher)
{
    char log[PATH_MAX];
    int status = 0;
    TRY(start_simulator(self));
    TRY(start_manager(self, MASTER, "SUBNET UP"));
    TRY(start_manager(self, STANDBY, "Entering STANDBY state"));
    /* The master sweeps once more when it hears of the standby. */
    clock_sleep_ns(2 * NS_PER_S);
    TRY(path_format(log, "%s/%s/log", self->folder, process_names[WATCHER]));
    TRY(start(self, WATCHER, self->plan->managers[1].simulator_id, watcher));
    int result = await(self, WATCHER, log, TAKEOVER_WATCHING, &status);
    if (result == 0) {
        kill_master(self);
        result = await(self, WATCHER, NULL, NULL, &status);
    }
    TRY(result);
    return WIFEXITED(status) ? WEXITSTATUS(status) : error_set(-EIO, "the watcher died of signal %d", WTERMSIG(status));
}

static int find_library(char out[PATH_MAX])
{
    glob_t found;
    int result = glob("/usr/{lib/*,lib64,lib,local/lib}/umad2sim/libumad2sim.so", GLOB_BRACE, NULL, &found) == 0
                     ? path_format(out, "%s", found.gl_pathv[0])
                     : error_set(-ENOENT, "libumad2sim.so is not installed; it comes with ibsim (ibsim-utils)");
    globfree(&found);
    return result;
}

int takeover_rehearse(const expected_fabric *plan, const char *const *watcher)
{
    rehearsal self = {.plan = plan};
    TRY(find_library(self.library));
    TRY(folder_create_temporary(self.folder, "tickwire-rehearsal"));
    self.socket_name = strrchr(self.folder, '/') + 1;
    signal(SIGINT, note_interruption);
    signal(SIGTERM, note_interruption);
    int result = rehearse(&self, watcher);
    for (int process = PROCESS_COUNT - 1; process >= 0; process--)
        child_kill(&self.pids[process]);
    folder_remove(self.folder);
    return result;
}
