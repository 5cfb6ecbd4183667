/* Limits, settings, ids and alarms as people type and read them. */
#include <stdio.h>
#include <strings.h>

#include "base/error.h"
#include "base/nearest.h"
#include "base/number.h"
#include "base/random.h"
#include "trade/schema/names.h"
#include "trade/schema/order_name.h"
#include "trade/schema/rules.h"
#include "trade/state/counter/core.h"
#include "trade/state/counter/orders.h"
#include "trade/state/counter/words.h"

static const rule_id limit_rules[LIMIT_COUNT] = {
    [LIMIT_ORDER_LOTS] = RULE_ORDER_LOTS,
    [LIMIT_POSITION] = RULE_POSITION,
    [LIMIT_OPEN_LOTS] = RULE_OPEN_LOTS,
    [LIMIT_ORDERS] = RULE_ORDERS,
    [LIMIT_CANCELS] = RULE_CANCELS,
    [LIMIT_INSTRUMENT_CANCELS] = RULE_INSTRUMENT_CANCELS,
    [LIMIT_ORDERS_PER_SECOND] = RULE_ORDERS_PER_SECOND,
    [LIMIT_CANCELS_PER_SECOND] = RULE_CANCELS_PER_SECOND,
    [LIMIT_REPEATS] = RULE_REPEATS,
    [LIMIT_WORKING_ORDERS] = RULE_WORKING_ORDERS,
};

const char *limit_name(limit_id limit)
{
    return limit < LIMIT_COUNT ? rule_name((int)limit_rules[limit]) : "unknown";
}

int limit_parse(const char *name)
{
    nearest guess = {.typed = name};
    for (limit_id limit = 0; limit < LIMIT_COUNT; limit++) {
        if (strcasecmp(name, limit_name(limit)) == 0)
            return (int)limit;
        nearest_offer(&guess, limit_name(limit));
    }
    return error_set(-EINVAL, "there is no limit '%.40s'; the nearest is %s", name, guess.best);
}

int limit_value_parse(const char *text, int64_t *out)
{
    if (strcasecmp(text, "off") == 0)
        *out = LIMIT_OFF;
    else if (strcasecmp(text, "default") == 0)
        *out = LIMIT_INHERIT;
    else if (integer_parse(text, 0, LIMIT_OFF - 1, out) < 0)
        return error_set(-EINVAL, "a limit is a whole number from 0, 'off' or 'default', not '%.40s'", text);
    return 0;
}

const setting_words setting_list[SETTING_COUNT] = {
    {"check_hours", offsetof(record_settings, check_hours), {"no", "yes"}},
    {"spend_open_profit", offsetof(record_settings, spend_open_profit), {"no", "yes"}},
    {"count_fak_cancels", offsetof(record_settings, count_fak_cancels), {"no", "yes"}},
    {"cancel_on_disconnect", offsetof(record_settings, cancel_on_disconnect), {"no", "yes"}},
    {"margin_basis", offsetof(record_settings, margin_basis), {"fill", "pre_settle", "last"}},
    {"freeze_basis", offsetof(record_settings, freeze_basis), {"order", "pre_settle", "upper_limit"}},
};

static int setting_choose(record_settings *settings, const setting_words *setting, const char *value)
{
    static const char *const synonyms[][2] = {{"false", "true"}, {"off", "on"}, {"0", "1"}};
    const char *const *values = setting->values;
    for (unsigned choice = 0; choice < COUNT_OF(setting->values) && values[choice]; choice++) {
        bool chosen = strcasecmp(value, values[choice]) == 0;
        for (size_t i = 0; i < COUNT_OF(synonyms) && !values[2] && choice < 2; i++)
            chosen |= strcasecmp(value, synonyms[i][choice]) == 0;
        if (chosen) {
            ((uint8_t *)settings)[setting->offset] = (uint8_t)choice;
            return 0;
        }
    }
    return error_set(-EINVAL, "%s is %s or %s%s%s, not '%.40s'", setting->name, values[0], values[1],
                     values[2] ? " or " : "", values[2] ? values[2] : "", value);
}

const setting_percent percent_list[PERCENT_COUNT] = {
    {"price_band", offsetof(record_settings, price_band), PRICE_BAND_USUAL, PRICE_BAND_MAX},
    {"warning_level", offsetof(record_settings, warning_level), WARNING_LEVEL_USUAL, LEVEL_MAX},
    {"call_level", offsetof(record_settings, call_level), CALL_LEVEL_USUAL, LEVEL_MAX},
    {"limit_warning", offsetof(record_settings, limit_warning), LIMIT_WARNING_USUAL, 100},
};

static int percent_choose(record_settings *settings, const setting_percent *setting, const char *value)
{
    size_t length = strlen(value);
    int64_t percent;
    if (decimal_parse(value, length - (length > 0 && value[length - 1] == '%'), 0, &percent) != 0 || percent < 1 ||
        percent > setting->most)
        return error_set(-EINVAL, "%s is a whole percentage from 1%% to %u%%, not '%.40s'", setting->name,
                         setting->most, value);
    ((uint8_t *)settings)[setting->offset] = percent == setting->usual ? 0 : (uint8_t)percent;
    return 0;
}

char *settings_compare(const record_settings *old, const record_settings *changed, char *text, size_t size)
{
    text[0] = '\0';
    for (const setting_words *setting = setting_list; setting < setting_list + SETTING_COUNT; setting++) {
        uint8_t choice = ((const uint8_t *)changed)[setting->offset];
        if (choice != ((const uint8_t *)old)[setting->offset])
            snprintf(text + strlen(text), size - strlen(text), "%s%s=%s", text[0] ? " " : "", setting->name,
                     setting->values[choice]);
    }
    for (const setting_percent *setting = percent_list; setting < percent_list + PERCENT_COUNT; setting++) {
        uint8_t percent = ((const uint8_t *)changed)[setting->offset];
        if (percent != ((const uint8_t *)old)[setting->offset])
            snprintf(text + strlen(text), size - strlen(text), "%s%s=%u%%", text[0] ? " " : "", setting->name,
                     percent ? percent : setting->usual);
    }
    return text;
}

int settings_set(record_settings *settings, const char *name, const char *value)
{
    nearest guess = {.typed = name};
    for (size_t i = 0; i < PERCENT_COUNT; i++) {
        if (strcasecmp(name, percent_list[i].name) == 0)
            return percent_choose(settings, &percent_list[i], value);
        nearest_offer(&guess, percent_list[i].name);
    }
    for (size_t i = 0; i < SETTING_COUNT; i++) {
        if (strcasecmp(name, setting_list[i].name) == 0)
            return setting_choose(settings, &setting_list[i], value);
        nearest_offer(&guess, setting_list[i].name);
    }
    return error_set(-EINVAL, "there is no setting '%.40s'; the nearest is %s", name, guess.best);
}

static int name_set(char *field, size_t size, const char *text, const char *what)
{
    if (name_pad(field, size, text) && name_is_valid(field, size))
        return 0;
    return error_set(-EINVAL, "%s is 1 to %zu letters, digits or \"_.-\", not '%.40s'", what, size - 1, text);
}

int record_set_id(char field[ACCOUNT_ID_SIZE], const char *text)
{
    return name_set(field, ACCOUNT_ID_SIZE, text, "an id");
}

int record_set_owner(char field[ACCOUNT_ID_SIZE], const char *name)
{
    if (name_pad(field, ACCOUNT_ID_SIZE, name) && name_is_valid(field, ACCOUNT_ID_SIZE))
        return 0;
    uint64_t hash = 0;
    size_t length = 0;
    for (; (unsigned char)name[length] >= ' ' && name[length] != 0x7f; length++)
        hash = random_mix(hash + (unsigned char)name[length]);
    if (length == 0 || length >= OWNER_NAME_SIZE || name[length])
        return error_set(-EINVAL, "an owner's name is one line of 1 to %d bytes, or 21 Chinese characters",
                         OWNER_NAME_SIZE - 1);
    snprintf(field, ACCOUNT_ID_SIZE, ".%014llx", (unsigned long long)(hash >> 8));
    return 0;
}

int record_set_symbol(char field[TW_SYMBOL_SIZE], const char *text)
{
    return name_set(field, TW_SYMBOL_SIZE, text, "a symbol");
}

const char *venue_report_name(unsigned kind)
{
    static const char *const names[] = {"unknown", "ack",    "fill",      "cancelled", "rejected",  "cancel_rejected",
                                        "expired", "status", "not_found", "bust",      "correction"};
    return names[kind < COUNT_OF(names) ? kind : 0];
}

static const struct {
    const char *name, *sentence;
} alarms[ALARM_KINDS] = {
    {"none", "no alarm"},
    [ALARM_UNKNOWN_ORDER] = {"unknown_order", "the order is not known, and nothing was booked"},
    [ALARM_BAD_REPORT] = {"bad_report",
                          "its kind, exchange, lots, price or trade id is impossible, and nothing was booked"},
    [ALARM_OVERFILL] = {"overfill", "it has more lots than the order or the position, and nothing was booked"},
    [ALARM_TRADE_CONFLICT] = {"trade_conflict", "another trade has this id, and nothing was booked"},
    [ALARM_CONTRADICTION] = {"contradiction", "it disagrees with how the order stood, and no position changed"},
    [ALARM_LATE_FILL] = {"late_fill", "the cancellation had not counted this trade, which was booked"},
    [ALARM_WORSE_PRICE] = {"worse_price", "the price is beyond the order's, and the trade was booked"},
    [ALARM_NO_ROOM] = {"no_room", "a table is full or a sum too large, and nothing was booked"},
    [ALARM_MISSING_FILL] = {"missing_fill", "the day was settled before the trades of these lots arrived"},
    [ALARM_NOT_UNDONE] = {"not_undone",
                          "the trade is unknown or settled, or its lots have been closed, and nothing was booked"},
    [ALARM_SETTLED_FILL] = {"settled_fill", "the order's day has been settled, and the trade was booked as today's"},
};

const char *alarm_name(alarm_kind kind)
{
    return kind < ALARM_KINDS ? alarms[kind].name : "unknown";
}

char *alarm_explain(const core *self, const core_alarm *alarm, char *text, size_t size)
{
    const venue_report *report = &alarm->report;
    char price[DECIMAL_TEXT_MAX], id[TW_TRADE_ID_SIZE + 1], trade[2 * DECIMAL_TEXT_MAX + 32] = "";
    if (report->kind == VENUE_FILL || report->kind == VENUE_BUST || report->kind == VENUE_CORRECTION)
        snprintf(trade, sizeof trade, " at %s, trade '%s'", decimal_format(price, report->price, PRICE_DECIMALS, 0),
                 name_printable(id, report->trade_id, sizeof report->trade_id));
    const core_order *order = self ? order_find(&self->tables, report->order_id) : NULL;
    venue_command terms;
    if (order)
        command_fill(&terms, order->holding, &order->kept, 0);
    snprintf(text, size, "%s: the venue's report '%s' for %s, %d lots%s: %s", alarm_name(alarm->kind),
             venue_report_name(report->kind), order_name_of(order ? &terms : NULL, report->order_id).text, report->lots,
             trade, alarms[alarm->kind < ALARM_KINDS ? alarm->kind : 0].sentence);
    return text;
}
