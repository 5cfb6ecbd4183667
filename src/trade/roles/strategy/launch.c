#include "trade/roles/strategy/launch.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "trade/cluster/placement.h"
#include "trade/roles/strategy/python.h"

#define ORPHAN_PATIENCE_NS (2 * NS_PER_S)

static int add_option(strategy_launch *launch, const char *name, const char *value)
{
    size_t used = strlen(launch->options), room = sizeof launch->options - used;
    if ((size_t)snprintf(launch->options + used, room, "%s%s=%s", used ? " " : "", name, value) >= room)
        return error_set(-E2BIG, "the trader's options are longer than %zu bytes", sizeof launch->options);
    return 0;
}

static int add_fronts(const cluster *layout, strategy_launch *launch)
{
    FOR_EACH_OF (front_section, front, layout) {
        char url[CLUSTER_URL_MAX];
        snprintf(url, sizeof url, "%s", front->listen);
        if (cluster_count(layout, SECTION_FRONT, UNSET) > 1)
            TRY(url_add_standby_timeout(url, layout));
        TRY(add_option(launch, "front", url));
    }
    return 0;
}

static int find_secret(const cluster *layout, const strategy_section *strategy, strategy_launch *launch)
{
    account_list accounts;
    int result = accounts_load(layout->settings->accounts, layout->partitions, &accounts);
    const account_row *account = result == 0 ? accounts_of_strategy(&accounts, layout, strategy) : NULL;
    if (account)
        memcpy(launch->secret, account->secret, sizeof launch->secret);
    else if (result == 0)
        result = -ENOENT;
    accounts_free(&accounts);
    return result;
}

int strategy_prepare(const cluster *layout, const strategy_section *strategy, strategy_launch *out)
{
    *out = (strategy_launch){.options = ""};
    TRY(add_fronts(layout, out));
    const feed_section *feed = CLUSTER_FIRST(feed_section, layout);
    if (feed || strategy->subscribe)
        TRY(add_option(out, "feed", strategy->subscribe ? strategy->subscribe : feed->publish));
    if (feed && feed->control && !cluster_is_live(layout))
        TRY(add_option(out, "replay", feed->control));
    const process_section *process = cluster_process_of(layout, &strategy->head);
    char spin[32];
    snprintf(spin, sizeof spin, "%lldns", (long long)process->spin_ns);
    TRY(process->wait == WAITING_SPIN ? add_option(out, "wait", "spin") : add_option(out, "spin", spin));
    if (strategy->command && process_keeps_hours(layout, process, (unsigned)sysconf(_SC_NPROCESSORS_ONLN)))
        TRY(add_option(out, "wait", "hours"));
    return find_secret(layout, strategy, out);
}

_Noreturn static void end_like(int status)
{
    if (WIFSIGNALED(status)) {
        sigset_t none;
        sigemptyset(&none);
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        signal(WTERMSIG(status), SIG_DFL);
        sigprocmask(SIG_SETMASK, &none, NULL);
        raise(WTERMSIG(status));
    }
    _exit(WEXITSTATUS(status));
}

/*
 * The death of a `run` is signalled only to its own child, and a command may start others or ignore the signal. So
 * under a `run` this process stays, to end its whole group then. It returns in the child that is to be the command.
 */
static int stay_as_keeper(void)
{
    int death_signal = 0, status;
    pid_t supervisor = getppid();
    if (prctl(PR_GET_PDEATHSIG, &death_signal) != 0 || death_signal == 0 || getpgrp() != getpid())
        return 0;
    sigset_t heeded, before;
    sigemptyset(&heeded);
    sigaddset(&heeded, SIGCHLD);
    sigaddset(&heeded, SIGTERM);
    sigprocmask(SIG_BLOCK, &heeded, &before);
    pid_t command = fork();
    if (command <= 0) {
        sigprocmask(SIG_SETMASK, &before, NULL);
        return command < 0 ? error_errno("cannot start the command") : 0;
    }
    for (; getppid() == supervisor; sigwaitinfo(&heeded, NULL))
        if (waitpid(command, &status, WNOHANG) == command)
            end_like(status);
    kill(0, SIGTERM);
    clock_sleep_ns(ORPHAN_PATIENCE_NS);
    kill(0, SIGKILL);
    _exit(EXIT_FAILURE);
}

int strategy_exec(const cluster *layout, const strategy_section *strategy)
{
    strategy_launch launch;
    TRY(strategy_prepare(layout, strategy, &launch));
    if (setenv("TICKWIRE_OPTIONS", launch.options, 1) != 0 || setenv("TICKWIRE_ACCOUNT", strategy->account, 1) != 0 ||
        setenv("TICKWIRE_SECRET", launch.secret, 1) != 0)
        return error_errno("cannot set the strategy's environment");
    TRY(python_offer_package());
    char interpreted[PATH_MAX];
    const char *command = strategy->command;
    if (python_must_interpret(command)) {
        TRY(path_format(interpreted, "python3 %s", command));
        command = interpreted;
    }
    TRY(stay_as_keeper());
    signal(SIGINT, SIG_DFL);
    execl("/bin/sh", "sh", "-c", command, (char *)NULL);
    return error_errno("cannot start /bin/sh");
}
