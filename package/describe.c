/* Prints the command tables and the cluster file's key table as JSON, for the manual pages and the completion. */
#include "base/text/json.h"
#include "cli/command_list.h"
#include "trade/cluster/keys.h"

static json_t *describe_command(const cli_command *command)
{
    json_t *options = json_array();
    for (const cli_option *option = command->options; option && option->name; option++)
        json_array_append_new(options, json_pack("{ss ss ss sb}", "name", option->name, "value",
                                                 option->value ? option->value : "", "help", option->help, "repeats",
                                                 option->repeats));
    return json_pack("{ss ss ss ss ss so}", "name", command->name, "operands",
                     command->operands ? command->operands : "", "summary", command->summary, "details",
                     command->details ? command->details : "", "example", command->example, "options", options);
}

static json_t *describe_key(const cluster_key *key)
{
    char form[KEY_TEXT_MAX], preset[KEY_TEXT_MAX], min[KEY_TEXT_MAX], max[KEY_TEXT_MAX], range[3 * KEY_TEXT_MAX] = "";
    const char *fallback = key_default(key, preset);
    if (key->max == INT64_MAX)
        snprintf(range, sizeof range, "At least %s", key_number_text(key, key->min, min));
    else if (key->max)
        snprintf(range, sizeof range, "From %s to %s", key_number_text(key, key->min, min),
                 key_number_text(key, key->max, max));
    return json_pack("{ss ss ss ss ss sb}", "name", key->name, "form", key_form(key, form), "help", key->help,
                     "default", fallback ? fallback : "", "range", range, "required", key->is_required);
}

static json_t *describe_section(section_kind kind)
{
    json_t *keys = json_array();
    FOR_EACH_KEY (key, kind)
        json_array_append_new(keys, describe_key(key));
    return json_pack("{ss ss so}", "name", section_kind_name(kind), "help", section_type_of(kind)->help, "keys", keys);
}

int main(void)
{
    json_t *all = json_array(), *sections = json_array();
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        json_array_append_new(all, describe_command(commands[i]));
    for (unsigned i = 0; i < SECTION_KINDS; i++) /* [cluster] first */
        json_array_append_new(sections, describe_section((SECTION_CLUSTER + i) % SECTION_KINDS));
    return json_print(stdout, json_pack("{so so}", "commands", all, "sections", sections)) < 0;
}
