/* The steps that act: each becomes one or more records. */
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/nearest.h"
#include "base/number.h"
#include "trade/schema/names.h"
#include "trade/tools/scenario/stage.h"

static int play_account(stage *self, const step *action)
{
    record_account record = {0};
    const char *owner = step_value(action, "owner");
    TRY(record_set_id(record.id, action->words[1]));
    TRY(owner ? record_set_owner(record.owner, owner) : 0);
    TRY(word_decimal(step_value(action, "cash"), MONEY_DECIMALS, &record.cash));
    return STAGE_SUBMIT(self, RECORD_ACCOUNT, record);
}

static int play_position(stage *self, const step *action)
{
    record_position record = {.price = TW_NO_PRICE};
    int side = word_choose(action->words[3], "long|short");
    TRY(side);
    record.side = (uint8_t)(TW_BUY + side);
    TRY(record_set_id(record.account, action->words[1]));
    TRY(record_set_symbol(record.symbol, action->words[2]));
    TRY(word_lots(step_value(action, "yesterday"), &record.lots));
    int result = STAGE_SUBMIT(self, RECORD_POSITION, record);
    return result == -ENODATA ? error_wrap(result, "a tick with pre_settle= must come first") : result;
}

/* Accounts under common control count together, so a limit on what is counted goes to the account's group. */
static int play_limit(stage *self, const step *action)
{
    bool is_account = core_find_account(self->counter, action->words[1]) >= 0;
    for (int pair = 0; pair < action->pair_count; pair++) {
        int limit = limit_parse(step_pair_name(action, pair));
        TRY(limit);
        bool own = is_account && (limit == LIMIT_ORDER_LOTS || limit == LIMIT_REPEATS);
        record_limit record = {.scope = own ? SCOPE_ACCOUNT : SCOPE_GROUP, .limit = (uint8_t)limit};
        TRY(record_set_owner(record.id, action->words[1]));
        TRY(limit_value_parse(step_pair_value(action, pair), &record.value));
        TRY(STAGE_SUBMIT(self, RECORD_LIMIT, record));
    }
    return 0;
}

static int play_setting(stage *self, const step *action)
{
    core_status status;
    core_get_status(self->counter, &status);
    for (int pair = 0; pair < action->pair_count; pair++)
        TRY(settings_set(&status.settings, step_pair_name(action, pair), step_pair_value(action, pair)));
    return STAGE_SUBMIT(self, RECORD_SETTINGS, status.settings);
}

/* As in a tick file, a price may carry floating-point noise, and DBL_MAX, 0 or N/A means that there is none. */
static int tick_price(const step *action, const char *name, int64_t *out)
{
    const char *word = step_value(action, name);
    int result =
        word && strcasecmp(word, "N/A") != 0 ? decimal_parse(word, strlen(word), PRICE_DECIMALS, out) : -ERANGE;
    if (result == -ERANGE)
        *out = TW_NO_PRICE;
    else if (result < 0 || *out < 0)
        return error_set(-EINVAL, "%s='%.40s' is not a price", name, word);
    return 0;
}

static int play_tick(stage *self, const step *action)
{
    record_mark record = {0};
    TRY(record_set_symbol(record.symbol, action->words[1]));
    TRY(tick_price(action, "last", &record.last));
    TRY(tick_price(action, "pre_settle", &record.pre_settle));
    TRY(tick_price(action, "upper", &record.upper_limit));
    TRY(tick_price(action, "lower", &record.lower_limit));
    if (record.upper_limit > 0 && record.lower_limit > record.upper_limit)
        return error_set(-EINVAL, "the lower limit is above the upper one");
    return STAGE_SUBMIT(self, RECORD_MARK, record);
}

static int play_order(stage *self, const step *action)
{
    char *const *words = action->words;
    order_request record = {0};
    int account = stage_account(self, words[2]);
    TRY(account);
    int side = word_choose(words[3], "buy|sell");
    TRY(side);
    int offset = word_choose(words[4], "open|close|close_today|close_yesterday");
    TRY(offset);
    int kind = action->plain_count > 8 ? word_choose(words[8], "gfd|fak|fok") : 0;
    TRY(kind);
    record.side = (uint8_t)(TW_BUY + side);
    record.offset = (uint8_t)(TW_OPEN + offset);
    record.flags = (const uint8_t[]){0, TW_FAK, TW_FOK}[kind];
    name_pad(record.symbol, sizeof record.symbol, words[5]); /* A bad symbol is for the core to refuse. */
    TRY(word_lots(words[6], &record.lots));
    TRY(word_decimal(words[7], PRICE_DECIMALS, &record.price));
    TRY(stage_add_order(self, words[1], (uint32_t)account));
    return stage_request(self, (uint32_t)account, RECORD_ORDER, &record, sizeof record);
}

static int play_cancel(stage *self, const step *action)
{
    const staged_order *order = stage_order(self, action->words[1]);
    if (!order)
        return -ENOENT;
    cancel_request record = {.order = order->request};
    return stage_request(self, order->account, RECORD_CANCEL, &record, sizeof record);
}

static int read_trade_id(const char *word, venue_report *report)
{
    if (!name_pad(report->trade_id, sizeof report->trade_id, word))
        return error_set(-EINVAL, "a trade id has at most %d bytes", TW_TRADE_ID_SIZE - 1);
    return 0;
}

/* A venue may name an order that nobody placed, so an unknown REF is not an error: the core raises an alarm. */
static int play_venue(stage *self, const step *action)
{
    _Static_assert(VENUE_ACK == 1 && VENUE_EXPIRED == 6, "the choices follow venue_report_kind");
    int kind = VENUE_ACK + word_choose(action->words[1], "ack|fill|cancelled|rejected|cancel_rejected|expired");
    const staged_order *order = stage_order(self, action->words[2]);
    venue_report record = {.kind = (uint8_t)kind};
    if (order) {
        record.order_id = order->venue_id;
        record.exchange = order->exchange;
        record.lots = kind == VENUE_CANCELLED ? order->last.filled_lots : 0;
    }
    const char *traded = step_value(action, "traded");
    TRY(traded ? word_lots(traded, &record.lots) : 0);
    if (kind == VENUE_FILL) {
        TRY(word_lots(action->words[3], &record.lots));
        TRY(word_decimal(action->words[4], PRICE_DECIMALS, &record.price));
        TRY(read_trade_id(action->words[5], &record));
    }
    return STAGE_SUBMIT(self, RECORD_VENUE_REPORT, record);
}

static int play_correction(stage *self, const step *action)
{
    const staged_order *order = stage_order(self, action->words[2]);
    bool is_bust = action->plain_count == 4;
    venue_execution record = {.report.kind = is_bust ? VENUE_BUST : VENUE_CORRECTION};
    if (order) {
        record.report.order_id = order->venue_id;
        record.report.exchange = order->exchange;
    }
    TRY(is_bust ? 0 : word_lots(action->words[3], &record.report.lots));
    TRY(is_bust ? 0 : word_decimal(action->words[4], PRICE_DECIMALS, &record.report.price));
    TRY(read_trade_id(action->words[action->plain_count - 1], &record.report));
    return STAGE_SUBMIT(self, RECORD_EXECUTION, record);
}

static int play_target(stage *self, const step *action)
{
    static const record_type types[] = {RECORD_HALT, RECORD_RESUME, RECORD_CANCEL_ALL};
    int which = word_choose(action->words[0], "halt|resume|cancel_all");
    TRY(which);
    record_target record = {0};
    TRY(action->plain_count > 1 ? record_set_id(record.account, action->words[1]) : 0);
    return STAGE_SUBMIT(self, types[which], record);
}

static int play_deposit(stage *self, const step *action)
{
    record_deposit record = {0};
    TRY(record_set_id(record.account, action->words[1]));
    TRY(word_decimal(action->words[2], MONEY_DECIMALS, &record.amount));
    return STAGE_SUBMIT(self, RECORD_DEPOSIT, record);
}

static int play_wait(stage *self, const step *action)
{
    int64_t duration_ns;
    TRY(duration_parse(action->words[1], &duration_ns));
    if (duration_ns < 0 || __builtin_add_overflow(self->time_ns, duration_ns, &self->time_ns))
        return error_set(-ERANGE, "cannot wait %.40s", action->words[1]);
    return 0;
}

static int play_restart(stage *self, const step *action)
{
    (void)action;
    return stage_restart(self);
}

static int play_settle(stage *self, const step *action)
{
    for (int pair = 0; pair < action->pair_count; pair++) {
        record_settle_price price = {0};
        TRY(record_set_symbol(price.symbol, step_pair_name(action, pair)));
        TRY(word_decimal(step_pair_value(action, pair), PRICE_DECIMALS, &price.price));
        TRY(STAGE_SUBMIT(self, RECORD_SETTLE_PRICE, price));
    }
    record_settle record = {.flags = SETTLE_AT_LAST_PRICE};
    TRY(STAGE_SUBMIT(self, RECORD_SETTLE, record));
    self->time_ns = MAX(self->time_ns + NS_PER_S, calendar_moment(core_trading_day(self->counter), STAGE_OPENING_NS));
    return 0;
}

typedef struct {
    const char *verb, *kind; /* the first word, and the choices for the second if it has any */
    const char *usage;
    int least_words, most_words;
    const char *names; /* of the pairs that it takes; NULL if the step itself checks them */
    const char *needs; /* the pair that must be there, "*" for any, or NULL */
    int (*play)(stage *self, const step *action);
} step_form;

static const step_form forms[] = {
    {"account", NULL, "account ID cash=MONEY [owner=GROUP]", 2, 2, "cash|owner", "cash", play_account},
    {"position", NULL, "position ID SYMBOL long|short yesterday=LOTS", 4, 4, "yesterday", "yesterday", play_position},
    {"limit", NULL, "limit ID LIMIT=N...", 2, 2, NULL, "*", play_limit},
    {"setting", NULL, "setting NAME=VALUE...", 1, 1, NULL, "*", play_setting},
    {"tick", NULL, "tick SYMBOL last=P [pre_settle=P upper=P lower=P]", 2, 2, "last|pre_settle|upper|lower", "*",
     play_tick},
    {"order", NULL, "order REF ID buy|sell open|close|close_today|close_yesterday SYMBOL LOTS PRICE [gfd|fak|fok]", 8,
     9, "", NULL, play_order},
    {"cancel", NULL, "cancel REF", 2, 2, "", NULL, play_cancel},
    {"venue", "ack|rejected|cancel_rejected|expired", "venue ack|rejected|cancel_rejected|expired REF", 3, 3, "", NULL,
     play_venue},
    {"venue", "fill", "venue fill REF LOTS PRICE TRADE_ID", 6, 6, "", NULL, play_venue},
    {"venue", "cancelled", "venue cancelled REF [traded=LOTS]", 3, 3, "traded", NULL, play_venue},
    {"venue", "bust", "venue bust REF TRADE_ID", 4, 4, "", NULL, play_correction},
    {"venue", "correct", "venue correct REF LOTS PRICE TRADE_ID", 6, 6, "", NULL, play_correction},
    {"halt", NULL, "halt [ID]", 1, 2, "", NULL, play_target},
    {"resume", NULL, "resume [ID]", 1, 2, "", NULL, play_target},
    {"cancel_all", NULL, "cancel_all [ID]", 1, 2, "", NULL, play_target},
    {"deposit", NULL, "deposit ID MONEY", 3, 3, "", NULL, play_deposit},
    {"wait", NULL, "wait DURATION", 2, 2, "", NULL, play_wait},
    {"restart", NULL, "restart", 1, 1, "", NULL, play_restart},
    {"settle", NULL, "settle SYMBOL=P...", 1, 1, NULL, NULL, play_settle},
    {"expect", "order", "expect order REF state=STATE [reason=R] [filled=LOTS]", 3, 3, NULL, "*", expect_order},
    {"expect", "account", "expect account ID NAME=MONEY...", 3, 3, NULL, "*", expect_account},
    {"expect", "position", "expect position ID SYMBOL NAME=LOTS...", 4, 4, NULL, "*", expect_position},
    {"expect", "alarms", "expect alarms count=N", 2, 2, NULL, "*", expect_alarms},
};

static int form_play(stage *self, const step_form *form, const step *action)
{
    for (int pair = 0; pair < action->pair_count && form->names; pair++)
        TRY(word_choose(step_pair_name(action, pair), form->names));
    bool complete =
        !form->needs || (*form->needs == '*' ? action->pair_count > 0 : step_value(action, form->needs) != NULL);
    if (!complete || action->plain_count < form->least_words || action->plain_count > form->most_words)
        return error_set(-EINVAL, "this step has the form: %s", form->usage);
    return form->play(self, action);
}

int stage_play(stage *self, const step *action)
{
    const char *verb = action->words[0], *second = action->plain_count > 1 ? action->words[1] : "";
    for (const step_form *form = forms; form < forms + COUNT_OF(forms); form++)
        if (strcasecmp(verb, form->verb) == 0 && (!form->kind || word_choose(second, form->kind) >= 0))
            return form_play(self, form, action);

    nearest guess = {.typed = verb};
    char kinds[128] = "";
    for (const step_form *form = forms; form < forms + COUNT_OF(forms); form++) {
        nearest_offer(&guess, form->verb);
        if (form->kind && strcasecmp(verb, form->verb) == 0)
            snprintf(kinds + strlen(kinds), sizeof kinds - strlen(kinds), "|%s", form->kind);
    }
    if (*kinds)
        return error_set(-EINVAL, "after '%s' comes one of %s, not '%.40s'", verb, kinds + 1, second);
    return error_set(-EINVAL, "there is no step '%.40s'; the nearest is '%s'", verb, guess.best);
}
