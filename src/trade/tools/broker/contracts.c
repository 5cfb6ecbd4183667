/* Asks for contracts and rates. CTP answers about one contract at a time, and usually takes one question a second. */
#include "trade/tools/broker/contracts.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/array.h"
#include "base/error.h"
#include "base/log.h"
#include "base/nearest.h"
#include "base/text/lines.h"
#include "trade/market/instruments.h"
#include "trade/market/products.h"
#include "trade/tools/broker/visit.h"

enum { UNASKED_MAX = 60, PROGRESS_EVERY = 30 };

typedef struct {
    const char *wanted;
    unsigned exchanges;
    const broker_books *books;
    broker_contracts *list;
    uint32_t trading_day;
    /* The question that is being answered. */
    const broker_contract *contract;
    broker_rates *rates;
    bool is_answered, is_exact, has_margin_by_lot;
} asking;

static bool is_in_books(const broker_books *books, const char *symbol)
{
    bool found = false;
    for (size_t i = 0; i < books->position_count; i++)
        found |= strcmp(books->positions[i].symbol, symbol) == 0;
    for (size_t i = 0; i < books->trade_count && !found; i++)
        found = strcmp(books->trades[i].symbol, symbol) == 0;
    return found;
}

static int take_contract(void *context, const void *record)
{
    asking *self = context;
    const struct ctp_instrument *row = record;
    if (row->ProductClass != CTP_FUTURES || strlen(row->InstrumentID) >= TW_SYMBOL_SIZE ||
        !symbol_is_future(row->InstrumentID))
        return 0;
    int exchange = exchange_parse(row->ExchangeID);
    broker_contract contract = {.multiplier = row->VolumeMultiple,
                                .max_order_lots = row->MaxLimitOrderVolume,
                                .price_tick = ctp_price_read(row->PriceTick),
                                .expire_date = ctp_day_read(row->ExpireDate),
                                .is_trading = row->IsTrading != 0,
                                .large_side_margin = row->MaxMarginSideAlgorithm == '1',
                                .exchange_margins = {row->LongMarginRatio, row->ShortMarginRatio},
                                .is_held = is_in_books(self->books, row->InstrumentID)};
    bool has_expired = contract.expire_date && contract.expire_date < self->trading_day;
    if (exchange < 0 || !(self->exchanges >> exchange & 1) || (has_expired && !contract.is_held))
        return 0;
    CTP_PUT(contract.symbol, row->InstrumentID);
    CTP_PUT(contract.exchange, exchange_name((exchange_id)exchange));
    CTP_PUT(contract.product, row->ProductID);
    TRY(array_reserve(&self->list->items, &self->list->room, self->list->count + 1, sizeof contract));
    self->list->items[self->list->count++] = contract;
    return 0;
}

static int by_symbol(const void *a, const void *b)
{
    return strcmp(a, b);
}

/* Marks what the word names as not left out. A contract may have expired since it was written down. */
static int choose_word(broker_contracts *list, const char *word)
{
    nearest guess = {.typed = word};
    bool is_known = false;
    for (broker_contract *each = list->items; each < list->items + list->count; each++) {
        bool is_named =
            strcasecmp(word, "all") == 0 || strcasecmp(word, each->product) == 0 || symbol_is_same(word, each->symbol);
        each->is_left_out &= !is_named;
        is_known |= is_named;
        nearest_offer(&guess, strpbrk(word, "0123456789") ? each->symbol : each->product);
    }
    if (!is_known && !strpbrk(word, "0123456789"))
        return error_set(-ENOENT, "the broker lists no product '%.40s'; the nearest is %s", word, guess.best);
    if (!is_known)
        log_line("warning: the broker does not list %.40s; the nearest is %s", word, guess.best);
    return 0;
}

static int choose(asking *self)
{
    broker_contracts *list = self->list;
    if (list->count == 0)
        return error_set(-ENODATA, "the broker lists no futures");
    if (!self->wanted && list->count > UNASKED_MAX)
        return error_set(-E2BIG,
                         "the broker lists %zu futures, whose rates would take about %zu minutes to fetch. Name "
                         "products or contracts, as in --contracts %s,%s, or give --contracts all",
                         list->count, list->count / 30, list->items[0].product, list->items[list->count - 1].symbol);
    qsort(list->items, list->count, sizeof *list->items, by_symbol);
    for (size_t i = 0; i < list->count; i++)
        list->items[i].is_left_out = !list->items[i].is_held;
    char *words = strdup(self->wanted ? self->wanted : "all"), *rest = NULL;
    int result = words ? 0 : error_set(-ENOMEM, "not enough memory");
    if (words)
        text_narrow(words);
    for (char *word = words ? strtok_r(words, ",; \t", &rest) : NULL; word && result == 0;
         word = strtok_r(NULL, ",; \t", &rest))
        result = choose_word(list, word);
    free(words);
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++)
        if (!list->items[i].is_left_out && (kept == 0 || by_symbol(&list->items[kept - 1], &list->items[i]) != 0))
            list->items[kept++] = list->items[i];
    list->count = kept;
    return result;
}

/* -1 for what can be no rate. */
static int64_t scaled(double rate, int64_t scale)
{
    return rate >= 0 && rate < 1e6 ? llround(rate * (double)scale) : -1;
}

/* The answer may be for the product, and one for the contract itself beats that. */
static bool counts(asking *self, const char *symbol)
{
    bool is_exact = strcmp(symbol, self->contract->symbol) == 0;
    if (self->is_exact || (!is_exact && symbol[0] && strcasecmp(symbol, self->contract->product) != 0))
        return false;
    self->is_answered = true;
    self->is_exact = is_exact;
    return true;
}

static int take_margin(void *context, const void *record)
{
    asking *self = context;
    const struct ctp_instrument_margin_rate *row = record;
    if ((row->HedgeFlag && row->HedgeFlag != CTP_SPECULATION) || !counts(self, row->InstrumentID))
        return 0;
    const double ratios[] = {row->LongMarginRatioByMoney, row->ShortMarginRatioByMoney};
    for (size_t side = 0; side < 2; side++)
        self->rates->margins[side] =
            scaled(ratios[side] + (row->IsRelative ? self->contract->exchange_margins[side] : 0), TW_RATE_SCALE);
    self->has_margin_by_lot = scaled(row->LongMarginRatioByVolume, TW_PRICE_SCALE) > 0 ||
                              scaled(row->ShortMarginRatioByVolume, TW_PRICE_SCALE) > 0;
    return 0;
}

static int take_fees(void *context, const void *record)
{
    asking *self = context;
    const struct ctp_instrument_commission_rate *row = record;
    const double given[3][2] = {{row->OpenRatioByMoney, row->OpenRatioByVolume},
                                {row->CloseRatioByMoney, row->CloseRatioByVolume},
                                {row->CloseTodayRatioByMoney, row->CloseTodayRatioByVolume}};
    if (!counts(self, row->InstrumentID))
        return 0;
    for (size_t kind = 0; kind < 3; kind++) {
        self->rates->fees[kind][0] = scaled(given[kind][0], TW_RATE_SCALE);
        self->rates->fees[kind][1] = scaled(given[kind][1], TW_PRICE_SCALE);
        self->is_answered &= self->rates->fees[kind][0] >= 0 && self->rates->fees[kind][1] >= 0;
    }
    return 0;
}

/* No rate is guessed: the books would be wrong without anybody knowing. */
static int leave_out(broker_contract *contract, const char *why)
{
    if (contract->is_held)
        return error_set(-ENODATA, "%s is held or was traded today, and %s", contract->symbol, why);
    log_line("warning: %s is left out, since %s", contract->symbol, why);
    contract->is_left_out = true;
    return 0;
}

static int ask_rates(asking *self, const broker_visit *visit, broker_contract *contract)
{
    struct ctp_qry_instrument_margin_rate margin = {.HedgeFlag = CTP_SPECULATION};
    struct ctp_qry_instrument_commission_rate fees = {0};
    BROKER_ADDRESS(margin, visit);
    BROKER_ADDRESS(fees, visit);
    CTP_PUT(margin.InstrumentID, contract->symbol);
    CTP_PUT(fees.InstrumentID, contract->symbol);
    if (contract->multiplier <= 0 || contract->price_tick <= 0)
        return leave_out(contract, "the broker gives it no multiplier or tick");
    if (!contract->rates && !(contract->rates = calloc(self->books->account_count, sizeof *contract->rates)))
        return error_set(-ENOMEM, "not enough memory");
    self->contract = contract;
    self->rates = &contract->rates[visit->index];
    self->is_answered = self->is_exact = self->has_margin_by_lot = false;
    TRY(ctp_line_ask(visit->line, &ctp_ask_margin, &margin, take_margin, self));
    const int64_t *margins = self->rates->margins;
    if (self->has_margin_by_lot)
        return leave_out(contract, "its margin is charged by the lot, which Tickwire does not do");
    if (MIN(margins[0], margins[1]) <= 0 || MAX(margins[0], margins[1]) > TW_RATE_SCALE)
        return leave_out(contract, "the broker gives no margin for it");
    self->is_answered = self->is_exact = false;
    TRY(ctp_line_ask(visit->line, &ctp_ask_fees, &fees, take_fees, self));
    return self->is_answered ? 0 : leave_out(contract, "the broker gives no fees for it");
}

static int ask(const broker_visit *visit, void *context)
{
    asking *self = context;
    broker_contracts *list = self->list;
    if (visit->index >= self->books->account_count || visit->trading_day != self->books->trading_day)
        return error_set(-EAGAIN, "the logins or the broker's trading day have just changed: try again");
    if (visit->index == 0) {
        self->trading_day = visit->trading_day;
        TRY(ctp_line_ask(visit->line, &ctp_ask_contracts, &(struct ctp_qry_instrument){0}, take_contract, self));
        TRY(choose(self));
    }
    for (size_t i = 0; i < list->count; i++) {
        if (i % PROGRESS_EVERY == 0)
            log_line("asking for the rates of user %s: %zu contracts to go, at up to 2 s each", visit->login->user,
                     list->count - i);
        TRY(list->items[i].is_left_out ? 0 : ask_rates(self, visit, &list->items[i]));
    }
    return 0;
}

int broker_fetch_contracts(const venue_section *venue, const char *wanted, unsigned exchanges,
                           const broker_books *books, broker_contracts *out)
{
    *out = (broker_contracts){0};
    TRY(broker_visit_all(venue, ask, &(asking){.wanted = wanted, .exchanges = exchanges, .books = books, .list = out}));
    for (size_t i = 0; i < out->count; i++)
        if (!out->items[i].is_left_out)
            return 0;
    return error_set(-ENODATA, "none of the contracts that were asked for is to be had");
}

const broker_contract *broker_contract_find(const broker_contracts *self, const char *symbol)
{
    const broker_contract *found =
        self->count ? bsearch(symbol, self->items, self->count, sizeof *self->items, by_symbol) : NULL;
    return found && !found->is_left_out ? found : NULL;
}

void broker_contracts_free(broker_contracts *self)
{
    for (size_t i = 0; i < self->count; i++)
        free(self->items[i].rates);
    free(self->items);
    *self = (broker_contracts){0};
}
