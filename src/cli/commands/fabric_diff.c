/* tickwire fabric diff: what would change if the other subnet manager took over. */
#include <ctype.h>

#include "base/text/json.h"
#include "cli/cli.h"
#include "fabric/opensm/opensm.h"

static void print_field(const char *before, const json_t *entry, const char *field)
{
    fputs(before, stdout);
    for (const char *at = json_string_value(json_object_get(entry, field)); *at; at++)
        putchar(iscntrl((unsigned char)*at) ? '?' : *at);
    putchar('\n');
}

static void print_entries(const char *label, const json_t *entries)
{
    for (size_t i = 0; i < json_array_size(entries); i++) {
        print_field(label, json_array_get(entries, i), "key");
        print_field("  A: ", json_array_get(entries, i), "a");
        print_field("  B: ", json_array_get(entries, i), "b");
    }
}

static int print(const cli_args *args, json_t *document)
{
    const json_t *differences = json_object_get(document, "differences");
    size_t count = json_array_size(differences);
    if (!document || cli_has(args, "json")) {
        TRY(json_print(stdout, document));
    } else {
        print_entries("differs: ", differences);
        print_entries("expected: ", json_object_get(document, "expected"));
        printf("%zu difference%s\n", count, count == 1 ? "" : "s");
        json_decref(document);
    }
    return count ? STATUS_CHECK_FAILED : STATUS_OK;
}

static int run(const cli_args *args)
{
    opensm *a = NULL, *b = NULL;
    int result = opensm_load(&args->operands[0], 1, &a);
    if (result == 0)
        result = opensm_load(&args->operands[1], 1, &b);
    if (result == 0)
        result = print(args, opensm_diff(a, b));
    opensm_free(a);
    opensm_free(b);
    return result;
}

const cli_command fabric_diff_command = {
    .name = "fabric diff",
    .operands = "A B",
    .min_operands = 2,
    .max_operands = 2,
    .summary = "Compare two subnet managers' configurations by meaning",
    .details = "A and B are folders or files, read as 'fabric lint' reads them. On takeover the standby's own P_Keys,\n"
               "SLs and routes apply. Priority, port GUID, logging and console are expected to differ.",
    .example = "tickwire fabric diff plan plan/standby",
    .options = (const cli_option[]){CLI_JSON_OPTION, {0}},
    .run = run,
};
