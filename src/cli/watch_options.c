#include "cli/watch_options.h"

#include "base/error.h"

int watch_read_processes(const cli_args *args, text_list *out)
{
    out->count = 0;
    for (const char *name; (name = cli_text_at(args, "process", (int)out->count));) {
        if (out->count == CLUSTER_LIST_MAX)
            return error_set(-E2BIG, "--process is taken at most %d times", CLUSTER_LIST_MAX);
        out->items[out->count++] = name;
    }
    return 0;
}

int watch_open(const cli_args *args, survey **out)
{
    text_list only;
    *out = NULL;
    TRY(watch_read_processes(args, &only));
    TRY(survey_open(args->operand_count ? args->operands[0] : NULL, &only, out));
    return survey_refresh(*out);
}
