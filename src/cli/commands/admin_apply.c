#include "base/error.h"
#include "cli/operator.h"
#include "trade/tools/admin/differences.h"
#include "trade/tools/broker/setup.h"

/* With --ctp, what stands in for the files until the log has taken it. */
static broker_drafts drafts;

typedef struct {
    reference_files files;
    bool at_settlement;
} apply_request;

static int prepare(console *link, uint32_t partition, const void *context, operator_act *out)
{
    const apply_request *request = context;
    logged_reference log;
    differences found = {0};
    int result = logged_fetch(&log, link, partition);
    if (result == 0)
        result = differences_find(&found, &request->files, &log, request->at_settlement);
    *out = (operator_act){found.act, found.sentences, found.act.size ? NULL : "the log agrees with the files", false};
    logged_free(&log);
    return result;
}

static int act(const cli_args *args, console *link)
{
    apply_request request = {.at_settlement = cli_has(args, "at-settlement")};
    reference_files *files = &request.files;
    cluster_section *settings = link->cluster->settings, filed = *settings;
    settings->instruments = drafts.instruments[0] ? drafts.instruments : filed.instruments;
    settings->rates = drafts.rates[0] ? drafts.rates : filed.rates;
    int result = reference_load(files, link->cluster);
    *settings = filed;
    if (result == 0 && files->settings.day_source == DAYS_BY_WALL && files->instruments.unknown_fees[0])
        result = error_set(-EINVAL, "%s", files->instruments.unknown_fees);
    if (result == 0) {
        accounts_warn(&files->accounts, &files->positions, &files->instruments);
        charges_warn(&files->charges);
        result = operator_act_on_all(args, link, prepare, &request);
    }
    reference_free(files);
    return result == STATUS_OK && !cli_has(args, "dry-run") ? broker_drafts_accept(&drafts, link->cluster) : result;
}

static int run(const cli_args *args)
{
    int result = 0;
    if (cli_has(args, "ctp")) {
        cluster layout;
        if ((result = cluster_load(args->operands[0], &layout)) == 0)
            result = broker_drafts_fetch(&drafts, &layout);
        cluster_free(&layout);
    }
    if (result == 0)
        result = operator_run(args, act);
    broker_drafts_drop(&drafts);
    return result;
}

const cli_command admin_apply_command = {
    .name = "admin apply",
    .operands = "CLUSTER.ini",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Bring the log in line with the files: contracts, accounts, holidays, rules and venue settings",
    .details =
        "It lists each difference, and journals them whole or not at all, while the cluster trades. An account or a\n"
        "contract that has left the files is closed or delisted. A new secret ends the account's logins.",
    .example = "tickwire admin apply cluster.ini --dry-run",
    .options =
        (const cli_option[]){
            {.name = "at-settlement",
             .help = "listed contracts take their new margins, fees and other terms at the next settlement"},
            {.name = "ctp",
             .help = "first fetch the contracts and rates from the broker; they replace the instruments file"},
            CLI_DRY_RUN_OPTION,
            CLI_PARTITION_OPTION,
            CLI_OPERATOR_OPTIONS,
            {0}},
    .run = run,
};
