#include "cli/replay_options.h"

#include <signal.h>

#include "base/error.h"
#include "base/log.h"
#include "trade/wire/replay.h"

int cli_run_request(const cli_args *args, run_request *out)
{
    int64_t partitions = 0;
    TRY(cli_integer(args, "partitions", 1, REPLAY_STRATEGIES_MAX, &partitions));
    *out = (run_request){
        .cluster_file = args->operand_count > 0 ? args->operands[0] : NULL,
        .instruments = cli_text(args, "instruments", NULL),
        .columns = cli_text(args, "columns", NULL),
        .date = cli_text(args, "date", NULL),
        .speed = cli_text(args, "speed", NULL),
        .limit = cli_text(args, "limit", NULL),
        .dir = cli_text(args, "dir", NULL),
        .transport = cli_text(args, "transport", NULL),
        .address = cli_text(args, "address", NULL),
        .feed = cli_text(args, "feed", NULL),
        .strategy = cli_text(args, "strategy", NULL),
        .wait = cli_text(args, "wait", NULL),
        .etcd = cli_text(args, "etcd", NULL),
        .disorder = cli_text(args, "disorder", NULL),
        .nonsense = cli_text(args, "nonsense", NULL),
        .partitions = (unsigned)partitions,
    };
    for (const char *path; (path = cli_text_at(args, "ticks", (int)out->ticks.count));) {
        if (out->ticks.count == CLUSTER_LIST_MAX)
            return error_set(-E2BIG, "--ticks: there can be at most %d files", CLUSTER_LIST_MAX);
        out->ticks.items[out->ticks.count++] = path;
    }
    return 0;
}

int cli_run_status(int result)
{
    if (result != -EINTR && result != -ECHILD)
        return result;
    log_line("%s", error_text());
    return result == -EINTR ? 128 + SIGINT : STATUS_CHECK_FAILED;
}
