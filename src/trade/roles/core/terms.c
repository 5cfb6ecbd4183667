/* Tells strategies the contracts' terms, a short page at a time, so that no order waits for all of them. */
#include "trade/market/instruments.h"
#include "trade/roles/core/state.h"
#include "trade/schema/names.h"

/* Returns false if it is delisted. */
static bool describe_contract(const core *counter, uint32_t account, uint32_t index, tw_contract *out)
{
    record_contract filed;
    if (!core_get_contract(counter, index, &filed))
        return false;
    const instrument *terms = core_instrument(counter, index);
    charges pays;
    core_get_charges(counter, account, index, &pays);
    *out = (tw_contract){.multiplier = terms->multiplier,
                         .max_order_lots = terms->max_order_lots,
                         .price_tick = terms->price_tick,
                         .long_margin = pays.margins[0],
                         .short_margin = pays.margins[1],
                         .open_fee_by_value = pays.fees[FEE_OPEN].by_value,
                         .open_fee_by_lot = pays.fees[FEE_OPEN].by_lot,
                         .close_fee_by_value = pays.fees[FEE_CLOSE].by_value,
                         .close_fee_by_lot = pays.fees[FEE_CLOSE].by_lot,
                         .close_today_fee_by_value = pays.fees[FEE_CLOSE_TODAY].by_value,
                         .close_today_fee_by_lot = pays.fees[FEE_CLOSE_TODAY].by_lot,
                         .expire_date = filed.listing.expire_date,
                         .splits_today = core_splits_today(counter, index),
                         .large_side_margin = terms->large_side_margin,
                         .is_suspended = filed.listing.is_suspended};
    memcpy(out->symbol, terms->symbol, sizeof out->symbol - 1);
    memcpy(out->product, terms->product, sizeof out->product - 1);
    name_pad(out->exchange, sizeof out->exchange, exchange_name(terms->exchange));
    return true;
}

void terms_answer(const server *self, const server_client *client, uint64_t first)
{
    const core *counter = partition_core(self->state);
    core_status status;
    core_get_brief_status(counter, &status);
    core_account account;
    core_get_account(counter, account_of(self, client), &account);
    terms_frame page = {.head = frame_make(FRAME_TERMS, 0, client->route, partition_revision(self->state)),
                        .first = (uint32_t)first,
                        .end = (uint32_t)MIN((uint64_t)(uint32_t)first + CONTRACTS_PER_PAGE, status.instruments),
                        .total = status.instruments,
                        .follows_wall = partition_follows_wall(self->state),
                        .spends_open_profit = status.settings.spend_open_profit,
                        .previous_balance = account.previous_balance,
                        .settled_day = status.settled_day};
    size_t count = 0;
    for (uint32_t index = page.first; index < page.end; index++)
        count += describe_contract(counter, account_of(self, client), index, &page.contracts[count]);
    channel_post(&client->front->channel, &page, offsetof(terms_frame, contracts) + count * sizeof(tw_contract));
}

void terms_announce(server *self)
{
    uint64_t revision = partition_revision(self->state);
    if (LIKELY(revision == self->told_revision))
        return;
    self->told_revision = revision;
    for (unsigned i = 0; i < self->front_count; i++)
        channel_post_head(&self->active[i]->channel, frame_make(FRAME_REVISION, 0, 0, revision));
}
