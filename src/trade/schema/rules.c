/* Reports in words. */
#include "trade/schema/rules.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/common.h"
#include "base/number.h"

typedef enum { UNIT_COUNT, UNIT_PRICE, UNIT_MONEY } number_unit;

static const struct {
    const char *name;
    int reason;
    number_unit unit;
    const char *sentence;
} rules[RULE_COUNT] = {
#define RULE_ROW(id, name, reason, unit, sentence) [RULE_##id] = {name, TW_REASON_##reason, UNIT_##unit, sentence},
    [RULE_NONE] = {"none", TW_REASON_NONE, UNIT_COUNT, ""}, RISK_RULES(RULE_ROW)};

#define NAME_IN(names, value) ((size_t)(value) < COUNT_OF(names) && (names)[value] ? (names)[value] : "unknown")

const char *tw_reason_name(int reason)
{
    static const char *const names[] = {
        "none",           "symbol",     "tick",   "price_limit", "lots",         "funds",    "position",
        "position_limit", "self_trade", "rate",   "order_limit", "cancel_limit", "halted",   "closed",
        "venue",          "open_limit", "repeat", "capacity",    "expired",      "no_order", "invalid"};
    _Static_assert(COUNT_OF(names) == TW_REASON_INVALID + 1, "each reason has a name");
    return NAME_IN(names, reason);
}

const char *side_name(int side)
{
    static const char *const names[] = {NULL, "buy", "sell"};
    return NAME_IN(names, side);
}

const char *offset_name(int offset)
{
    static const char *const names[] = {NULL, "open", "close", "close_today", "close_yesterday"};
    return NAME_IN(names, offset);
}

const char *order_state_name(int state)
{
    static const char *const names[] = {NULL, "sent", "queued", "part_filled", "filled", "cancelled", "rejected"};
    return NAME_IN(names, state);
}

const char *rule_name(int rule)
{
    rule &= ~RULE_OF_GROUP;
    return rule >= 0 && rule < RULE_COUNT ? rules[rule].name : "unknown";
}

int rule_reason(int rule)
{
    rule &= ~RULE_OF_GROUP;
    return rule >= 0 && rule < RULE_COUNT ? rules[rule].reason : TW_REASON_NONE;
}

typedef struct {
    char *text;
    size_t size, length;
} line;

PRINTF_LIKE(2, 3) static void line_add(line *self, const char *format, ...)
{
    bool room = self->length < self->size;
    va_list arguments;
    va_start(arguments, format);
    int added =
        vsnprintf(room ? self->text + self->length : NULL, room ? self->size - self->length : 0, format, arguments);
    va_end(arguments);
    self->length += (size_t)MAX(added, 0);
}

static void line_add_number(line *self, const char *before, int64_t value, number_unit unit)
{
    char number[DECIMAL_TEXT_MAX];
    int decimals = unit == UNIT_PRICE ? 4 : unit == UNIT_MONEY ? 2 : 0;
    bool absent = unit == UNIT_PRICE && value == TW_NO_PRICE;
    line_add(self, "%s%s", before,
             absent ? "(none)" : decimal_format(number, value, decimals, unit == UNIT_MONEY ? 2 : 0));
}

/* A refused order's symbol and a trade id are somebody else's bytes. */
static void line_add_field(line *self, const char *field, size_t size)
{
    for (size_t i = 0; i < size && field[i]; i++)
        line_add(self, "%c", field[i] >= ' ' && field[i] <= '~' ? field[i] : '?');
}

static void line_add_rule(line *self, unsigned scoped_rule, int64_t wanted, int64_t allowed)
{
    unsigned rule = scoped_rule & ~(unsigned)RULE_OF_GROUP;
    line_add(self, "%srule %s: ", scoped_rule & RULE_OF_GROUP ? "the owner group's " : "", rules[rule].name);
    for (const char *at = rules[rule].sentence; *at; at++) {
        if (*at == '%')
            line_add_number(self, "", *++at == 'w' ? wanted : allowed, rules[rule].unit);
        else
            line_add(self, "%c", *at);
    }
}

char *rule_explain(unsigned rule, int64_t wanted, int64_t allowed, char *text, size_t size)
{
    line_add_rule(&(line){.text = text, .size = size}, rule, wanted, allowed);
    return text;
}

static void line_add_cause(line *self, const tw_report *report)
{
    if (report->reason == TW_REASON_NONE)
        return;
    line_add(self, " (%s)", tw_reason_name(report->reason));
    int rule = report->rule & ~RULE_OF_GROUP;
    if (rule == RULE_NONE && report->flags & TW_ARMED) {
        if (report->reason == TW_REASON_VENUE)
            line_add(self, ": its gateway lost the exchange or the primary, or has no ticks");
        return;
    }
    if (rule == RULE_NONE || rule >= RULE_COUNT) {
        if (report->reason == TW_REASON_VENUE)
            line_add(self, ": the exchange refused it%s%.*s", report->venue_text[0] ? ": " : "", TW_VENUE_TEXT_SIZE,
                     report->venue_text);
        if (report->reason == TW_REASON_EXPIRED)
            line_add(self, report->state == TW_REJECTED ? ": it could not be sent in time" : ": the trading day ended");
        return;
    }
    line_add(self, " by ");
    line_add_rule(self, report->rule, report->wanted, report->allowed);
}

static void line_add_account(line *self, const tw_report *report)
{
    line_add_number(self, "balance ", report->funds.balance, UNIT_MONEY);
    line_add_number(self, ", available ", report->funds.available, UNIT_MONEY);
    line_add_number(self, ", margin ", report->funds.margin, UNIT_MONEY);
    if (!report->symbol[0])
        return;
    const tw_position *held = &report->position;
    line_add(self, "; ");
    line_add_field(self, report->symbol, sizeof report->symbol);
    line_add(self, " long %d today and %d yesterday, short %d today and %d yesterday", held->long_today,
             held->long_yesterday, held->short_today, held->short_yesterday);
}

static void line_add_order(line *self, const tw_report *report)
{
    line_add(self, "order %llu", (unsigned long long)report->order);
    if (report->symbol[0] || report->kind != TW_REPORT_CANCEL_REJECTED) {
        line_add(self, ", %s %s %d ", side_name(report->side), offset_name(report->offset), report->lots);
        line_add_field(self, report->symbol, sizeof report->symbol);
        line_add_number(self, " at ", report->price, UNIT_PRICE);
    }
    if (report->kind == TW_REPORT_FILL || report->kind == TW_REPORT_BUST) {
        line_add(self, report->kind == TW_REPORT_FILL ? ": %d filled" : ": %d undone", report->fill_lots);
        line_add_number(self, " at ", report->fill_price, UNIT_PRICE);
        line_add(self, " in trade ");
        line_add_field(self, report->trade_id, sizeof report->trade_id);
        line_add(self, ", %d so far", report->filled_lots);
        return;
    }
    bool is_armed = report->flags & TW_ARMED;
    line_add(self, ": %s",
             report->kind == TW_REPORT_CANCEL_SENT       ? (is_armed ? "being disarmed" : "cancel sent")
             : report->kind == TW_REPORT_CANCEL_REJECTED ? "cancel refused"
             : is_armed && report->state == TW_SENT      ? "armed"
             : is_armed && report->state == TW_CANCELLED ? "disarmed before it fired"
                                                         : order_state_name(report->state));
    line_add_cause(self, report);
}

int tw_report_explain(const tw_report *report, char *text, size_t size)
{
    line out = {.text = text, .size = size};
    if (report->kind == TW_REPORT_ACCOUNT)
        line_add_account(&out, report);
    else
        line_add_order(&out, report);
    return (int)out.length;
}
