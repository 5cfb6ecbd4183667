#include "trade/tools/run/plan.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/emulation.h"
#include "base/error.h"
#include "base/file.h"
#include "trade/cluster/charges.h"
#include "trade/roles/replay/source.h"

enum { TICKS_SAMPLED = 5000 };

static int override(run_plan *self, section *target, const char *key, const char *value)
{
    char here[PATH_MAX];
    if (!value)
        return 0;
    if (!getcwd(here, sizeof here))
        return error_errno("cannot tell the current folder");
    return cluster_set(&self->layout, target, key, value, here) < 0 ? error_set(-EINVAL, "--%s", error_text()) : 0;
}

static int apply_request(run_plan *self, const run_request *request)
{
    feed_section *feed = CLUSTER_FIRST(feed_section, &self->layout);
    if (!feed)
        return error_set(-EINVAL, "%s has no [feed], so there is nothing to replay: use 'tickwire node'",
                         self->layout.path);
    if (request->ticks.count > 0)
        feed->ticks.count = 0;
    for (size_t i = 0; i < request->ticks.count; i++)
        TRY(override(self, &feed->head, "ticks", request->ticks.items[i]));
    TRY(override(self, &feed->head, "columns", request->columns));
    TRY(override(self, &feed->head, "date", request->date));
    TRY(override(self, &feed->head, "speed", request->speed));
    TRY(override(self, &feed->head, "limit", request->limit));
    TRY(override(self, &feed->head, "seed", request->seed));
    TRY(override(self, &self->layout.settings->head, "instruments", request->instruments));
    TRY(override(self, &self->layout.settings->head, "instrument_columns", request->instrument_columns));
    TRY(cluster_check(&self->layout));
    if (cluster_is_live(&self->layout))
        return error_set(-EINVAL, "the ticks of %s are live, so there is nothing to replay: use 'tickwire node'",
                         self->layout.path);
    return cluster_check_replay(&self->layout);
}

static int choose_dir(run_plan *self, const char *wanted)
{
    char made[PATH_MAX];
    self->dir_is_temporary = !wanted;
    TRY(wanted ? folder_create(wanted) : folder_create_temporary(made, "tickwire-run"));
    return realpath(wanted ? wanted : made, self->dir)
               ? 0
               : error_errno("cannot use the folder %s", wanted ? wanted : made);
}

/* A replay starts from nothing. It would mix two runs in one journal, or overwrite the first one's keys. */
static int refuse_used(const char *path, const run_request *request)
{
    struct stat status;
    if (lstat(path, &status) != 0)
        return 0;
    if (request->first_port)
        return error_set(-EEXIST, "%s is there already, and is kept: choose another folder", path);
    return error_set(-EEXIST, "%s is there from an earlier run, and is kept: choose another --dir, or remove it", path);
}

static int load_layout(run_plan *self, const run_request *request)
{
    if (request->transport || request->address || request->feed || request->strategy || request->wait ||
        request->etcd || request->disorder || request->nonsense || request->partitions || request->trigger)
        return error_set(-EINVAL,
                         "%s names its own links, processes and strategies, so the options for those do not apply",
                         request->cluster_file);
    if (!realpath(request->cluster_file, self->file))
        return error_errno("cannot open %s", request->cluster_file);
    TRY(cluster_load(request->cluster_file, &self->layout));
    FOR_EACH_OF (process_section, process, &self->layout)
        if (process->launcher &&
            (request->instruments || request->instrument_columns || request->dir || !self->layout.settings->dir))
            return error_set(-EINVAL,
                             "process %s reads its own copy of %s, so 'instruments' and 'dir' must be set there",
                             process->head.name, request->cluster_file);
    TRY(choose_dir(self, request->dir ? request->dir : self->layout.settings->dir));
    TRY(cluster_set(&self->layout, &self->layout.settings->head, "dir", self->dir, "/"));
    FOR_EACH_OF (core_section, each, &self->layout) {
        char folder[PATH_MAX];
        TRY(cluster_core_folder(&self->layout, each, folder));
        TRY(refuse_used(folder, request));
    }
    return 0;
}

static int make_layout(run_plan *self, const run_request *request)
{
    static const char *const names[] = {"cores", "cluster.ini", "accounts.csv", "cluster.key", "admin.key"};
    TRY(choose_dir(self, request->dir));
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        char path[PATH_MAX];
        TRY(path_format(path, "%s/%s", self->dir, names[i]));
        TRY(refuse_used(path, request));
    }
    TRY(path_format(self->file, "%s/cluster.ini", self->dir));
    self->layout.path = self->file;
    self->files_are_ours = true;
    return plan_make_layout(self, request);
}

static int write_layout(run_plan *self, bool to_edit)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return error_errno("cannot write %s", self->file);
    int result = cluster_write(&self->layout, to_edit, out);
    fclose(out);
    if (result == 0)
        result = file_create(self->file, text, size, 0666);
    self->file_is_written = result == 0;
    free(text);
    return result;
}

static int sample_ticks(const cluster *layout, const instrument_list *instruments, tick_source *source)
{
    tw_tick tick = {.symbol = ""};
    int result = 1, count = 0;
    for (; count < TICKS_SAMPLED && (result = ticks_next(source, &tick)) > 0; count++)
        if (instruments_find(instruments, tick.symbol))
            return 0;
    TRY(result);
    if (count == 0)
        return error_set(-EINVAL, "the tick files have no rows");
    if (layout->settings->instruments)
        return error_set(-EINVAL, "the ticks are for %s, which is not in %s", tick.symbol,
                         layout->settings->instruments);
    return error_set(-EINVAL, "the ticks are for %s, which is not a built-in instrument: give --instruments",
                     tick.symbol);
}

/* What is read from a pipe here would be lost to the feed. */
static bool has_pipe(const text_list *paths)
{
    struct stat file;
    for (size_t i = 0; i < paths->count; i++)
        if (stat(paths->items[i], &file) == 0 && !S_ISREG(file.st_mode) && !S_ISDIR(file.st_mode))
            return true;
    return false;
}

static int check_accounts(const cluster *layout, const instrument_list *instruments)
{
    const cluster_section *settings = layout->settings;
    account_list accounts;
    position_list positions = {0};
    int result = accounts_load(settings->accounts, layout->partitions, &accounts);
    if (result == 0 && settings->positions)
        result = positions_load(settings->positions, &accounts, instruments, &positions);
    charge_list charged = {0};
    if (result == 0)
        result = charges_load(layout, &accounts, instruments, &charged);
    charges_free(&charged);
    FOR_EACH_OF (strategy_section, strategy, layout)
        if (result == 0 && !accounts_of_strategy(&accounts, layout, strategy))
            result = -ENOENT;
    free(positions.rows);
    accounts_free(&accounts);
    return result;
}

static int check_inputs(const cluster *layout)
{
    instrument_list instruments;
    holiday_list holidays;
    tick_source *source = NULL;
    TRY(cluster_load_market(layout, &instruments, &holidays));
    const feed_section *feed = CLUSTER_FIRST(feed_section, layout);
    int result = check_accounts(layout, &instruments);
    if (result == 0 && !has_pipe(&feed->ticks) &&
        (result = replay_open_source(feed, &instruments, &holidays, &source)) == 0)
        result = sample_ticks(layout, &instruments, source);
    ticks_close(source);
    instruments_free(&instruments);
    return result;
}

static bool is_same_file(const char *path, const void *status)
{
    const struct stat *file = status;
    struct stat other;
    return stat(path, &other) == 0 && other.st_dev == file->st_dev && other.st_ino == file->st_ino;
}

static bool is_input(const run_plan *self, const struct stat *file)
{
    bool found = is_same_file(self->file, file);
    for (size_t i = 0; i < self->layout.count; i++)
        found |= section_any_path(self->layout.sections[i], is_same_file, file);
    return found;
}

/* It comes after the folder is made, since the page may go there. A link is written through, and stays. */
static int choose_report(run_plan *self, const char *path)
{
    struct stat file;
    if (stat(path, &file) == 0 && is_input(self, &file))
        return error_set(-EINVAL, "--report: the run reads %s, so the page cannot replace it", path);
    if (!realpath(path, self->report))
        TRY(path_format(self->report, "%s", path));
    int result = file_check_replace(self->report);
    return result < 0 ? error_wrap(result, "--report") : 0;
}

int plan_open(run_plan *self, const run_request *request)
{
    memset(self, 0, sizeof *self);
    TRY(request->cluster_file ? load_layout(self, request) : make_layout(self, request));
    TRY(apply_request(self, request));
    TRY(check_inputs(&self->layout));
    if (!request->cluster_file)
        TRY(write_layout(self, false));
    if (request->report)
        TRY(choose_report(self, request->report));
    self->files_are_ours = false;
    return 0;
}

int plan_create(run_plan *self, const run_request *request)
{
    memset(self, 0, sizeof *self);
    TRY(make_layout(self, request));
    TRY(override(self, &self->layout.settings->head, "instruments", request->instruments));
    TRY(cluster_check(&self->layout));
    instrument_list instruments;
    holiday_list holidays;
    TRY(cluster_load_market(&self->layout, &instruments, &holidays));
    instruments_free(&instruments);
    TRY(write_layout(self, true));
    self->files_are_ours = false;
    return 0;
}

int plan_open_twin(run_plan *self, const run_plan *original)
{
    memset(self, 0, sizeof *self);
    self->layout.path = original->layout.path;
    TRY(choose_dir(self, NULL));
    TRY(plan_make_twin_layout(self, &original->layout));
    return cluster_check(&self->layout);
}

/* After bad input, the same --dir must work on the next try. */
static void remove_own_files(const run_plan *self)
{
    const cluster_section *settings = self->layout.settings;
    const char *const paths[] = {self->file_is_written ? self->file : NULL, settings->key_file,
                                 settings->admin_key_file, settings->accounts};
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        if (paths[i])
            unlink(paths[i]);
}

void plan_close(run_plan *self)
{
    if (self->files_are_ours && self->layout.settings)
        remove_own_files(self);
    if (self->dir_is_temporary && self->dir[0])
        folder_remove(self->dir);
    while (self->port_count > 0)
        close(self->ports[--self->port_count]);
    cluster_free(&self->layout);
}

static const char *scheme_of(const char *url)
{
    static const char *const schemes[] = {"shm", "tcp", "rdma", "udp"};
    for (size_t i = 0; i < COUNT_OF(schemes); i++)
        if (strncmp(url, schemes[i], strlen(schemes[i])) == 0)
            return schemes[i];
    return "unknown";
}

/* Where a role of the order path listens, or NULL. */
static const char *order_link_of(const section *role)
{
    const front_section *front = SECTION_AS(front_section, role);
    const core_section *member = SECTION_AS(core_section, role);
    return front ? front->listen : member ? member->listen : NULL;
}

const char *plan_transport(const run_plan *self)
{
    const char *common = NULL;
    for (size_t i = 0; i < self->layout.count; i++) {
        const char *url = order_link_of(self->layout.sections[i]);
        if (!url)
            continue;
        if (common && common != scheme_of(url))
            return "mixed";
        common = scheme_of(url);
    }
    return common;
}

const char *plan_feed_transport(const run_plan *self)
{
    return scheme_of(CLUSTER_FIRST(feed_section, &self->layout)->publish);
}

bool plan_simulates_card(const run_plan *self)
{
    FOR_EACH_OF (gateway_section, each, &self->layout)
        if (each->trigger == TRIGGER_RTL)
            return true;
    return false;
}

bool plan_is_emulated(const run_plan *self)
{
    bool uses_rdma = strcmp(plan_feed_transport(self), "rdma") == 0;
    for (size_t i = 0; i < self->layout.count; i++) {
        const char *url = order_link_of(self->layout.sections[i]);
        uses_rdma |= url && strcmp(scheme_of(url), "rdma") == 0;
    }
    return timings_are_emulated(uses_rdma);
}
