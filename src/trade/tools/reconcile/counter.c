/* The main counter's books, as its CTP front gives them. */
#include <stdlib.h>

#include "ctp/upstream/logins.h"
#include "ctp/upstream/plugins.h"
#include "trade/schema/names.h"
#include "trade/tools/broker/broker.h"
#include "trade/tools/reconcile/theirs.h"

static int alias_login(pairing *self, const ctp_login *login)
{
    for (unsigned i = 0; i < login->account_count; i++)
        TRY(pairing_alias(self, OURS, login->accounts[i], login->accounts[0]));
    return pairing_alias(self, THEIRS, login->investor, login->accounts[0]);
}

int theirs_alias_logins(pairing *self, const cluster *layout)
{
    FOR_EACH_OF (venue_section, venue, layout) {
        ctp_logins logins = {0};
        int result = ctp_is_plugin(venue->plugin) ? ctp_logins_load(venue->logins, &logins) : 0;
        for (size_t i = 0; i < logins.count && result == 0; i++)
            result = alias_login(self, &logins.items[i]);
        ctp_logins_free(&logins);
        TRY(result);
    }
    return 0;
}

/* The broker's rows go under our ids. */
static int key_of(pairing *self, const char *account, const char *symbol, uint8_t side, position_key *out)
{
    int index = pairing_account(self, OURS, account);
    TRY(index);
    *out = (position_key){.account = (uint32_t)index, .side = side};
    return pairing_spell(self, symbol, out);
}

static int take_books(pairing *self, const broker_books *books)
{
    TRY(pairing_set_day(self, books->trading_day));
    for (const broker_account *row = books->accounts; row < books->accounts + books->account_count; row++) {
        int account = pairing_account(self, OURS, row->id);
        TRY(account);
        for (books_part part = 0; part < PARTS; part++)
            TRY(pairing_claim(self, (uint32_t)account, part, "another login at the broker"));
        /* Its balance and margin are at prices of its own, and not yet the settlement's. */
        int64_t *fen = self->accounts[account].fen[THEIRS];
        fen[FIGURE_PREVIOUS_BALANCE] = row->pre_balance;
        fen[FIGURE_DEPOSITS] = row->deposit - row->withdraw;
        fen[FIGURE_CLOSED_PROFIT] = row->closed_profit;
        fen[FIGURE_FEES] = row->fees;
    }
    for (const broker_position *row = books->positions; row < books->positions + books->position_count; row++) {
        position_key key;
        paired_position *held;
        TRY(key_of(self, row->account, row->symbol, row->side, &key));
        TRY(pairing_position(self, &key, &held));
        held->lots[THEIRS] = (int64_t)row->today + row->yesterday;
        held->today[THEIRS] = row->today;
    }
    for (const broker_trade *row = books->trades; row < books->trades + books->trade_count; row++) {
        listed_trade trade = {.offset = row->offset, .owner = THEIRS, .lots = row->lots, .price = row->price};
        TRY(key_of(self, row->account, row->symbol, row->side, &trade.key));
        name_pad(trade.id, sizeof trade.id, row->trade_id);
        TRY(pairing_add_trade(self, &trade));
    }
    return 0;
}

static bool repeats_earlier(const cluster *layout, const venue_section *venue)
{
    FOR_EACH_OF (venue_section, each, layout)
        if (ctp_is_plugin(each->plugin) && strcmp(each->logins, venue->logins) == 0)
            return each != venue;
    return false;
}

int theirs_fetch(pairing *self, const cluster *layout)
{
    if (!broker_venue(layout))
        return error_set(-EINVAL, "give the main counter's files: %s has no [venue] with plugin = ctp", layout->path);
    FOR_EACH_OF (venue_section, venue, layout) {
        if (!ctp_is_plugin(venue->plugin) || repeats_earlier(layout, venue))
            continue;
        broker_books books = {0};
        int result = broker_fetch_venue(venue, BROKER_FUNDS | BROKER_POSITIONS | BROKER_TRADES, &books);
        result = result < 0 ? result : take_books(self, &books);
        broker_books_free(&books);
        TRY(result);
    }
    return 0;
}
