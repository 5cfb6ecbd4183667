/* The steps that check. A wrong value is a failure and the run goes on; a name that means nothing is an error. */
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/error.h"
#include "base/number.h"
#include "trade/schema/rules.h"
#include "trade/tools/scenario/stage.h"

/* What was found, under the name that a step asks for it by. */
typedef struct {
    const char *name;
    int64_t value;
    int decimals;
    const char *(*word)(int value); /* for a value that is written as a word */
} finding;

static int word_value(const finding *found, const char *word, int64_t *out)
{
    for (int value = 0; value <= UINT8_MAX; value++) {
        *out = value;
        if (strcasecmp(word, found->word(value)) == 0 && strcasecmp(word, "unknown") != 0)
            return 0;
    }
    return error_set(-EINVAL, "there is no %s '%.40s'", found->name, word);
}

static int finding_choose(const finding *findings, size_t count, const char *name)
{
    char names[256] = "";
    for (size_t i = 0; i < count; i++)
        snprintf(names + strlen(names), sizeof names - strlen(names), "|%s", findings[i].name);
    return word_choose(name, names + 1);
}

/* `report`, if there is one, explains a failure. */
static int expect_all(stage *self, const step *action, const finding *findings, size_t count, const tw_report *report)
{
    char text[1024] = "", number[DECIMAL_TEXT_MAX];
    for (int pair = 0; pair < action->pair_count; pair++) {
        int chosen = finding_choose(findings, count, step_pair_name(action, pair));
        TRY(chosen);
        const finding *found = &findings[chosen];
        const char *word = step_pair_value(action, pair);
        int64_t wanted;
        TRY(found->word ? word_value(found, word, &wanted) : word_decimal(word, found->decimals, &wanted));
        if (wanted != found->value)
            snprintf(text + strlen(text), sizeof text - strlen(text), "%sexpected %s=%.24s, found %s",
                     *text ? "; " : "", found->name, word,
                     found->word ? found->word((int)found->value)
                                 : decimal_format(number, found->value, found->decimals, found->decimals));
    }
    self->result->checked++;
    if (!*text)
        return 0;
    if (report && report->reason) {
        char cause[320];
        tw_report_explain(report, cause, sizeof cause);
        snprintf(text + strlen(text), sizeof text - strlen(text), " [%s]", cause);
    }
    self->result->failed++;
    self->options->note(self->options->context, SCENARIO_FAILURE, action->line, text);
    return 0;
}

int expect_order(stage *self, const step *action)
{
    const staged_order *order = stage_order(self, action->words[2]);
    if (!order)
        return -ENOENT;
    const finding findings[] = {
        {"state", order->last.state, 0, order_state_name},
        {"reason", order->last.reason, 0, tw_reason_name},
        {"rule", order->last.rule & ~RULE_OF_GROUP, 0, rule_name},
        {"filled", order->last.filled_lots, 0, NULL},
    };
    return expect_all(self, action, findings, COUNT_OF(findings), &order->last);
}

#define MONEY(field)                                                                                                   \
    {                                                                                                                  \
#field, funds.field, MONEY_DECIMALS, NULL                                                                      \
    }

int expect_account(stage *self, const step *action)
{
    int account = stage_account(self, action->words[2]);
    TRY(account);
    tw_funds funds = core_funds(self->counter, (uint32_t)account);
    const finding findings[] = {MONEY(balance), MONEY(available),     MONEY(margin),     MONEY(frozen),
                                MONEY(fees),    MONEY(closed_profit), MONEY(open_profit)};
    return expect_all(self, action, findings, COUNT_OF(findings), NULL);
}

#define LOTS(field)                                                                                                    \
    {                                                                                                                  \
#field, position.field, 0, NULL                                                                                \
    }

int expect_position(stage *self, const step *action)
{
    int account = stage_account(self, action->words[2]);
    TRY(account);
    if (core_find_instrument(self->counter, action->words[3]) < 0)
        return error_set(-ENOENT, "there is no instrument '%.40s'", action->words[3]);
    tw_position position = core_position(self->counter, (uint32_t)account, action->words[3]);
    const finding findings[] = {LOTS(long_today),  LOTS(long_yesterday),  LOTS(long_frozen),
                                LOTS(short_today), LOTS(short_yesterday), LOTS(short_frozen)};
    return expect_all(self, action, findings, COUNT_OF(findings), NULL);
}

int expect_alarms(stage *self, const step *action)
{
    core_status status;
    core_get_status(self->counter, &status);
    return expect_all(self, action, &(finding){"count", (int64_t)status.alarms, 0, NULL}, 1, NULL);
}
