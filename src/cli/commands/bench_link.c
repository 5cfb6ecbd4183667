#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/emulation.h"
#include "base/error.h"
#include "base/file.h"
#include "base/number.h"
#include "base/text/json.h"
#include "bench/link_survey.h"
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
    /* A survey's are a small message, an order and a report. */
    static const size_t usual[] = {32, 56, 224};
    size_t missing = bench->row_count ? 0 : cli_has(args, "survey") ? COUNT_OF(usual) : 1;
    for (size_t at = 0; at < missing; at++)
        bench->rows[bench->row_count++].size = usual[at];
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

static int print_json(const link_bench *bench)
{
    json_t *rows = link_bench_rows_json(bench);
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

static void print_survey(const json_t *document, const char *path)
{
    size_t index, at;
    const json_t *link, *row;
    printf("Whole round trips in ns%s.\n\n%-20s %9s %10s %10s\n",
           json_is_true(json_object_get(document, "emulated")) ? ", EMULATED" : "", "", "bytes", "p50", "p99");
    json_array_foreach(json_object_get(document, "links"), index, link)
    {
        char name[32];
        snprintf(name, sizeof name, "%s%s", json_string_value(json_object_get(link, "delivery")),
                 json_is_true(json_object_get(link, "encrypted")) ? ", encrypted" : "");
        if (json_is_null(json_object_get(link, "rows")))
            printf("%-20s a card does not promise in-order placement\n", name);
        json_array_foreach(json_object_get(link, "rows"), at, row)
        {
            const json_t *times = json_object_get(row, "round_trip_ns");
            printf("%-20s %9.0f %10.0f %10.0f\n", name, json_number_value(json_object_get(row, "bytes")),
                   json_number_value(json_object_get(times, "p50")), json_number_value(json_object_get(times, "p99")));
        }
    }
    json_array_foreach(json_object_get(document, "perftest"), at, row)
    {
        const json_t *time = json_object_get(row, "round_trip_ns");
        printf("%-20s %9.0f ", json_string_value(json_object_get(row, "tool")),
               json_number_value(json_object_get(row, "bytes")));
        if (json_is_null(time))
            printf("did not run: the file says why\n");
        else
            printf("%10.0f\n", json_number_value(time));
    }
    printf("\nWrote %s. It holds what lscpu and ibv_devinfo print on both hosts, GUIDs included.\n", path);
}

static int run_survey(const cli_args *args, const link_bench *bench, const char *url)
{
    const char *path = cli_text(args, "out", "tickwire-survey.json");
    json_t *document;
    TRY(file_check_replace(path));
    TRY(link_survey_connect(bench, url, &document));
    char *text = json_dumps(document, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
    int result = text ? file_replace(path, text, strlen(text), 0666) : error_set(-ENOMEM, "not enough memory");
    free(text);
    if (result == 0 && cli_has(args, "json"))
        return json_print(stdout, document);
    if (result == 0)
        print_survey(document, path);
    json_decref(document);
    return result;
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
    bool surveys = cli_has(args, "survey");
    if ((surveys && !listen && !connect) || (cli_has(args, "out") && !(surveys && connect)))
        return error_set(-EINVAL, "--survey goes with --listen or --connect, and --out with a survey's --connect");
    if (surveys && connect)
        return run_survey(args, &bench, connect);
    if (listen) {
        TRY(surveys ? link_survey_listen(listen) : link_bench_listen(listen));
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
               "Between hosts, pin each end with taskset and put wait=spin in both URLs.\n"
               "With --survey at both ends it measures rdma:// by SEND and by WRITE, with and without encryption,\n"
               "runs perftest beside them, and writes one file.",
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
            {.name = "survey", .help = "with --listen or --connect: measure every way that two cards offer"},
            {.name = "out", .value = "FILE", .help = "the survey's file; tickwire-survey.json by default"},
            CLI_JSON_OPTION,
            {0},
        },
    .run = run,
};
