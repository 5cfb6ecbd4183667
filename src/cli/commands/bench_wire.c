#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "base/address.h"
#include "base/error.h"
#include "base/text/json.h"
#include "bench/wire/control.h"
#include "bench/wire/wire.h"
#include "cli/replay_options.h"

enum { RATIO_DECIMALS = 3 };

static const char *const pace_keys[WIRE_PACES] = {"busy", "quiet"};

/* A path that has no packet stamps is compared with the bare path's time from call to call. */
static wire_span main_span(unsigned path)
{
    return wire_paths[path].is_call_to_call ? WIRE_CALL_TO_CALL : WIRE_TO_WIRE;
}

/* Of the medians. 0 if either has no samples. */
static double ratio_to_bare(const wire_result *result, unsigned path, wire_span span, wire_pace pace)
{
    uint64_t bare = histogram_percentile(&result->rows[WIRE_PATH_BARE].ns[span][pace], 50);
    return bare ? (double)histogram_percentile(&result->rows[path].ns[span][pace], 50) / (double)bare : 0;
}

static json_t *span_json(const wire_result *result, unsigned path, wire_span span)
{
    json_t *object = json_object();
    for (wire_pace pace = 0; pace < WIRE_PACES; pace++) {
        json_t *figures = json_percentiles(histogram_summarise(&result->rows[path].ns[span][pace]));
        double ratio = ratio_to_bare(result, path, span, pace);
        json_object_set_new(figures, "ratio",
                            ratio > 0 ? json_decimal(llround(ratio * 1e3), RATIO_DECIMALS) : json_null());
        json_object_set_new(object, pace_keys[pace], figures);
    }
    return object;
}

static int print_json(const wire_request *request, const wire_result *result)
{
    json_t *rows = json_array(), *skipped = json_array();
    for (unsigned path = 0; path < wire_path_count; path++) {
        const wire_row *row = &result->rows[path];
        const char *name = wire_paths[path].name;
        if (row->why_not[0])
            json_array_append_new(skipped, json_pack("{ss so}", "path", name, "why", json_text(row->why_not)));
        if (!row->has_run)
            continue;
        json_t *object = json_pack("{ss ss ss}", "path", name, "about", wire_paths[path].about, "timed",
                                   wire_paths[path].is_call_to_call ? "call_to_call" : "wire_to_wire");
        json_object_update_new(object, span_json(result, path, main_span(path)));
        json_object_set_new(object, "order_call", span_json(result, path, WIRE_ORDER_CALL));
        json_object_set_new(object, "call_to_call", span_json(result, path, WIRE_CALL_TO_CALL));
        if (wire_paths[path].armed_cores)
            json_object_set_new(object, "unarmed", json_integer((json_int_t)row->unarmed));
        json_array_append_new(rows, object);
    }
    return json_print(stdout, json_pack("{ss ss si sI sI so so}", "link", request->far ? "network" : "veth", "stamps",
                                        result->has_hardware_stamps ? "hardware" : "software", "rounds",
                                        (int)request->rounds, "gap_ns", (json_int_t)request->gap_ns, "quiet_ns",
                                        (json_int_t)request->quiet_ns, "rows", rows, "skipped", skipped));
}

static void print_row(const wire_result *result, unsigned path, wire_span span)
{
    printf("  %-30s", wire_paths[path].name);
    for (wire_pace pace = 0; pace < WIRE_PACES; pace++) {
        const histogram *samples = &result->rows[path].ns[span][pace];
        if (samples->count)
            printf(" %9" PRIu64 " %9" PRIu64 " %6.2fx", histogram_percentile(samples, 50),
                   histogram_percentile(samples, 99), ratio_to_bare(result, path, span, pace));
    }
    putchar('\n');
}

/* It has the bare path, and those that are timed from call to call or those that are not. */
static void print_table(const wire_result *result, const char *title, wire_span span)
{
    bool has_title = false;
    for (unsigned path = WIRE_PATH_BARE + 1; path < wire_path_count; path++) {
        if (!result->rows[path].ns[span][WIRE_BUSY].count ||
            wire_paths[path].is_call_to_call != (span == WIRE_CALL_TO_CALL))
            continue;
        if (!has_title) {
            printf("%-32s %9s %9s %7s %9s %9s %7s\n", title, "busy p50", "p99", "ratio", "quiet p50", "p99", "ratio");
            print_row(result, WIRE_PATH_BARE, span);
        }
        has_title = true;
        print_row(result, path, span);
    }
}

static void print_text(const wire_request *request, const wire_result *result)
{
    print_table(result, "Wire to wire, in ns", WIRE_TO_WIRE);
    print_table(result, "Order call to the far kernel", WIRE_ORDER_CALL);
    print_table(result, "Call to call", WIRE_CALL_TO_CALL);
    putchar('\n');
    for (unsigned path = 0; path < wire_path_count; path++) {
        const wire_row *row = &result->rows[path];
        if (row->has_run || row->why_not[0])
            printf("%s%s: %s.\n", wire_paths[path].name, row->has_run ? "" : " was not measured",
                   row->has_run ? wire_paths[path].about : row->why_not);
        if (row->unarmed)
            printf("%" PRIu64 " of its ticks found no order armed for them, and others were timed in their place.\n",
                   row->unarmed);
    }
    const wire_row *bare = &result->rows[WIRE_PATH_BARE];
    printf("Each has %" PRIu64 " ticks %g ms apart and %" PRIu64 " after %g ms of quiet, on core %d.\n",
           bare->ns[WIRE_TO_WIRE][WIRE_BUSY].count, (double)request->gap_ns / NS_PER_MS,
           bare->ns[WIRE_TO_WIRE][WIRE_QUIET].count, (double)request->quiet_ns / NS_PER_MS, result->core);
    if (request->far)
        printf("The stamps are those of the far host's %s.\n", result->has_hardware_stamps ? "card" : "kernel");
    else
        printf("The link is a veth pair with the kernel's stamps. No card was used.\n");
}

static int read_paths(const cli_args *args, unsigned *paths)
{
    const char *name;
    for (int i = 0; (name = cli_text_at(args, "path", i)); i++) {
        unsigned path = 0;
        while (path < wire_path_count && strcasecmp(name, wire_paths[path].name) != 0)
            path++;
        if (path == wire_path_count || path == WIRE_PATH_BARE)
            return error_set(-EINVAL, "--path: '%s' is not a path to compare with bare, such as sockets", name);
        *paths |= 1u << path;
    }
    return 0;
}

static int read_pause(const cli_args *args, const char *name, int64_t *out_ns)
{
    TRY(cli_duration(args, name, out_ns));
    return *out_ns <= CONTROL_PAUSE_MAX_NS ? 0 : error_set(-EINVAL, "--%s is at most 10s", name);
}

static const char *with_port(const char *address, address_text *out)
{
    if (!address || strchr(address, ':'))
        return address;
    *out = address_join(address, WIRE_CONTROL_PORT);
    return out->text;
}

static int refuse_options(const cli_args *args, const char *const *names, const char *why)
{
    for (; *names; names++)
        if (cli_has(args, *names))
            return error_set(-EINVAL, "--%s %s", *names, why);
    return 0;
}

static int serve(const cli_args *args)
{
    address_text address;
    const char *stamps = cli_text(args, "stamps", "hardware");
    TRY(refuse_options(args, (const char *const[]){"far", "path", "rounds", "gap", "quiet", "json", NULL},
                       "belongs on the host that is measured, and not beside --serve"));
    if (strcasecmp(stamps, "hardware") != 0 && strcasecmp(stamps, "software") != 0)
        return error_set(-EINVAL, "--stamps: '%s' is not hardware or software", stamps);
    return cli_run_status(wire_serve(with_port(cli_text(args, "serve", NULL), &address),
                                     cli_text(args, "group", WIRE_GROUP), strcasecmp(stamps, "hardware") == 0));
}

static int run(const cli_args *args)
{
    static wire_result result;
    if (cli_has(args, "serve"))
        return serve(args);
    address_text far;
    int64_t rounds = 21;
    wire_request request = {
        .gap_ns = NS_PER_MS, .quiet_ns = 500 * NS_PER_MS, .far = with_port(cli_text(args, "far", NULL), &far)};
    TRY(refuse_options(args, (const char *const[]){"stamps", "group", NULL}, "goes with --serve"));
    TRY(read_paths(args, &request.paths));
    TRY(cli_integer(args, "rounds", 1, WIRE_ROUNDS_MAX, &rounds));
    TRY(read_pause(args, "gap", &request.gap_ns));
    TRY(read_pause(args, "quiet", &request.quiet_ns));
    request.rounds = (unsigned)rounds;
    int status = wire_measure(&request, &result);
    if (status < 0)
        return cli_run_status(status);
    if (cli_has(args, "json"))
        return print_json(&request, &result);
    print_text(&request, &result);
    return STATUS_OK;
}

const cli_command bench_wire_command = {
    .name = "bench wire",
    .summary = "Time a tick's packet to the order's packet, beside a bare program on sockets",
    .details =
        "A far end sends a multicast tick, and stamps it and the FIX order that comes back. It runs in a network\n"
        "namespace of its own, which needs 'ip', and root or user namespaces. Or it runs on another host.",
    .example = "tickwire bench wire --rounds 41 --json",
    .options =
        (const cli_option[]){
            {"path", "NAME", "what to compare with bare; without it, all that this host can run", true},
            {"rounds", "N", "each gives every path 100 busy ticks, and one after quiet (21)", false},
            {"gap", "DURATION", "between busy ticks, on average (1ms)", false},
            {"quiet", "DURATION", "before a quiet tick; 0 leaves those out (500ms)", false},
            {"far", "IP[:PORT]", "be measured by the host that serves there", false},
            {"serve", "IP[:PORT]", "be the far end, at this address of ours (port 7300, and the next 8)", false},
            {"stamps", "hardware|software", "with --serve: whether the card or the kernel stamps (hardware)", false},
            {"group", "IP", "with --serve: where the ticks go (" WIRE_GROUP ")", false},
            CLI_JSON_OPTION,
            {0}},
    .run = run,
};
