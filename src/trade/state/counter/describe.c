/* Records as JSON, for reading a journal. The bytes may be anything. */
#include "base/text/json.h"
#include "trade/market/instruments.h"
#include "trade/schema/exposure.h"
#include "trade/schema/names.h"
#include "trade/schema/records.h"
#include "trade/schema/rules.h"
#include "trade/state/counter/record_list.h"
#include "trade/state/counter/words.h"

static json_t *json_field(const char *field, size_t size)
{
    char text[TW_TRADE_ID_SIZE + 1];
    return json_string(name_printable(text, field, size));
}

#define TEXT(field) json_field(field, sizeof(field))
#define WHOLE(number) ((json_int_t)(number))

static json_t *json_price(int64_t price)
{
    return price == TW_NO_PRICE ? json_null() : json_decimal(price, PRICE_DECIMALS);
}

static const char *exchange_text(unsigned exchange)
{
    return exchange < EXCHANGE_COUNT ? exchange_name(exchange) : "unknown";
}

static json_t *describe_order(const order_request *record)
{
    unsigned flags = record->flags;
    return json_pack("{so ss ss si so ss ss}", "symbol", TEXT(record->symbol), "side", side_name(record->side),
                     "offset", offset_name(record->offset), "lots", record->lots, "price", json_price(record->price),
                     "time_in_force",
                     flags & TW_FOK   ? "fok"
                     : flags & TW_FAK ? "fak"
                                      : "gfd",
                     "hedge",
                     flags & TW_HEDGE       ? "hedge"
                     : flags & TW_ARBITRAGE ? "arbitrage"
                                            : "speculation");
}

static json_t *describe_cancel(const cancel_request *record)
{
    return json_pack("{sI}", "order", WHOLE(record->order));
}

static json_t *describe_query(const record_query *record)
{
    return json_pack("{sb}", "orders", record->flags & QUERY_ORDERS);
}

static json_t *describe_positions(const record_positions *record)
{
    return json_pack("{sI sI sI}", "account_index", WHOLE(record->account), "from", WHOLE(record->from), "until",
                     WHOLE(record->until));
}

static json_t *describe_query_orders(const record_query_orders *record)
{
    return json_pack("{sI}", "first_order", WHOLE(record->first_order));
}

/* As text, since JSON's numbers do not hold 64 bits. */
static json_t *describe_tagged_order(const void *data)
{
    tagged_order record;
    memcpy(&record, data, sizeof record);
    json_t *fields = describe_order(&record.order);
    json_object_set_new(fields, "tag", json_sprintf("%llu", (unsigned long long)record.tag));
    return fields;
}

static json_t *describe_arm(const arm_request *record)
{
    const tw_condition *when = &record->when;
    const char *watched = when->watched == TW_BID ? "bid" : when->watched == TW_ASK ? "ask" : "last";
    json_t *fields = describe_tagged_order(&record->terms);
    json_object_set_new(fields, "when",
                        json_pack("{so ss so si sI}", "symbol", TEXT(when->symbol), "watched", watched,
                                  when->comparison == TW_AT_MOST ? "at_most" : "at_least", json_price(when->price),
                                  "least_lots", when->least_lots, "expires_ns", WHOLE(when->expires_ns)));
    json_object_set_new(fields, "replaces", json_integer(WHOLE(record->replaces)));
    return fields;
}

static json_t *describe_disarm(const cancel_request *record)
{
    return describe_cancel(record);
}

static json_t *describe_venue_report(const venue_report *record)
{
    return json_pack("{ss ss sI si so so}", "kind", venue_report_name(record->kind), "exchange",
                     exchange_text(record->exchange), "order_id", WHOLE(record->order_id), "lots", record->lots,
                     "price", json_price(record->price), "trade_id", TEXT(record->trade_id));
}

static json_t *describe_execution(const venue_execution *record)
{
    return describe_venue_report(&record->report);
}

static json_t *describe_mark(const record_mark *record)
{
    return json_pack("{so so so so so sI}", "symbol", TEXT(record->symbol), "last", json_price(record->last),
                     "upper_limit", json_price(record->upper_limit), "lower_limit", json_price(record->lower_limit),
                     "pre_settle", json_price(record->pre_settle), "trading_day", WHOLE(record->trading_day));
}

static json_t *describe_session_end(const record_session_end *record)
{
    return json_pack("{sI so*}", "account_index", WHOLE(record->account), "login",
                     record->login ? json_integer(record->login) : NULL);
}

static json_t *describe_pressure(const record_pressure *record)
{
    return json_pack("{sb}", "full", record->full != 0);
}

static json_t *describe_capacity(const core_capacity *record)
{
    return json_pack("{sI sI sI sI sI}", "accounts", WHOLE(record->accounts), "instruments", WHOLE(record->instruments),
                     "holdings", WHOLE(record->holdings), "orders", WHOLE(record->orders), "fills",
                     WHOLE(record->fills));
}

static json_t *describe_settings(const record_settings *record)
{
    json_t *object = json_object();
    for (size_t i = 0; i < SETTING_COUNT; i++) {
        const setting_words *setting = &setting_list[i];
        uint8_t choice = ((const uint8_t *)record)[setting->offset];
        const char *value = choice < COUNT_OF(setting->values) ? setting->values[choice] : NULL;
        json_object_set_new(object, setting->name, json_string(value ? value : "unknown"));
    }
    for (const setting_percent *each = percent_list; each < percent_list + PERCENT_COUNT; each++)
        if (((const uint8_t *)record)[each->offset])
            json_object_set_new(object, each->name, json_integer(((const uint8_t *)record)[each->offset]));
    return object;
}

static json_t *describe_holidays(const holiday_list *record)
{
    json_t *dates = json_array();
    for (uint32_t i = 0; i < MIN(record->count, HOLIDAYS_MAX); i++)
        json_array_append_new(dates, json_integer(record->dates[i]));
    return json_pack("{so}", "dates", dates);
}

static json_t *describe_trading_day(const record_trading_day *record)
{
    return json_pack("{sI}", "trading_day", WHOLE(record->trading_day));
}

static json_t *describe_fee(const fee_rate *fee)
{
    return json_pack("{so so}", "by_value", json_decimal(fee->by_value, RATE_DECIMALS), "by_lot",
                     json_price(fee->by_lot));
}

static json_t *describe_instrument(const instrument *record)
{
    return json_pack("{so so ss si so si so so sb sb si si so so so}", "symbol", TEXT(record->symbol), "product",
                     TEXT(record->product), "exchange", exchange_text(record->exchange), "multiplier",
                     record->multiplier, "price_tick", json_price(record->price_tick), "max_order_lots",
                     record->max_order_lots, "long_margin", json_decimal(record->long_margin, RATE_DECIMALS),
                     "short_margin", json_decimal(record->short_margin, RATE_DECIMALS), "large_side_margin",
                     record->large_side_margin, "close_today_first", record->close_today_first, "night_end_minute",
                     record->night_end_minute, "day_hours", record->day_hours, "open_fee",
                     describe_fee(&record->fees[FEE_OPEN]), "close_fee", describe_fee(&record->fees[FEE_CLOSE]),
                     "close_today_fee", describe_fee(&record->fees[FEE_CLOSE_TODAY]));
}

static json_t *describe_account(const record_account *record)
{
    return json_pack("{so so so sb}", "id", TEXT(record->id), "owner", TEXT(record->owner), "cash",
                     json_decimal(record->cash, MONEY_DECIMALS), "cancel_on_disconnect",
                     record->flags & ACCOUNT_CANCEL_ON_DISCONNECT);
}

static json_t *describe_position(const record_position *record)
{
    const char *side = record->side == TW_BUY ? "long" : record->side == TW_SELL ? "short" : "unknown";
    return json_pack("{so so ss si so}", "account", TEXT(record->account), "symbol", TEXT(record->symbol), "side", side,
                     "lots", record->lots, "price", json_price(record->price));
}

static json_t *json_limit(int64_t value)
{
    return value == LIMIT_OFF       ? json_string("off")
           : value == LIMIT_INHERIT ? json_string("default")
                                    : json_integer(value);
}

static json_t *describe_limit(const record_limit *record)
{
    static const char *const scopes[] = {"account", "group", "default", "group_default", "unknown"};
    return json_pack("{ss so ss so}", "scope", scopes[MIN(record->scope, SCOPE_COUNT)], "id", TEXT(record->id), "limit",
                     limit_name(record->limit), "value", json_limit(record->value));
}

static json_t *describe_halt(const record_target *record)
{
    return json_pack("{so}", "account", record->account[0] ? TEXT(record->account) : json_null());
}

#define describe_resume describe_halt
#define describe_close_only describe_halt
#define describe_cancel_all describe_halt
#define describe_close_account describe_halt

static json_t *describe_deposit(const record_deposit *record)
{
    return json_pack("{so so}", "account", TEXT(record->account), "amount",
                     json_decimal(record->amount, MONEY_DECIMALS));
}

static json_t *describe_settle_price(const record_settle_price *record)
{
    return json_pack("{so so}", "symbol", TEXT(record->symbol), "price", json_price(record->price));
}

static json_t *describe_settle(const record_settle *record)
{
    return json_pack("{sI sb}", "next_trading_day", WHOLE(record->next_trading_day), "at_last_price",
                     record->flags & SETTLE_AT_LAST_PRICE);
}

static json_t *describe_rules(const record_rules *record)
{
    return json_pack("{sI}", "rules", WHOLE(record->rules));
}

static json_t *describe_contract(const record_contract *record)
{
    const instrument_listing *listed = &record->listing;
    json_t *object = describe_instrument(&record->terms);
    json_t *more = json_pack("{so so so sI sb sb}", "pre_settle", json_price(listed->pre_settle), "upper_limit",
                             json_price(listed->upper_limit), "lower_limit", json_price(listed->lower_limit),
                             "expire_date", WHOLE(listed->expire_date), "suspended", listed->is_suspended,
                             "at_settlement", record->flags & CONTRACT_AT_SETTLEMENT);
    json_object_update(object, more);
    json_decref(more);
    return object;
}

static json_t *describe_delist(const record_symbol *record)
{
    return json_pack("{so}", "symbol", TEXT(record->symbol));
}

/* The secret's mark is left out: a dump is for showing to others. */
static json_t *describe_account_terms(const record_account_terms *record)
{
    char owner[OWNER_NAME_SIZE + 1] = "";
    memcpy(owner, record->owner, sizeof record->owner);
    json_t *object = json_pack("{so so sb}", "id", TEXT(record->id), "owner", json_text(owner), "cancel_on_disconnect",
                               record->flags & ACCOUNT_CANCEL_ON_DISCONNECT);
    for (limit_id limit = 0; limit < LIMIT_COUNT; limit++)
        json_object_set_new(object, limit_name(limit), json_limit(record->limits[limit]));
    return object;
}

static json_t *describe_trade(const record_trade *record)
{
    const order_request *terms = &record->terms;
    return json_pack("{so so ss ss si so so}", "account", TEXT(record->account), "symbol", TEXT(terms->symbol), "side",
                     side_name(terms->side), "offset", offset_name(terms->offset), "lots", terms->lots, "price",
                     json_price(terms->price), "trade_id", TEXT(record->trade_id));
}

static json_t *describe_bust(const record_bust *record)
{
    return json_pack("{so so so ss?}", "account", TEXT(record->account), "trade_id", TEXT(record->trade_id), "symbol",
                     TEXT(record->symbol), "side", record->side ? side_name(record->side) : NULL);
}

static json_t *json_lots(int32_t lots)
{
    return lots == ADJUST_KEEP ? json_null() : json_integer(lots);
}

static json_t *describe_adjust(const record_adjust *record)
{
    return json_pack("{so so so so so so so}", "account", TEXT(record->account), "symbol", TEXT(record->symbol),
                     "price", json_price(record->price), "long_today", json_lots(record->today[0]), "long_yesterday",
                     json_lots(record->yesterday[0]), "short_today", json_lots(record->today[1]), "short_yesterday",
                     json_lots(record->yesterday[1]));
}

static json_t *describe_operator_order(const record_operator_order *record)
{
    json_t *object = json_pack("{so}", "account", TEXT(record->account));
    json_object_update_new(object, describe_order(&record->terms));
    return object;
}

static json_t *describe_operator_cancel(const record_operator_cancel *record)
{
    return json_pack("{so sI}", "account", TEXT(record->account), "order", WHOLE(record->order));
}

static json_t *describe_liquidate(const record_liquidate *record)
{
    static const char *const steps[] = {"unknown", "cancel", "close", "withdraw"};
    json_t *closes = json_array();
    for (unsigned i = 0; i < MIN(record->close_count, LIQUIDATE_CLOSES_MAX); i++)
        json_array_append_new(closes, describe_order(&record->closes[i]));
    return json_pack("{so ss so so}", "account", TEXT(record->account), "step",
                     steps[record->step < COUNT_OF(steps) ? record->step : 0], "ticks",
                     record->ticks == LIQUIDATION_AT_LIMIT ? json_null() : json_integer(record->ticks), "closes",
                     closes);
}

#define TEXT_OR_ALL(field) ((field)[0] ? TEXT(field) : json_string("*"))

static json_t *describe_rates(const record_rates *record)
{
    static const char *const parts[CHARGE_PARTS] = {"long_margin", "short_margin", "open_fee", "close_fee",
                                                    "close_today_fee"};
    json_t *object = json_pack("{so so sb}", "account", TEXT_OR_ALL(record->account), "covers",
                               TEXT_OR_ALL(record->covers), "is_relative", record->is_relative);
    for (unsigned part = 0; part < CHARGE_PARTS; part++)
        if (record->given >> part & 1)
            json_object_set_new(object, parts[part],
                                part < CHARGE_FIRST_FEE ? json_decimal(record->rates.margins[part], RATE_DECIMALS)
                                                        : describe_fee(&record->rates.fees[part - CHARGE_FIRST_FEE]));
    return object;
}

static json_t *describe_message_fees(const record_message_fees *record)
{
    json_t *tiers = json_array();
    for (uint32_t i = 0; i < MIN(record->tier_count, MESSAGE_TIERS_MAX); i++)
        json_array_append_new(tiers, json_pack("{sI so so}", "above", WHOLE(record->tiers[i].above), "fee",
                                               json_price(record->tiers[i].fee), "high_fee",
                                               json_price(record->tiers[i].high_fee)));
    return json_pack("{so so so}", "covers", TEXT_OR_ALL(record->covers), "ratio", json_decimal(record->ratio, 2),
                     "tiers", tiers);
}

const char *record_name(unsigned type)
{
    if (type == RECORD_CONTRACT)
        type = RECORD_INSTRUMENT; /* To a reader they are one thing. */
#define NAME_ROW(type, name, ...) [RECORD_##type] = #name,
    static const char *const names[] = {REQUEST_RECORDS(NAME_ROW) OTHER_RECORDS(NAME_ROW)};
    return type < COUNT_OF(names) ? names[type] : NULL;
}

#define DESCRIBE_CASE(type, name, record_struct, handler)                                                              \
    case RECORD_##type:                                                                                                \
        if (length == sizeof(record_struct)) {                                                                         \
            record_struct record;                                                                                      \
            memcpy(&record, data, sizeof record);                                                                      \
            return describe_##name(&record);                                                                           \
        }                                                                                                              \
        break;

json_t *record_describe(unsigned type, unsigned version, const void *data, size_t length)
{
    if (version == RECORD_VERSION && type == RECORD_ORDER && length == sizeof(tagged_order))
        return describe_tagged_order(data);
    switch (version == RECORD_VERSION ? type : 0) {
        REQUEST_RECORDS(DESCRIBE_CASE)
        OTHER_RECORDS(DESCRIBE_CASE) /* NOLINT(bugprone-branch-clone): three records have one struct */
    default:
        break;
    }
    return json_pack("{so}", "error",
                     json_sprintf("cannot read a record of type %u, version %u and %zu bytes", type, version, length));
}
