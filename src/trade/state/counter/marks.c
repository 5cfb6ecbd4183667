/*
 * Brings an account's funds to the latest prices, when somebody reads them.
 *
 * A mark only counts a move, so its cost does not grow with the contract's holders. Margin and open profit are a
 * function of the lots and the prices as they stand, so it makes no difference how late, or on which replica, they are
 * worked out.
 */
#include "trade/state/counter/ledger.h"

void core_count_move(core *self, listing *contract)
{
    if (!contract->holders)
        return;
    self->moved[self->price_moves++ % MOVES_KEPT] = (uint16_t)contract->index;
    contract->moved_at = self->price_moves;
}

static void holding_follow(const core *self, holding *held)
{
    if (self->kept.settings.margin_basis == MARGIN_AT_FILL)
        holding_revalue_profit(held);
    else
        core_revalue(self, held);
}

/* Returns the steps that are left. Moves that come during the walk are left for afterwards. */
static uint32_t walk_holdings(const core *self, ledger *account, uint32_t steps)
{
    holding *held = account->pricing.next;
    for (; held && steps > 0; held = held->next_of_account, steps--)
        if (held->listing->moved_at > account->priced_at)
            holding_follow(self, held);
    account->pricing.next = held;
    if (!held)
        account->priced_at = account->pricing.began_at;
    return steps;
}

static void take_next_move(const core *self, ledger *account)
{
    uint32_t contract = self->moved[account->priced_at++ % MOVES_KEPT];
    holding *held = pair_find(&self->tables.holding_index, pair_key(account->index, contract))->value;
    if (held)
        holding_follow(self, held);
}

/* It goes through the moves that the account has missed, or through its holdings if those are fewer. */
bool ledger_follow_prices(const core *self, ledger *account, uint32_t steps)
{
    while (steps > 0 && account->priced_at != self->price_moves) {
        if (account->pricing.next) {
            steps = walk_holdings(self, account, steps);
        } else if (self->price_moves - account->priced_at >= MIN(account->holding_count, MOVES_KEPT)) {
            account->pricing.next = account->holdings;
            account->pricing.began_at = self->price_moves;
            steps = walk_holdings(self, account, steps);
        } else {
            take_next_move(self, account);
            steps--;
        }
    }
    core_sum_funds(self, account);
    return account->priced_at == self->price_moves;
}

bool core_follow_prices(const core *self, uint32_t account, uint32_t steps)
{
    ledger *found = &self->tables.accounts[account];
    return found->priced_at == self->price_moves || ledger_follow_prices(self, found, steps);
}

uint64_t core_price_moves(const core *self)
{
    return self->price_moves;
}

uint32_t core_holding_count(const core *self, uint32_t account)
{
    return self->tables.accounts[account].holding_count;
}
