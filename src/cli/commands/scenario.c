#include "trade/tools/scenario/scenario.h"
#include "base/text/json.h"
#include "cli/cli.h"

/* The lists are NULL when the output is text. */
typedef struct {
    const char *path;
    json_t *failures, *alarms;
} notes;

static void note(void *context, scenario_note kind, int64_t line, const char *text)
{
    const notes *self = context;
    json_t *list = kind == SCENARIO_FAILURE ? self->failures : self->alarms;
    if (list)
        json_array_append_new(list, json_pack("{sI so}", "line", (json_int_t)line, "message", json_text(text)));
    else
        printf("%s:%lld: %s%s\n", self->path, (long long)line, kind == SCENARIO_ALARM ? "alarm " : "", text);
}

static int run(const cli_args *args)
{
    instrument_list instruments;
    const char *file = cli_text(args, "instruments", NULL);
    TRY(file ? instruments_load(file, cli_text(args, "columns", NULL), &instruments)
             : instruments_builtin(&instruments));
    instruments_warn(&instruments);
    bool json = cli_has(args, "json");
    notes found = {args->operands[0], json ? json_array() : NULL, json ? json_array() : NULL};
    scenario_options options = {.path = found.path, .instruments = &instruments, .note = note, .context = &found};
    scenario_result result;
    int status = scenario_run(&options, &result);
    if (status >= 0 && json)
        status = json_print(stdout,
                            json_pack("{sI sI sO sO}", "checked", (json_int_t)result.checked, "failed",
                                      (json_int_t)result.failed, "failures", found.failures, "alarms", found.alarms));
    else if (status >= 0)
        printf("%lld checked, %lld failed\n", (long long)result.checked, (long long)result.failed);
    json_decref(found.failures);
    json_decref(found.alarms);
    instruments_free(&instruments);
    return status < 0 ? status : result.failed ? STATUS_CHECK_FAILED : STATUS_OK;
}

const cli_command scenario_command = {
    .name = "scenario",
    .operands = "FILE",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Check a script of orders and reports against the counter's books",
    .details = "One step a line:\n"
               "  account A cash=100000\n"
               "  tick ru1901 last=12240 pre_settle=12300 upper=13160 lower=11435\n"
               "  order o1 A buy open ru1901 2 12240\n"
               "  venue fill o1 2 12240 T1\n"
               "  expect position A ru1901 long_today=2\n"
               "docs/counter.md lists every step. The exit status is 1 if an expectation does not hold.",
    .example = "tickwire scenario day.txt --instruments contracts.csv",
    .options =
        (const cli_option[]){
            {.name = "instruments", .value = "FILE", .help = "the contracts (default: the built-in ones)"},
            {.name = "columns", .value = "MAP", .help = "place that file's columns, as for 'tickwire ticks'"},
            CLI_JSON_OPTION,
            {0}},
    .run = run,
};
