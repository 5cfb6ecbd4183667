/*
 * A scenario, played on the real core.
 * Words: src/trade/tools/scenario/[a-z]*.c src/trade/state/counter/words.c src/trade/schema/rules.c
 */
#include "fuzz/support/array_log.h"
#include "fuzz/support/books.h"
#include "trade/tools/scenario/stage.h"

static void check_books(void *context)
{
    fuzz_check_books(((stage *)context)->counter);
}

int __wrap_folder_create_temporary(char out[PATH_MAX], const char *prefix)
{
    (void)prefix;
    return *out = 0; /* so there is nothing to remove */
}

static void note(void *context, scenario_note kind, int64_t line, const char *text)
{
    REQUIRE(line > 0 && *text);
    *(int64_t *)context += kind == SCENARIO_FAILURE;
}

void fuzz_one(fuzz_input input)
{
    instrument_list instruments;
    int64_t failures = 0;
    REQUIRE_OK(instruments_builtin(&instruments));
    scenario_options options = {fuzz_file("script.txt", input), &instruments, note, &failures};
    scenario_result result;
    array_log_start(check_books);
    int status = scenario_run(&options, &result);
    REQUIRE(status >= 0 || strstr(error_text(), status == -ENOMEM ? "memory" : options.path));
    if (status >= 0)
        REQUIRE(result.failed <= result.checked && (result.failed > 0) == (failures > 0));
    instruments_free(&instruments);
}
