#include <math.h>

#include "base/error.h"
#include "base/text/json.h"
#include "bench/order.h"
#include "cli/replay_options.h"

enum { RATIO_DECIMALS = 4 };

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

static int run(const cli_args *args)
{
    static order_bench bench;
    run_request request;
    int64_t rounds = 5;
    TRY(cli_run_request(args, &request));
    if (request.cluster_file)
        return error_set(-EINVAL, "'%s' was not expected", request.cluster_file);
    TRY(cli_integer(args, "rounds", 1, ORDER_BENCH_ROUNDS_MAX, &rounds));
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
        (const cli_option[]){CLI_INPUT_OPTIONS,
                             {"transport", "shm|rdma", "what to compare with tcp (shm)", false},
                             {"address", "IP", "the local address that rdma and tcp use", false},
                             {"wait", "auto|spin", "spin never sleeps (auto)", false},
                             {"rounds", "N", "how many times to run each case (5)", false},
                             {.name = "paced", .help = "also in real time: under a burst of ticks, and after quiet"},
                             CLI_JSON_OPTION,
                             {0}},
    .run = run,
};
