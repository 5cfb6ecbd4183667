#include "base/clock.h"
#include "base/error.h"
#include "base/text/json.h"
#include "bench/failover.h"
#include "cli/replay_options.h"

enum { DECIMALS = 3, RATIO_SCALE = 1000 };

static double ms_at(const histogram *samples, double percent)
{
    return (double)histogram_percentile(samples, percent) / NS_PER_MS;
}

static double ratio_of(const failover_result *result)
{
    return ms_at(&result->failover_ns, 50) / ms_at(&result->swap_ns, 50);
}

static json_t *times_json(const histogram *samples)
{
    return json_pack("{so so}", "p50", json_decimal((int64_t)histogram_percentile(samples, 50) / NS_PER_US, DECIMALS),
                     "max", json_decimal((int64_t)histogram_percentile(samples, 100) / NS_PER_US, DECIMALS));
}

static int print_json(const failover_result *result)
{
    return json_print(stdout, json_pack("{sI ss sb so so so}", "kills", (json_int_t)result->failover_ns.count,
                                        "transport", result->transport, "emulated", result->is_emulated, "failover_ms",
                                        times_json(&result->failover_ns), "swap_ms", times_json(&result->swap_ns),
                                        "ratio", json_decimal((int64_t)(ratio_of(result) * RATIO_SCALE), DECIMALS)));
}

static int print_table(const failover_result *result)
{
    printf("%llu kills of the primary of three cores on this host, over %s%s\n\n%-44s %9s %9s\n",
           (unsigned long long)result->failover_ns.count, result->transport, result->is_emulated ? " (EMULATED)" : "",
           "", "p50 ms", "max ms");
    printf("%-44s %9.3f %9.3f\n", "SIGKILL to the next order at the exchange", ms_at(&result->failover_ns, 50),
           ms_at(&result->failover_ns, 100));
    printf("%-44s %9.3f %9.3f\n", "One etcd compare-and-swap", ms_at(&result->swap_ns, 50),
           ms_at(&result->swap_ns, 100));
    printf("\nA failover takes %.2f swaps.\n", ratio_of(result));
    return STATUS_OK;
}

static int run(const cli_args *args)
{
    static failover_result result;
    int64_t kills = 41;
    TRY(cli_integer(args, "kills", 1, 10000, &kills));
    run_request request = {.etcd = cli_text(args, "etcd", NULL),
                           .transport = cli_text(args, "transport", NULL),
                           .address = cli_text(args, "address", NULL)};
    int status = failover_bench_run(request, (unsigned)kills, &result);
    if (status < 0)
        return cli_run_status(status);
    return cli_has(args, "json") ? print_json(&result) : print_table(&result);
}

const cli_command bench_failover_command = {
    .name = "bench failover",
    .summary = "Measure from a primary's death to the next order at the exchange, beside an etcd swap",
    .details = "Three cores, two fronts and two gateways run on this host, where a death is noticed at once.\n"
               "A silent failure adds the cluster's failure_timeout.",
    .example = "tickwire bench failover --kills 50 --json",
    .options =
        (const cli_option[]){{"kills", "N", "how many primaries to kill (41)", false},
                             {"etcd", "URL", "use this one, and leave a key in it; without it, a private one", false},
                             {"transport", "shm|rdma|tcp", "the links between the roles (shm)", false},
                             {"address", "IP", "the local address that rdma and tcp use", false},
                             CLI_JSON_OPTION,
                             {0}},
    .run = run,
};
