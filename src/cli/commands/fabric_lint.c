/* tickwire fabric lint: the traps in a subnet manager's files, and who may talk to whom. */
#include <ctype.h>

#include "base/text/json.h"
#include "cli/cli.h"
#include "fabric/opensm/opensm.h"
#include "fabric/topology/saved.h"

typedef struct {
    findings found;
    topology fabric;
    json_t *files, *partitions;
} report;

static int lint(report *self, const char *const *paths, size_t count)
{
    opensm *manager;
    TRY(opensm_load(paths, count, &manager));
    opensm_set_fabric(manager, &self->fabric);
    opensm_lint(manager, &self->found);
    self->found.is_out_of_memory |= json_array_append_new(self->files, opensm_files(manager)) < 0 ||
                                    json_array_append_new(self->partitions, opensm_partitions(manager)) < 0;
    opensm_free(manager);
    return 0;
}

static void print_text(const json_t *text)
{
    for (const char *at = json_string_value(text); *at; at++)
        putchar(iscntrl((unsigned char)*at) ? '?' : *at);
}

static void print_list(const char *before, const json_t *list, const char *between)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        fputs(i ? between : before, stdout);
        print_text(json_array_get(list, i));
    }
    if (json_array_size(list))
        putchar('\n');
}

static void print_who(const json_t *partitions)
{
    for (size_t i = 0; i < json_array_size(partitions); i++) {
        const json_t *each = json_array_get(partitions, i);
        print_text(json_object_get(each, "name"));
        printf(" (P_Key 0x%04x, SL %d)\n", (unsigned)json_integer_value(json_object_get(each, "pkey")),
               (int)json_integer_value(json_object_get(each, "sl")));
        print_list("  full, may talk to every member:\n    ", json_object_get(each, "full"), "\n    ");
        print_list("  limited, may talk only to full members:\n    ", json_object_get(each, "limited"), "\n    ");
    }
    puts(json_array_size(partitions) ? "A port that is named counts as named, and not as one of ALL_CAS."
                                     : "No partitions file was read, so who may talk to whom is not known.");
}

/* A new array of all that is in an array of arrays. */
static json_t *flatten(const json_t *lists)
{
    json_t *all = json_array();
    for (size_t i = 0; i < json_array_size(lists); i++)
        json_array_extend(all, json_array_get(lists, i));
    return all;
}

static int lint_and_print(report *self, const cli_args *args)
{
    if (cli_has(args, "topology"))
        TRY(topology_read_saved(cli_text(args, "topology", ""), &self->fabric));
    int result = lint(self, args->operands, (size_t)args->operand_count);
    for (int i = 0; result == -EEXIST && i < args->operand_count; i++)
        TRY(lint(self, args->operands + i, 1));
    TRY(result == -EEXIST ? 0 : result);
    if (cli_has(args, "json"))
        return json_print(stdout, json_pack("{so so so}", "files", flatten(self->files), "partitions",
                                            flatten(self->partitions), "findings", findings_json(&self->found)));
    for (size_t i = 0; i < json_array_size(self->files); i++) {
        print_list("read ", json_array_get(self->files, i), ", ");
        if (cli_has(args, "who"))
            print_who(json_array_get(self->partitions, i));
    }
    return findings_print(stdout, &self->found);
}

static int run(const cli_args *args)
{
    report self = {.files = json_array(), .partitions = json_array()};
    int result = lint_and_print(&self, args);
    if (result >= 0)
        result = findings_failed(&self.found) ? STATUS_CHECK_FAILED : STATUS_OK;
    findings_free(&self.found);
    topology_free(&self.fabric);
    json_decref(self.files);
    json_decref(self.partitions);
    return result;
}

const cli_command fabric_lint_command = {
    .name = "fabric lint",
    .operands = "FILE|DIR...",
    .min_operands = 1,
    .max_operands = CLI_MANY,
    .summary = "Find the traps in OpenSM's files before OpenSM reads them",
    .details = "It reads opensm.conf, partitions.conf and qos-policy.conf together, as OpenSM 3.3 does.\n"
               "Files of different kinds are one configuration. Otherwise each operand is one of its own.\n"
               "A file that opensm.conf names is looked for beside it first, unless opensm.conf is under /etc.",
    .example = "tickwire fabric lint /etc/opensm --who",
    .options =
        (const cli_option[]){
            {.name = "who", .help = "also print who may talk to whom"},
            {.name = "topology",
             .value = "FILE",
             .help = "check members against saved ibnetdiscover output or ibsim.topo"},
            CLI_JSON_OPTION,
            {0},
        },
    .run = run,
};
