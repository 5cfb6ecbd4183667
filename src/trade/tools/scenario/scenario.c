#include "trade/tools/scenario/scenario.h"

#include <signal.h>
#include <stdio.h>
#include <strings.h>

#include "base/error.h"
#include "trade/tools/scenario/stage.h"

enum { FIRST_DAY = 20181012, FILLS_MAX = 4 << 20 };

/* Tables that fit the script, so that a small one starts at once and a large one meets no limit that it did not set. */
static core_capacity capacity_for(const script *steps, const instrument_list *instruments)
{
    uint32_t accounts = 1, orders = 1, positions = 0;
    uint64_t lots = 1;
    for (size_t i = 0; i < steps->count; i++) {
        const step *action = steps->steps[i];
        accounts += strcasecmp(action->words[0], "account") == 0;
        positions += strcasecmp(action->words[0], "position") == 0;
        if (strcasecmp(action->words[0], "order") != 0)
            continue;
        int32_t size = 0;
        orders++;
        if (action->plain_count > 6 && word_lots(action->words[6], &size) == 0 && size > 0 && size <= FILLS_MAX / 4)
            lots += (uint64_t)size;
    }
    accounts = MIN(accounts, BUS_PRODUCERS_MAX - 1);
    return (core_capacity){.accounts = accounts,
                           .instruments = (uint32_t)instruments->count + 1,
                           .holdings = (uint32_t)MIN(orders + positions, accounts * (instruments->count + 1)),
                           .orders = 2 * orders, /* so that every finished one is remembered */

                           .fills = (uint32_t)MIN(3 * lots + 8, FILLS_MAX)};
}

static bool interrupted(void)
{
    sigset_t pending;
    return sigpending(&pending) == 0 && (sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM));
}

static int scenario_play(stage *self, const script *steps)
{
    const scenario_options *options = self->options;
    TRY(stage_open(self));
    record_trading_day day = {.trading_day = FIRST_DAY};
    record_rules rules = {.rules = RULES_NEWEST};
    TRY(STAGE_SUBMIT(self, RECORD_RULES, rules));
    TRY(STAGE_SUBMIT(self, RECORD_TRADING_DAY, day));
    for (size_t i = 0; i < options->instruments->count; i++) {
        record_contract contract = {.terms = options->instruments->items[i],
                                    .listing = options->instruments->listings[i]};
        TRY(STAGE_SUBMIT(self, RECORD_CONTRACT, contract));
    }
    for (size_t i = 0; i < steps->count; i++) {
        self->line = steps->steps[i]->line;
        int result =
            i % 256 == 0 && interrupted() ? error_set(-EINTR, "interrupted") : stage_play(self, steps->steps[i]);
        if (result < 0)
            return error_wrap(result, "%s:%lld", options->path, (long long)self->line);
    }
    return 0;
}

/* Signals wait until the journal's files are gone. */
static int scenario_stage(const scenario_options *options, const script *steps, scenario_result *result)
{
    sigset_t held, before;
    sigemptyset(&held);
    sigaddset(&held, SIGINT);
    sigaddset(&held, SIGTERM);
    sigaddset(&held, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &held, &before);
    stage self = {.options = options,
                  .result = result,
                  .capacity = capacity_for(steps, options->instruments),
                  .time_ns = calendar_moment(FIRST_DAY, STAGE_OPENING_NS)};
    saved_error played = error_save(scenario_play(&self, steps));
    int closed = stage_close(&self);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return played.code < 0 ? error_restore(&played) : closed;
}

int scenario_run(const scenario_options *options, scenario_result *result)
{
    *result = (scenario_result){0};
    script steps;
    int status = script_load(options->path, &steps);
    if (status >= 0)
        status = scenario_stage(options, &steps, result);
    script_free(&steps);
    return status;
}
