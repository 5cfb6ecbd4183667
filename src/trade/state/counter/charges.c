/* Each client's rates. A holding has its own copy of those that it pays, so that an order looks nothing up. */
#include "trade/market/instruments.h"
#include "trade/schema/names.h"
#include "trade/state/counter/exposure.h"
#include "trade/state/counter/ledger.h"

/* One account's rows, by what they cover. */
typedef struct {
    char account[ACCOUNT_ID_SIZE];
    name_table rows;
    uint32_t first; /* how many rows come before it, once `numbered_cards` has passed it */
} rate_card;

static const char everyone[ACCOUNT_ID_SIZE];

static rate_card *card_find(const core *self, const char account[ACCOUNT_ID_SIZE])
{
    return name_table_find(&self->rate_cards, sizeof(rate_card), account);
}

static rate_card *card_at(const core *self, size_t place)
{
    return name_table_at(&self->rate_cards, sizeof(rate_card), place);
}

void listing_covers(const listing *contract, char names[COVERS_COUNT][NAME_SIZE])
{
    memset(names, 0, sizeof(char[COVERS_COUNT][NAME_SIZE]));
    memcpy(names[0], contract->terms.symbol, NAME_SIZE);
    memcpy(names[1], contract->terms.product, strnlen(contract->terms.product, sizeof contract->terms.product));
    if (!names[1][0])
        memcpy(names[1], names[0], NAME_SIZE);
    name_pad(names[2], NAME_SIZE, exchange_name(contract->terms.exchange));
}

static charges charges_listed(const instrument *terms)
{
    charges listed = {.margins = {terms->long_margin, terms->short_margin}};
    memcpy(listed.fees, terms->fees, sizeof listed.fees);
    return listed;
}

/* The exchange holds its own margin whatever the client is charged, so that is the least. */
static void take_parts(charges *out, const charges *listed, const record_rates *row, unsigned parts)
{
    for (unsigned side = 0; side < SIDES; side++)
        if (parts >> side & 1) {
            int64_t rate = row->rates.margins[side] + (row->is_relative ? listed->margins[side] : 0);
            out->margins[side] = MIN(MAX(rate, listed->margins[side]), RATE_SCALE);
        }
    for (unsigned kind = 0; kind < FEE_KINDS; kind++)
        if (parts >> (CHARGE_FIRST_FEE + kind) & 1) {
            fee_rate base = row->is_relative ? listed->fees[kind] : (fee_rate){0, 0};
            out->fees[kind] = (fee_rate){MIN(base.by_value + row->rates.fees[kind].by_value, RATE_SCALE),
                                         MIN(base.by_lot + row->rates.fees[kind].by_lot, FEE_BY_LOT_MAX)};
        }
}

charges core_find_charges(const core *self, const ledger *account, const listing *contract)
{
    const charges listed = charges_listed(&contract->terms);
    charges found = listed;
    if (self->rate_cards.count == 0)
        return found;
    const rate_card *cards[] = {card_find(self, account->id), card_find(self, everyone)};
    char names[COVERS_COUNT][NAME_SIZE];
    listing_covers(contract, names);
    unsigned taken = 0;
    for (size_t card = 0; card < COUNT_OF(cards); card++)
        for (unsigned name = 0; name < COVERS_COUNT && cards[card]; name++) {
            const record_rates *row = name_table_find(&cards[card]->rows, sizeof *row, names[name]);
            if (!row)
                continue;
            take_parts(&found, &listed, row, row->given & ~taken);
            taken |= row->given;
        }
    return found;
}

void core_get_charges(const core *self, uint32_t account, uint32_t index, charges *out)
{
    *out = core_find_charges(self, &self->tables.accounts[account], &self->tables.listings[index]);
}

static void holding_recharge(const core *self, holding *held)
{
    charges due = core_find_charges(self, held->account, held->listing);
    if (memcmp(&due, &held->pays, sizeof due) == 0)
        return;
    held->pays = due;
    core_revalue(self, held);
}

void core_recharge_holdings(core *self)
{
    for (uint32_t i = 0; i < self->tables.holding_count; i++)
        holding_recharge(self, &self->tables.holdings[i]);
    self->tables.needs_recharge = false;
}

static bool is_within(int64_t value, int64_t most)
{
    return value >= 0 && value <= most;
}

int core_check_rates(core *self, const record_rates *record)
{
    bool is_sound = name_is_padded(record->account) && name_is_padded(record->covers) &&
                    record->given >> CHARGE_PARTS == 0 && record->is_relative <= 1;
    for (unsigned side = 0; side < SIDES; side++)
        is_sound &= is_within(record->rates.margins[side], RATE_SCALE);
    for (const fee_rate *fee = record->rates.fees; fee < record->rates.fees + FEE_KINDS; fee++)
        is_sound &= is_within(fee->by_value, RATE_SCALE) && is_within(fee->by_lot, FEE_BY_LOT_MAX);
    return is_sound ? 0
                    : core_refuse(self, -EINVAL,
                                  "a client's rates need usable names, rates from 0 to 1, and a fee by lot of at most "
                                  "1,000,000");
}

bool core_has_rates(const core *self, const record_rates *record)
{
    const rate_card *card = card_find(self, record->account);
    return card && name_table_find(&card->rows, sizeof *record, record->covers);
}

static void rates_remove(core *self, const record_rates *record)
{
    rate_card *card = card_find(self, record->account);
    name_table_remove(&card->rows, sizeof *record, name_table_find(&card->rows, sizeof *record, record->covers));
    self->rate_count--;
    if (card->rows.count > 0)
        return;
    name_table_free(&card->rows);
    name_table_remove(&self->rate_cards, sizeof *card, card);
}

int core_set_rates(core *self, const core_stamp *stamp, const record_rates *record)
{
    (void)stamp;
    TRY(core_check_rates(self, record));
    bool is_known = core_has_rates(self, record);
    if (record->given && !is_known && self->rate_count == RATES_MAX)
        return core_refuse(self, -ENOSPC, "a partition holds at most %d rows of rates", RATES_MAX);
    self->numbered_cards = 0;
    if (record->given) {
        rate_card *card = name_table_take(&self->rate_cards, sizeof *card, record->account);
        record_rates *row = card ? name_table_take(&card->rows, sizeof *row, record->covers) : NULL;
        if (!row)
            return core_refuse(self, -ENOMEM, "not enough memory for the clients' rates");
        *row = *record;
        self->rate_count += !is_known;
    } else if (is_known) {
        rates_remove(self, record);
    }
    const ledger *account = record->account[0] ? ledger_find(self, record->account) : NULL;
    for (holding *held = account ? account->holdings : NULL; held; held = held->next_of_account)
        holding_recharge(self, held);
    self->tables.needs_recharge |= !record->account[0];
    core_say(self, "the rates of %s are in force", record->account[0] ? record->account : "all clients");
    return 0;
}

uint32_t core_rate_count(const core *self)
{
    return self->rate_count;
}

const record_rates *core_next_rates(const core *self, uint64_t *cursor)
{
    size_t place = *cursor >> 32, row = (uint32_t)*cursor;
    if (place >= self->rate_cards.count || row >= card_at(self, place)->rows.count)
        return NULL;
    const name_table *rows = &card_at(self, place)->rows;
    *cursor = row + 1 < rows->count ? *cursor + 1 : (uint64_t)(place + 1) << 32;
    return name_table_at(rows, sizeof(record_rates), row);
}

/* The numbering is no state: it is worked out as far as it is asked for, so that a page costs the same anywhere. */
uint64_t core_seek_rates(const core *self, uint32_t index)
{
    size_t *numbered = &((core *)self)->numbered_cards, low = 0;
    for (; *numbered < self->rate_cards.count; ++*numbered) {
        const rate_card *before = *numbered ? card_at(self, *numbered - 1) : NULL;
        uint32_t first = before ? before->first + (uint32_t)before->rows.count : 0;
        if (first > index)
            break;
        card_at(self, *numbered)->first = first;
    }
    for (size_t high = *numbered; low + 1 < high;) {
        size_t middle = (low + high) / 2;
        *(card_at(self, middle)->first <= index ? &low : &high) = middle;
    }
    return *numbered ? (uint64_t)low << 32 | (index - card_at(self, low)->first) : 0;
}

void core_forget_charges(core *self)
{
    for (size_t place = 0; place < self->rate_cards.count; place++)
        name_table_free(&card_at(self, place)->rows);
    name_table_free(&self->rate_cards);
    name_table_free(&self->message_fees);
    self->numbered_cards = self->rate_count = 0;
}
