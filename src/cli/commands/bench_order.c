#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/text/json.h"
#include "bench/order.h"
#include "bench/order_count.h"
#include "bench/order_loads.h"
#include "cli/replay_options.h"

enum { RATIO_DECIMALS = 4 };
_Static_assert((int)ORDER_BENCH_ROUNDS_MAX <= LOAD_ROUNDS_MAX, "--rounds serves both");

extern const cli_command bench_order_command;

static json_t *ratio_json(double ratio)
{
    return json_decimal(llround(ratio * 1e4), RATIO_DECIMALS);
}

static json_t *result_json(const order_bench *bench, unsigned rounds, bool is_paced)
{
    const histogram *path = bench->path_ns;
    json_t *document = json_pack("{ss sb si s{so so} s{so so}}", "transport", bench->transport, "emulated",
                                 bench->is_emulated, "rounds", (int)rounds, "latency_ns", "order_path",
                                 json_percentiles(histogram_summarise(&path[ORDERS_STEP])), "tcp_order_path",
                                 json_percentiles(histogram_summarise(&path[ORDERS_STEP_TCP])), "ratio", "p50",
                                 ratio_json(bench->p50_to_tcp), "p99", ratio_json(bench->p99_to_tcp));
    if (is_paced)
        json_object_update_new(document,
                               json_pack("{s{so so so} s{so so}}", "burst", "latency_ns",
                                         json_percentiles(histogram_summarise(&path[ORDERS_BURST])), "usual_latency_ns",
                                         json_percentiles(histogram_summarise(&path[ORDERS_USUAL])), "ratio",
                                         ratio_json(bench->burst_p99_to_usual), "after_quiet", "latency_ns",
                                         json_percentiles(histogram_summarise(&path[ORDERS_AFTER_QUIET])), "ratio",
                                         ratio_json(bench->after_quiet_p50_to_step)));
    return document;
}

static void print_text(const order_bench *bench, unsigned rounds, bool is_paced)
{
    static const char *const labels[ORDER_CASES] = {"step", "step, over tcp", "among 2,000 ticks a second",
                                                    "among 20,000 ticks a second", "after 100 ms of quiet"};
    char title[64];
    snprintf(title, sizeof title, "Order path in ns, over %s%s", bench->is_emulated ? "EMULATED " : "",
             bench->transport);
    latency_print_heading(stdout, title);
    for (order_case which = 0; which < (is_paced ? ORDER_CASES : ORDERS_USUAL); which++)
        latency_print_row(stdout, labels[which], &bench->path_ns[which]);
    printf("Medians of the ratios in %u rounds:\n  against tcp: p50 %.3fx, p99 %.3fx\n", rounds, bench->p50_to_tcp,
           bench->p99_to_tcp);
    if (is_paced)
        printf("  under the burst, against the usual rate: p99 %.2fx\n  after quiet, against step: p50 %.2fx\n",
               bench->burst_p99_to_usual, bench->after_quiet_p50_to_step);
}

static json_t *loads_json(const loads_bench *bench)
{
    json_t *loads = json_object();
    for (order_load load = 0; load < LOADS; load++) {
        const load_name *name = &load_names[load];
        json_t *row = json_pack("{so}", "latency_ns", json_percentiles(histogram_summarise(&bench->path_ns[load])));
        if (name->beside != load)
            json_object_update_new(row, json_pack("{ss s{so so}}", "beside", load_names[name->beside].key, "ratio",
                                                  "p50", ratio_json(bench->p50_ratio[load]), "p99",
                                                  ratio_json(bench->p99_ratio[load])));
        json_object_set_new(loads, name->key, row);
    }
    return json_pack("{si sb so}", "rounds", (int)bench->rounds, "backups_share_a_core", bench->backups_share_a_core,
                     "loads", loads);
}

static int time_loads(const cli_args *args, unsigned rounds)
{
    static loads_bench bench;
    int64_t orders = 2000;
    TRY(cli_integer(args, "orders", 1, 100000, &orders));
    bench.rounds = rounds;
    bench.orders = (unsigned)orders;
    int result = loads_bench_run(&bench);
    if (result < 0)
        return cli_run_status(result);
    if (cli_has(args, "json"))
        return json_print(stdout, loads_json(&bench));
    latency_print_heading(stdout, "Order path in ns, over shm");
    for (order_load load = 0; load < LOADS; load++)
        latency_print_row(stdout, load_names[load].label, &bench.path_ns[load]);
    printf("Medians of the ratios in %u rounds:\n", rounds);
    for (order_load load = 0; load < LOADS; load++)
        if (load_names[load].beside != load)
            printf("  %s, against '%s': p50 %.2fx, p99 %.2fx\n", load_names[load].label,
                   load_names[load_names[load].beside].label, bench.p50_ratio[load], bench.p99_ratio[load]);
    if (bench.backups_share_a_core)
        printf("With fewer than four cores, the two backups take turns on the strategy's.\n");
    return STATUS_OK;
}

static int count_paths(const cli_args *args)
{
    path_count counts[COUNTED_PATHS];
    for (counted_path path = 0; path < COUNTED_PATHS; path++) {
        int result = order_count_run(path, &counts[path]);
        if (result < 0)
            return cli_run_status(result);
    }
    if (cli_has(args, "json")) {
        json_t *paths = json_object();
        for (counted_path path = 0; path < COUNTED_PATHS; path++)
            json_object_set_new(
                paths, path_names[path].key,
                json_pack("{si so?}", "hops", (int)counts[path].hops, "instructions",
                          counts[path].instructions ? json_integer((json_int_t)counts[path].instructions) : NULL));
        return json_print(stdout, json_pack("{so}", "paths", paths));
    }
    printf("%-36s %10s %13s\n", "From order call to FIX bytes", "link hops", "instructions");
    for (counted_path path = 0; path < COUNTED_PATHS; path++)
        if (counts[path].instructions)
            printf("  %-34s %10u %13llu\n", path_names[path].label, counts[path].hops,
                   (unsigned long long)counts[path].instructions);
        else
            printf("  %-34s %10u %13s\n", path_names[path].label, counts[path].hops, "no ptrace");
    return STATUS_OK;
}

/* Those two make their own market, on shm. */
static int refuse_mixed(const cli_args *args)
{
    bool is_loaded = cli_has(args, "loaded"), is_counted = cli_has(args, "count");
    const char *mode = is_loaded ? "loaded" : is_counted ? "count" : NULL;
    if (!mode)
        return cli_has(args, "orders") ? error_set(-EINVAL, "--orders needs --loaded") : 0;
    for (const cli_option *option = bench_order_command.options; option->name; option++) {
        const char *name = option->name;
        bool is_taken = strcmp(name, mode) == 0 || strcmp(name, "json") == 0 ||
                        (is_loaded && (strcmp(name, "rounds") == 0 || strcmp(name, "orders") == 0));
        if (!is_taken && cli_has(args, name))
            return error_set(-EINVAL, "--%s does not go with --%s, which makes its own cluster and market", name, mode);
    }
    return 0;
}

static int run(const cli_args *args)
{
    static order_bench bench;
    run_request request;
    int64_t rounds = 5;
    TRY(refuse_mixed(args));
    TRY(cli_run_request(args, &request));
    if (request.cluster_file)
        return error_set(-EINVAL, "'%s' was not expected", request.cluster_file);
    TRY(cli_integer(args, "rounds", 1, ORDER_BENCH_ROUNDS_MAX, &rounds));
    if (cli_has(args, "loaded"))
        return time_loads(args, (unsigned)rounds);
    if (cli_has(args, "count"))
        return count_paths(args);
    bool is_paced = cli_has(args, "paced");
    int result = order_bench_run(&request, (unsigned)rounds, is_paced, &bench);
    if (result < 0)
        return cli_run_status(result);
    if (cli_has(args, "json"))
        return json_print(stdout, result_json(&bench, (unsigned)rounds, is_paced));
    print_text(&bench, (unsigned)rounds, is_paced);
    return STATUS_OK;
}

const cli_command bench_order_command = {
    .name = "bench order",
    .max_operands = CLI_MANY, /* what the shell makes of a pattern after --ticks */
    .summary = "Time the order path, beside the same path on TCP",
    .details = "Each round is 'tickwire run --speed step' twice, with the same placement and wait mode.",
    .example = "tickwire bench order --ticks ru1901.csv.gz --instruments contracts.csv",
    .options =
        (const cli_option[]){
            CLI_INPUT_OPTIONS,
            {"transport", "shm|rdma", "what to compare with tcp (shm)", false},
            {"address", "IP", "the local address that rdma and tcp use", false},
            {"wait", "auto|spin", "spin never sleeps (auto)", false},
            {"rounds", "N", "how many times to run each case (5)", false},
            {.name = "paced", .help = "also in real time: under a burst of ticks, and after quiet"},
            {.name = "loaded",
             .help = "instead: among a market's ticks, beside floods and logins, through CTP, and replicated"},
            {"orders", "N", "with --loaded, of each load in each round (2000)", false},
            {.name = "count", .help = "instead: count link hops and instructions, with one core and with three"},
            CLI_JSON_OPTION,
            {0}},
    .run = run,
};
