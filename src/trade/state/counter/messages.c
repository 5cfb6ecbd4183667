/* The fee for each client's messages in each contract, which the broker's table sets and a settlement charges. */
#include "trade/state/counter/exposure.h"
#include "trade/state/counter/ledger.h"

int core_check_message_fees(core *self, const record_message_fees *record)
{
    bool is_sound = name_is_padded(record->covers) && record->tier_count <= MESSAGE_TIERS_MAX;
    for (uint32_t i = 0; is_sound && i < record->tier_count; i++) {
        const message_tier *tier = &record->tiers[i];
        is_sound = tier->above > (i ? tier[-1].above : -1) && tier->fee >= 0 && tier->fee <= FEE_BY_LOT_MAX &&
                   tier->high_fee >= 0 && tier->high_fee <= FEE_BY_LOT_MAX;
    }
    return is_sound ? 0
                    : core_refuse(self, -EINVAL,
                                  "message fees need a usable name, at most %d rising tiers, and fees from 0 to "
                                  "1,000,000",
                                  MESSAGE_TIERS_MAX);
}

int core_set_message_fees(core *self, const core_stamp *stamp, const record_message_fees *record)
{
    (void)stamp;
    TRY(core_check_message_fees(self, record));
    name_table *table = &self->message_fees;
    record_message_fees *row = name_table_find(table, sizeof *row, record->covers);
    if (record->tier_count && !row && table->count == MESSAGE_FEES_MAX)
        return core_refuse(self, -ENOSPC, "a partition holds at most %d tables of message fees", MESSAGE_FEES_MAX);
    if (record->tier_count) {
        if (!(row = name_table_take(table, sizeof *row, record->covers)))
            return core_refuse(self, -ENOMEM, "not enough memory for the message fees");
        *row = *record;
    } else if (row) {
        name_table_remove(table, sizeof *row, row);
    }
    core_say(self, "the message fees of %s are in force", record->covers[0] ? record->covers : "all contracts");
    return 0;
}

uint32_t core_message_fee_count(const core *self)
{
    return (uint32_t)self->message_fees.count;
}

const record_message_fees *core_message_fees_at(const core *self, uint32_t index)
{
    return name_table_at(&self->message_fees, sizeof(record_message_fees), index);
}

static const record_message_fees *fees_find(const core *self, const holding *held)
{
    if (self->message_fees.count == 0 || held->messages.sent == 0)
        return NULL;
    char names[COVERS_COUNT][NAME_SIZE];
    listing_covers(held->listing, names);
    const record_message_fees *fees = NULL;
    for (unsigned name = 0; name < COVERS_COUNT && !fees; name++)
        fees = name_table_find(&self->message_fees, sizeof *fees, names[name]);
    return fees;
}

static int64_t tier_fee(const record_message_fees *fees, uint32_t tier, const message_tally *counts)
{
    bool is_high = (__int128)counts->sent * 100 > (__int128)MAX(counts->traded, 1) * (fees->ratio + INT64_C(100));
    return is_high ? fees->tiers[tier].high_fee : fees->tiers[tier].fee;
}

static int64_t holding_message_fee(const core *self, const holding *held)
{
    const int64_t per_fen = TW_PRICE_SCALE / TW_MONEY_SCALE;
    const record_message_fees *fees = fees_find(self, held);
    int64_t left = held->messages.sent;
    __int128 sum = 0;
    for (uint32_t tier = fees ? fees->tier_count : 0; tier-- > 0;) {
        int64_t within = MAX(left - fees->tiers[tier].above, 0);
        sum += (__int128)within * tier_fee(fees, tier, &held->messages);
        left -= within;
    }
    return sum ? (int64_t)MIN((sum + per_fen / 2) / per_fen, CASH_MAX) : 0;
}

int64_t ledger_message_fees(const core *self, const ledger *account)
{
    int64_t sum = 0;
    for (const holding *held = self->message_fees.count ? account->holdings : NULL; held; held = held->next_of_account)
        sum = MIN(sum + holding_message_fee(self, held), CASH_MAX);
    return sum;
}

int64_t holding_free_messages(const core *self, const holding *held)
{
    const record_message_fees *fees = fees_find(self, held);
    for (uint32_t tier = 0; fees && tier < fees->tier_count; tier++)
        if (tier_fee(fees, tier, &held->messages) > 0)
            return fees->tiers[tier].above;
    return LIMIT_OFF;
}

void core_charge_messages(core *self, ledger *account)
{
    account->kept.fees += ledger_message_fees(self, account);
    core_sum_funds(self, account);
}

bool core_next_messages(const core *self, uint32_t account, uint32_t *cursor, message_count *out)
{
    const core_tables *tables = &self->tables;
    const holding *held = *cursor ? tables->holdings[*cursor - 1].next_of_account : tables->accounts[account].holdings;
    while (held && held->messages.sent == 0)
        held = held->next_of_account;
    if (!held || !core_has_rules(self, RULES_0_2))
        return false;
    *cursor = (uint32_t)(held - tables->holdings) + 1;
    *out = (message_count){.messages = held->messages.sent,
                           .traded_orders = held->messages.traded,
                           .fee = holding_message_fee(self, held)};
    memcpy(out->symbol, held->listing->terms.symbol, sizeof out->symbol);
    return true;
}
