#include "cli/replay_options.h"

#include <signal.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/log.h"
#include "trade/market/tick_folder.h"
#include "trade/wire/replay.h"

static int add_ticks(run_request *request, const char *path)
{
    if (request->ticks.count == CLUSTER_LIST_MAX)
        return error_set(-E2BIG, "--ticks: there can be at most %d files", CLUSTER_LIST_MAX);
    request->ticks.items[request->ticks.count++] = path;
    return 0;
}

/* The shell turns --ticks dir/NAME*.csv into one option and many operands, which all end alike. */
static bool goes_with_ticks(const cli_args *args, const char *operand)
{
    const char *ending = strrchr(basename(operand), '.'), *path;
    struct stat file;
    for (int i = 0; (path = cli_text_at(args, "ticks", i)); i++) {
        const char *other = strrchr(basename(path), '.');
        if (tick_file_is_named_so(operand) || (stat(operand, &file) == 0 && S_ISDIR(file.st_mode)) ||
            (ending && other && strcasecmp(ending, other) == 0))
            return true;
    }
    return false;
}

static int take_operand(const cli_args *args, const char *operand, run_request *request)
{
    if (goes_with_ticks(args, operand))
        return add_ticks(request, operand);
    if (request->cluster_file)
        return error_set(-EINVAL, "'%s' was not expected: there is one cluster file, and each tick file needs --ticks",
                         operand);
    request->cluster_file = operand;
    return 0;
}

int cli_run_request(const cli_args *args, run_request *out)
{
    int64_t partitions = 0;
    TRY(cli_integer(args, "partitions", 1, REPLAY_STRATEGIES_MAX, &partitions));
    *out = (run_request){
        .instruments = cli_text(args, "instruments", NULL),
        .columns = cli_text(args, "columns", NULL),
        .instrument_columns = cli_text(args, "instrument-columns", NULL),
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
        .trigger = cli_text(args, "trigger", NULL),
        .partitions = (unsigned)partitions,
    };
    const char *path;
    for (int i = 0; (path = cli_text_at(args, "ticks", i)); i++)
        TRY(add_ticks(out, path));
    for (int i = 0; i < args->operand_count; i++)
        TRY(take_operand(args, args->operands[i], out));
    return 0;
}

int cli_run_status(int result)
{
    if (result != -EINTR && result != -ECHILD)
        return result;
    log_line("%s", error_text());
    return result == -EINTR ? 128 + SIGINT : STATUS_CHECK_FAILED;
}
