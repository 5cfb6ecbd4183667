#include <math.h>

#include "base/text/json.h"
#include "bench/order.h"
#include "cli/replay_options.h"

enum { RATIO_DECIMALS = 4 };

static json_t *ratio_json(double ratio)
{
    return json_decimal(llround(ratio * 1e4), RATIO_DECIMALS);
}

static int print_result(const order_bench *bench, unsigned rounds, bool as_json)
{
    if (as_json)
        return json_print(stdout,
                          json_pack("{ss sb si s{so so} s{so so}}", "transport", bench->transport, "emulated",
                                    bench->is_emulated, "rounds", (int)rounds, "latency_ns", "order_path",
                                    latency_json(&bench->path_ns), "tcp_order_path", latency_json(&bench->tcp_path_ns),
                                    "ratio", "p50", ratio_json(bench->p50_ratio), "p99", ratio_json(bench->p99_ratio)));
    latency_print_heading(stdout, bench->is_emulated ? "Order path in ns, EMULATED" : "Order path in ns");
    latency_print_row(stdout, bench->transport, &bench->path_ns);
    latency_print_row(stdout, "tcp", &bench->tcp_path_ns);
    printf("%s against tcp, as the median of %u paired rounds: p50 %.3fx, p99 %.3fx\n", bench->transport, rounds,
           bench->p50_ratio, bench->p99_ratio);
    return STATUS_OK;
}

static int run(const cli_args *args)
{
    static order_bench bench;
    run_request request;
    int64_t rounds = 5;
    TRY(cli_run_request(args, &request));
    TRY(cli_integer(args, "rounds", 1, ORDER_BENCH_ROUNDS_MAX, &rounds));
    int result = order_bench_run(&request, (unsigned)rounds, &bench);
    return result < 0 ? cli_run_status(result) : print_result(&bench, (unsigned)rounds, cli_has(args, "json"));
}

const cli_command bench_order_command = {
    .name = "bench order",
    .summary = "Time the order path, beside the same path on TCP",
    .details = "Each round is 'tickwire run --speed step' twice, with the same placement and wait mode.",
    .example = "tickwire bench order --ticks ru1901.csv.gz --instruments contracts.csv",
    .options = (const cli_option[]){CLI_INPUT_OPTIONS,
                                    {"transport", "shm|rdma", "what to compare with tcp (shm)", false},
                                    {"address", "IP", "the local address that rdma and tcp use", false},
                                    {"wait", "auto|spin", "spin never sleeps (auto)", false},
                                    {"rounds", "N", "how many pairs of runs (5)", false},
                                    CLI_JSON_OPTION,
                                    {0}},
    .run = run,
};
