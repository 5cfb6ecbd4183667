/* Tells an operator the reference data in the log, a short page at a time, so that no order waits for all of it. */
#include "trade/roles/core/state.h"

typedef struct {
    frame_head head;
    union {
        reference_summary summary;
        logged_contract contracts[REFERENCE_PAGE_ITEMS];
        logged_account accounts[REFERENCE_PAGE_ITEMS];
        record_rates rates[REFERENCE_PAGE_ITEMS];
        record_message_fees message_fees[REFERENCE_PAGE_ITEMS];
    };
} reference_page;

static size_t fill_summary(const partition_state *state, const core_status *counter, reference_summary *out)
{
    *out = (reference_summary){.capacity = counter->capacity,
                               .settings = counter->settings,
                               .follows_wall = partition_follows_wall(state),
                               .trading_day = counter->trading_day,
                               .settled_day = counter->settled_day,
                               .contracts = counter->instruments,
                               .accounts = counter->accounts,
                               .rates = core_rate_count(partition_core(state)),
                               .message_fees = core_message_fee_count(partition_core(state)),
                               .holidays = *core_holidays(partition_core(state))};
    for (unsigned exchange = 0; exchange < EXCHANGE_COUNT; exchange++) {
        const venue_machine *venue = partition_venue(state, (uint8_t)exchange);
        if (venue) {
            out->exchanges |= 1u << exchange;
            out->venues[exchange] = *venue_settings_of(venue);
        }
    }
    return sizeof *out;
}

static size_t fill_contracts(const core *counter, uint32_t first, uint32_t count, logged_contract *out)
{
    for (uint32_t i = 0; i < count; i++) {
        out[i].is_delisted = !core_get_contract(counter, first + i, &out[i].contract);
        out[i].reserved = 0;
    }
    return count * sizeof *out;
}

static size_t fill_accounts(const core *counter, uint32_t first, uint32_t count, logged_account *out)
{
    for (uint32_t i = 0; i < count; i++) {
        core_account_terms account;
        core_get_account_terms(counter, first + i, &account);
        out[i] = (logged_account){account.filed, account.is_closed, account.is_retired};
    }
    return count * sizeof *out;
}

static size_t fill_rates(const core *counter, uint32_t first, uint32_t count, record_rates *out)
{
    uint64_t cursor = core_seek_rates(counter, first);
    for (uint32_t i = 0; i < count; i++)
        out[i] = *core_next_rates(counter, &cursor);
    return count * sizeof *out;
}

static size_t fill_message_fees(const core *counter, uint32_t first, uint32_t count, record_message_fees *out)
{
    for (uint32_t i = 0; i < count; i++)
        out[i] = *core_message_fees_at(counter, first + i);
    return count * sizeof *out;
}

int reference_take(const server *self, server_peer *admin, frame_head head)
{
    const core *counter = partition_core(self->state);
    core_status status;
    core_get_brief_status(counter, &status);
    uint32_t total = head.detail == REFERENCE_CONTRACTS      ? status.instruments
                     : head.detail == REFERENCE_RATES        ? core_rate_count(counter)
                     : head.detail == REFERENCE_MESSAGE_FEES ? core_message_fee_count(counter)
                                                             : status.accounts;
    uint32_t count = MIN(total - MIN(head.key, total), REFERENCE_PAGE_ITEMS);
    reference_page page;
    page.head = frame_make(FRAME_ADMIN_REFERENCE, head.detail, head.key, partition_revision(self->state));
    size_t size = head.detail == REFERENCE_SUMMARY     ? fill_summary(self->state, &status, &page.summary)
                  : head.detail == REFERENCE_CONTRACTS ? fill_contracts(counter, head.key, count, page.contracts)
                  : head.detail == REFERENCE_RATES     ? fill_rates(counter, head.key, count, page.rates)
                  : head.detail == REFERENCE_MESSAGE_FEES
                      ? fill_message_fees(counter, head.key, count, page.message_fees)
                      : fill_accounts(counter, head.key, count, page.accounts);
    channel_post(&admin->channel, &page, sizeof page.head + size);
    return FRAME_TAKEN;
}
