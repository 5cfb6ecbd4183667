#include "base/clock.h"
#include "base/emulation.h"
#include "base/error.h"
#include "base/text/json.h"
#include "bench/partitions.h"
#include "cli/cli.h"

#define TARGET_RATIO 1.8

static json_t *rates_json(double one_per_s, double two_per_s)
{
    return json_pack("{sI sI}", "one", (json_int_t)one_per_s, "two", (json_int_t)two_per_s);
}

static json_t *bench_json(const partitions_bench *bench)
{
    json_t *rounds = json_array();
    for (int i = 0; i < bench->rounds; i++)
        json_array_append_new(rounds, rates_json(bench->one_per_s[i], bench->two_per_s[i]));
    return json_pack(
        "{sb sI s[ii] so so so so so so}", "emulated", timings_are_emulated(false), "duration_ns",
        (json_int_t)bench->duration_ns, "cores", bench->cores[0], bench->cores[1], "dir", json_text(bench->parent),
        "orders_per_s", rates_json(bench->one_median_per_s, bench->two_median_per_s), "ratio",
        json_decimal((int64_t)(bench->ratio * 1000), 3), "target", json_decimal((int64_t)(TARGET_RATIO * 10 + 0.5), 1),
        "cpu_share", json_decimal((int64_t)(bench->cpu_share * 1000), 3), "rounds", rounds);
}

static void print_table(const partitions_bench *bench)
{
    printf("Orders a second, through the journal and the core, on cores %d and %d, archived under %s\n\n",
           bench->cores[0], bench->cores[1], bench->parent);
    printf("%-8s %14s %14s\n", "round", "one partition", "two partitions");
    for (int i = 0; i < bench->rounds; i++)
        printf("%-8d %14.0f %14.0f\n", i + 1, bench->one_per_s[i], bench->two_per_s[i]);
    printf("%-8s %14.0f %14.0f\n\nRatio %.2f; the target is at least %.1f.\n", "median", bench->one_median_per_s,
           bench->two_median_per_s, bench->ratio, TARGET_RATIO);
    printf("The two partitions had %.0f%% of their cores' time.\n", 100 * bench->cpu_share);
}

static int run(const cli_args *args)
{
    partitions_bench bench = {.parent = cli_text(args, "dir", "/dev/shm"), .duration_ns = 300 * NS_PER_MS};
    int64_t rounds = 9;
    TRY(cli_integer(args, "rounds", 1, PARTITIONS_ROUNDS_MAX, &rounds));
    TRY(cli_duration(args, "duration", &bench.duration_ns));
    if (bench.duration_ns < NS_PER_MS || bench.duration_ns > 60 * NS_PER_S)
        return error_set(-ERANGE, "--duration must be from 1ms to 60s");
    bench.rounds = (int)rounds;
    TRY(partitions_bench_run(&bench));
    if (cli_has(args, "json"))
        return json_print(stdout, bench_json(&bench));
    print_table(&bench);
    return STATUS_OK;
}

const cli_command bench_partitions_command = {
    .name = "bench partitions",
    .summary = "Measure the order rate of two partitions, beside that of one",
    .details =
        "Each partition has one member and one core, which its load generator and archiver share. There is no\n"
        "front, gateway or exchange. An order takes 184 bytes of archive. That is in memory by default, because\n"
        "two partitions on one disk would measure the disk.",
    .example = "tickwire bench partitions --json",
    .options =
        (const cli_option[]){
            {.name = "duration", .value = "DURATION", .help = "of each measurement; 300ms by default"},
            {.name = "rounds", .value = "N", .help = "9 by default"},
            {.name = "dir", .value = "DIR", .help = "where the archives go while it runs; /dev/shm by default"},
            CLI_JSON_OPTION,
            {0},
        },
    .run = run,
};
