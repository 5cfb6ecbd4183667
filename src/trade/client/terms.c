/* The contracts: asked for page by page at the login, and again whenever the core says that they have changed. */
#include <stdlib.h>
#include <strings.h>

#include "base/error.h"
#include "trade/client/state.h"

enum { CONTRACTS_MAX = 1 << 16 };

void terms_ask(tw_trader *trader)
{
    trader->terms.is_loading = true;
    trader->terms.next_index = 0;
    request_post(trader, FRAME_TERMS, 0);
}

static int compare_symbols(const void *a, const void *b)
{
    _Static_assert(offsetof(tw_contract, symbol) == 0, "a contract starts with its symbol");
    return strcmp(a, b);
}

static int begin(terms_part *self, const terms_frame *page)
{
    free(self->coming);
    self->coming = calloc(page->total + 1, sizeof *self->coming);
    self->coming_count = 0;
    self->total = page->total;
    self->revision = page->head.number;
    return self->coming ? 0 : error_set(-ENOMEM, "not enough memory for %u contracts", page->total);
}

static void finish(tw_trader *trader, const terms_frame *page)
{
    terms_part *self = &trader->terms;
    qsort(self->coming, self->coming_count, sizeof *self->coming, compare_symbols);
    free(self->known);
    *self = (terms_part){.known = self->coming,
                         .known_count = self->coming_count,
                         .revision = self->revision,
                         .follows_wall = page->follows_wall,
                         .spends_open_profit = page->spends_open_profit};
    trader->status.previous_balance = page->previous_balance;
    trader->status.settled_day = page->settled_day;
    if (!trader->login_query)
        trader->login_query = request_funds(trader);
}

int terms_take_page(tw_trader *trader, const tw_msg *message)
{
    terms_part *self = &trader->terms;
    terms_frame page;
    size_t size = MIN(message->len, sizeof page);
    if (size < offsetof(terms_frame, contracts) || !frame_read(message, &page, size) || !self->is_loading ||
        page.first != self->next_index || page.total > CONTRACTS_MAX)
        return 0;
    if (page.first == 0)
        TRY(begin(self, &page));
    if (page.head.number != self->revision) {
        terms_ask(trader);
        return 0;
    }
    size_t count = (size - offsetof(terms_frame, contracts)) / sizeof(tw_contract);
    for (size_t i = 0; i < count && self->coming_count < self->total; i++) {
        tw_contract *each = &page.contracts[i];
        each->symbol[TW_SYMBOL_SIZE - 1] = each->exchange[TW_NAME_SIZE - 1] = each->product[TW_NAME_SIZE - 1] = '\0';
        self->coming[self->coming_count++] = *each;
    }
    self->next_index = page.end;
    if (page.end < self->total)
        request_post(trader, FRAME_TERMS, page.end);
    else
        finish(trader, &page);
    return 0;
}

void terms_close(tw_trader *trader)
{
    free(trader->terms.known);
    free(trader->terms.coming);
}

const tw_contract *tw_trader_contract(const tw_trader *trader, const char *symbol)
{
    const terms_part *self = &trader->terms;
    return symbol && self->known ? bsearch(symbol, self->known, self->known_count, sizeof *self->known, compare_symbols)
                                 : NULL;
}

const tw_contract *tw_trader_contract_at(const tw_trader *trader, size_t index)
{
    return index < trader->terms.known_count ? &trader->terms.known[index] : NULL;
}

int terms_check_symbol(const tw_trader *trader, const char *symbol)
{
    if (tw_trader_contract(trader, symbol))
        return 0;
    const tw_contract *each;
    for (size_t i = 0; (each = tw_trader_contract_at(trader, i)); i++)
        if (strcasecmp(each->symbol, symbol) == 0)
            return error_set(-ENOENT, "the cluster has no contract '%s': did you mean '%s'?", symbol, each->symbol);
    return error_set(-ENOENT, "the cluster has no contract '%s' among its %u", symbol, trader->terms.known_count);
}
