#include "base/clock.h"
#include "base/emulation.h"
#include "base/text/json.h"
#include "bench/resume.h"
#include "cli/cli.h"

static json_t *result_json(const resume_result *result)
{
    return json_pack("{s{soso}sIsI}", "pause_ms", "p50", json_decimal((int64_t)result->p50_ns / NS_PER_US, 3), "max",
                     json_decimal((int64_t)result->max_ns / NS_PER_US, 3), "lost", (json_int_t)result->lost, "repeated",
                     (json_int_t)result->repeated);
}

static void print_row(const char *name, const resume_result *result)
{
    printf("%-9s %10.3f %10.3f %6lld %9lld\n", name, result->p50_ns / NS_PER_MS, result->max_ns / NS_PER_MS,
           (long long)result->lost, (long long)result->repeated);
}

static void print_table(const resume_bench *bench, int resets)
{
    printf("The pause after each of %d resets on loopback TCP\n\n%-9s %10s %10s %6s %9s\n", resets, "", "p50 ms",
           "max ms", "lost", "repeated");
    print_row("Tickwire", &bench->tickwire);
    if (bench->has_zeromq) {
        print_row("ZeroMQ", &bench->zeromq);
        printf("\nRatio %.4f, with ZeroMQ's PUSH and PULL at their defaults.\n", bench->ratio);
    } else {
        printf("\nZeroMQ was skipped: libzmq.so.5 is not installed (Debian's package is libzmq5).\n");
    }
}

static int run(const cli_args *args)
{
    resume_bench bench;
    int64_t resets = 15;
    TRY(cli_integer(args, "resets", 1, RESUME_RESETS_MAX, &resets));
    TRY(resume_bench_run(&bench, (int)resets));
    if (cli_has(args, "json"))
        TRY(json_print(
            stdout, json_pack("{sbsIsososo}", "emulated", timings_are_emulated(false), "resets", (json_int_t)resets,
                              "tickwire", result_json(&bench.tickwire), "zeromq",
                              bench.has_zeromq ? result_json(&bench.zeromq) : json_null(), "ratio",
                              bench.has_zeromq ? json_decimal((int64_t)(bench.ratio * 1e5 + 0.5), 5) : json_null())));
    else
        print_table(&bench, (int)resets);
    return bench.tickwire.lost || bench.tickwire.repeated ? STATUS_CHECK_FAILED : STATUS_OK;
}

const cli_command bench_resume_command = {
    .name = "bench resume",
    .summary = "Measure a link's pause after a TCP reset, beside ZeroMQ's",
    .example = "tickwire bench resume --json",
    .options =
        (const cli_option[]){
            {.name = "resets", .value = "N", .help = "resets for each library; 15 by default"},
            CLI_JSON_OPTION,
            {0},
        },
    .run = run,
};
