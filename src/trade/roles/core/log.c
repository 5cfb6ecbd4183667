/* Turns the cluster file into the configuration of one bus member, and of the history that follows it. */
#include <stdlib.h>

#include "base/error.h"
#include "base/file.h"
#include "trade/roles/core/state.h"

typedef struct {
    char folder[PATH_MAX], membership_file[PATH_MAX];
    char urls[BUS_MEMBERS_MAX][CLUSTER_URL_MAX];
} config_texts;

static int list_members(const agent_setup *setup, config_texts *texts, bus_config *config)
{
    const cluster_section *settings = setup->cluster->settings;
    if (cluster_count(setup->cluster, SECTION_CORE, setup->role->partition) == 1)
        return 0;
    FOR_EACH_OF (core_section, each, setup->cluster) {
        if (each->head.partition != setup->role->partition)
            continue;
        char *url = texts->urls[config->member_count];
        TRY(url_with_key(url, each->replicate, settings->key_file));
        TRY(url_add_option(url, "class", "order"));
        config->members[config->member_count++] = (bus_member){each->head.name, url};
    }
    if (settings->etcd)
        return 0;
    if (!settings->dir)
        return error_set(-EINVAL, "%s: replicas need 'etcd', or on one machine 'dir', in [cluster]",
                         setup->cluster->path);
    TRY(folder_create(settings->dir));
    config->membership.file = texts->membership_file;
    return path_format(texts->membership_file, "%s/partition-%u.members", settings->dir, config->partition);
}

/* Retention removes whole files, so they must be small beside what is kept. 0 is the bus's default. */
static size_t segment_bytes_for(int64_t retain_bytes)
{
    return retain_bytes ? (size_t)MIN(MAX(retain_bytes / 4, 16 << 10), 256 << 20) : 0;
}

int server_open_log(const agent_setup *setup, const bus_app *app, bus **out)
{
    const cluster_section *settings = setup->cluster->settings;
    config_texts texts;
    bus_config config = {
        .cluster = settings->cluster_name,
        .partition = (uint32_t)setup->role->partition,
        .node = setup->role->name,
        .ctx = setup->ctx,
        .folder = texts.folder,
        .membership = {.etcd_endpoints = settings->etcd,
                       .etcd_ca_file = settings->etcd_ca_file,
                       .etcd_cert_file = settings->etcd_cert_file,
                       .etcd_key_file = settings->etcd_key_file,
                       .etcd_user = settings->etcd_user},
        .producers = BUS_PRODUCERS_MAX,
        .journal_bytes = (size_t)settings->journal_bytes,
        .min_insync = (unsigned)settings->min_insync,
        .failure_timeout_ns = settings->failure_timeout_ns,
        .durability = (bus_durability)settings->durability,
        .snapshot_records = (uint64_t)settings->snapshot_records,
        .retain_bytes = (uint64_t)settings->retain_bytes,
        .has_follower = true,
        .segment_bytes = segment_bytes_for(settings->retain_bytes),
        .control_cores = setup->spare_cores,
        .control_core_count = setup->spare_core_count,
        .app = *app,
    };
    TRY(cluster_core_folder(setup->cluster, SECTION_AS(core_section, setup->role), texts.folder));
    TRY(list_members(setup, &texts, &config));
    char *password;
    int result = password_load(settings->etcd_password_file, &password);
    config.membership.etcd_password = password;
    if (result == 0)
        result = bus_open(&config, out);
    free(password);
    return result;
}

/* A run is timed, and keeps its journal, so its history can wait until somebody asks. */
int server_open_history(const agent_setup *setup, history_service **out)
{
    char folder[PATH_MAX];
    TRY(cluster_core_folder(setup->cluster, SECTION_AS(core_section, setup->role), folder));
    history_duty duty =
        setup->progress && !setup->cluster->settings->retain_bytes ? HISTORY_ON_DEMAND : HISTORY_FOLLOWS;
    FOR_EACH_OF (history_section, each, setup->cluster)
        if (&cluster_history_core(setup->cluster, each)->head == setup->role)
            duty = HISTORY_READS;
    return history_service_open(folder, duty, setup->spare_cores, setup->spare_core_count, out);
}
