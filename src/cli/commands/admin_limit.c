#include "base/error.h"
#include "cli/operator.h"

static int read_limit(const char *pair, record_limit *out)
{
    char name[64];
    const char *value = strchr(pair, '=');
    if (!value)
        return error_set(-EINVAL, "'%s' is not NAME=VALUE, such as max_position=20", pair);
    snprintf(name, sizeof name, "%.*s", (int)(value - pair), pair);
    int limit = limit_parse(name);
    TRY(limit);
    out->limit = (uint8_t)limit;
    return limit_value_parse(value + 1, &out->value);
}

static int act(const cli_args *args, console *link)
{
    bool of_group = cli_has(args, "group"), is_default = strchr(args->operands[1], '=');
    record_limit limit = {.scope = is_default ? (of_group ? SCOPE_GROUP_DEFAULT : SCOPE_DEFAULT)
                                              : (of_group ? SCOPE_GROUP : SCOPE_ACCOUNT)};
    if (args->operand_count != (is_default ? 2 : 3))
        return error_set(-EINVAL, "give one limit as NAME=VALUE, after the account if it is for one");
    if (!is_default)
        TRY((of_group ? record_set_owner : record_set_id)(limit.id, args->operands[1]));
    TRY(read_limit(args->operands[args->operand_count - 1], &limit));
    return operator_submit(args, link, limit.id, RECORD_LIMIT, &limit, sizeof limit);
}

static int run(const cli_args *args)
{
    return operator_run(args, act);
}

const cli_command admin_limit_command = {
    .name = "admin limit",
    .operands = "CLUSTER.ini [ID] NAME=VALUE",
    .min_operands = 2,
    .max_operands = 3,
    .summary = "Set a risk limit of an account or an owner group, or with no ID the default",
    .details =
        "VALUE is a count, 'off' or 'default'. A NAME is max_order_lots, max_position, max_open_lots, max_orders,\n"
        "max_cancels, max_instrument_cancels, max_orders_per_second, max_cancels_per_second, max_repeats or\n"
        "max_working_orders.",
    .example = "tickwire admin limit cluster.ini A1 max_position=20",
    .options = (const cli_option[]){{.name = "group", .help = "count the owner group's accounts together"},
                                    CLI_PARTITION_OPTION,
                                    CLI_OPERATOR_OPTIONS,
                                    {0}},
    .run = run,
};
