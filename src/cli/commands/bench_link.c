#include <string.h>
#include <unistd.h>

#include "base/emulation.h"
#include "base/error.h"
#include "base/number.h"
#include "base/text/json.h"
#include "bench/link.h"
#include "cli/cli.h"
#include "msg/url.h"

static int read_sizes(const cli_args *args, link_bench *bench, int64_t *largest)
{
    for (const char *text; (text = cli_text_at(args, "size", bench->row_count)); bench->row_count++) {
        int64_t size;
        if (size_parse(text, &size) < 0)
            return error_wrap(-EINVAL, "--size");
        if (size > MAX_MSG_LIMIT || bench->row_count == LINK_BENCH_SIZES_MAX)
            return error_set(-EINVAL, "--size: give up to %d sizes, each at most 16M", LINK_BENCH_SIZES_MAX);
        bench->rows[bench->row_count].size = (size_t)size;
        *largest = MAX(*largest, size);
    }
    if (bench->row_count == 0)
        bench->rows[bench->row_count++].size = 32;
    return 0;
}

static int run_here(const cli_args *args, link_bench *bench, int64_t max_msg)
{
    char place[256], query[256];
    const char *transport = cli_text(args, "transport", "shm");
    if (strcmp(transport, "shm") == 0)
        snprintf(place, sizeof place, "shm://bench-link.%d", getpid());
    else if (strcmp(transport, "tcp") == 0 || (strcmp(transport, "rdma") == 0 && cli_has(args, "address")))
        snprintf(place, sizeof place, "%s://%s", transport, cli_text(args, "address", "127.0.0.1"));
    else
        return error_set(-EINVAL, "--transport is shm, tcp, or rdma with --address");
    snprintf(query, sizeof query, "max_msg=%lld&wait=%s", (long long)max_msg, cli_text(args, "wait", "spin"));
    return link_bench_here(bench, place, query);
}

static json_t *pair_json(link_bench_pair pair, int decimals, double scale)
{
    if (pair.p50 == 0)
        return json_null();
    return json_pack("{soso}", "p50", json_decimal((int64_t)(pair.p50 * scale + 0.5), decimals), "p99",
                     json_decimal((int64_t)(pair.p99 * scale + 0.5), decimals));
}

static int print_json(const link_bench *bench)
{
    json_t *rows = json_array();
    for (const link_bench_row *row = bench->rows; row < bench->rows + bench->row_count; row++)
        json_array_append_new(rows, json_pack("{sIsosososI}", "bytes", (json_int_t)row->size, "round_trip_ns",
                                              pair_json(row->link_ns, 0, 1), "plain_ring_ns",
                                              pair_json(row->ring_ns, 0, 1), "ratio", pair_json(row->ratio, 3, 1000),
                                              "messages_per_s", (json_int_t)row->messages_per_s));
    json_t *cores = bench->cores[0] < 0 ? json_null() : json_pack("[ii]", bench->cores[0], bench->cores[1]);
    return json_print(stdout, json_pack("{sssbsosiso}", "transport", url_scheme((int)bench->transport), "emulated",
                                        timings_are_emulated(bench->transport == TW_RDMA), "cores", cores, "rounds",
                                        bench->rounds, "rows", rows));
}

static void print_table(const link_bench *bench)
{
    printf("%s, median of %d rounds", url_scheme((int)bench->transport), bench->rounds);
    if (bench->cores[0] >= 0)
        printf(", cores %d and %d", bench->cores[0], bench->cores[1]);
    printf(". Times are whole round trips in ns; perftest prints half of one.\n\n%9s %10s %10s %14s", "bytes", "p50",
           "p99", "messages/s");
    if (bench->cores[0] >= 0 && bench->transport == TW_SHM)
        printf(" %9s %9s %10s %10s", "ring p50", "ring p99", "p50 ratio", "p99 ratio");
    for (const link_bench_row *row = bench->rows; row < bench->rows + bench->row_count; row++) {
        printf("\n%9zu %10.0f %10.0f %14.0f", row->size, row->link_ns.p50, row->link_ns.p99, row->messages_per_s);
        if (row->ratio.p50 > 0)
            printf(" %9.0f %9.0f %10.2f %10.2f", row->ring_ns.p50, row->ring_ns.p99, row->ratio.p50, row->ratio.p99);
    }
    printf("\n");
}

static int run(const cli_args *args)
{
    link_bench bench = {0};
    int64_t rounds = 100, max_msg = MAX_MSG_DEFAULT;
    TRY(cli_integer(args, "rounds", 1, LINK_BENCH_ROUNDS_MAX, &rounds));
    TRY(read_sizes(args, &bench, &max_msg));
    bench.rounds = (int)rounds;
    const char *listen = cli_text(args, "listen", NULL), *connect = cli_text(args, "connect", NULL);
    if (!!listen + !!connect + (cli_has(args, "transport") || cli_has(args, "address") || cli_has(args, "wait")) > 1)
        return error_set(-EINVAL, "--listen and --connect each go alone, with the transport and wait= in the URL");
    if (listen) {
        TRY(link_bench_listen(listen));
        return cli_has(args, "json") ? json_print(stdout, json_pack("{sb}", "served", true)) : STATUS_OK;
    }
    TRY(connect ? link_bench_connect(&bench, connect) : run_here(args, &bench, max_msg));
    if (cli_has(args, "json"))
        return print_json(&bench);
    print_table(&bench);
    return STATUS_OK;
}

const cli_command bench_link_command = {
    .name = "bench link",
    .summary = "Measure a link's round trip and message rate",
    .details = "On one host it pins two processes, and on shm it takes turns with a plain cache-line ring.\n"
               "Between hosts, pin each end with taskset and put wait=spin in both URLs.",
    .example = "tickwire bench link --size 32 --size 4K",
    .options =
        (const cli_option[]){
            {.name = "transport", .value = "NAME", .help = "shm (the default), tcp or rdma"},
            {.name = "address", .value = "IP", .help = "the local address for rdma or tcp"},
            {.name = "wait", .value = "MODE", .help = "spin (the default), auto or sleep"},
            {.name = "size", .value = "BYTES", .help = "message size; 32 by default", .repeats = true},
            {.name = "rounds", .value = "N", .help = "rounds for each size; 100 by default"},
            {.name = "listen", .value = "URL", .help = "be the far end for one --connect"},
            {.name = "connect", .value = "URL", .help = "measure against a --listen"},
            CLI_JSON_OPTION,
            {0},
        },
    .run = run,
};
