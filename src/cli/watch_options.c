#include "cli/watch_options.h"

#include "base/error.h"

int watch_open(const cli_args *args, survey **out)
{
    text_list only = {.count = 0};
    *out = NULL;
    for (const char *name; (name = cli_text_at(args, "process", (int)only.count));) {
        if (only.count == CLUSTER_LIST_MAX)
            return error_set(-E2BIG, "--process is taken at most %d times", CLUSTER_LIST_MAX);
        only.items[only.count++] = name;
    }
    TRY(survey_open(args->operand_count ? args->operands[0] : NULL, &only, out));
    return survey_refresh(*out);
}
