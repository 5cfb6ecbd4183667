/* The reference data that a cluster's files hold: contracts, holidays, accounts, their opening positions and their
 * rates. */
#pragma once

#include "trade/cluster/charges.h"

typedef struct {
    const cluster *cluster;
    record_settings settings;
    instrument_list instruments;
    holiday_list holidays;
    account_list accounts;
    position_list positions; /* by account, then symbol */
    charge_list charges;
    int64_t instruments_ns, accounts_ns; /* when those files were last written, on the wall clock */
} reference_files;

/* Free it whatever the result. */
int reference_load(reference_files *self, const cluster *layout);
void reference_free(reference_files *self);

/* The last change to any of the files, the cluster file among them. One that is missing counts as 0. */
int64_t reference_changed_ns(const cluster *layout);

record_contract reference_contract(const reference_files *self, size_t index);
/* A bit for each exchange that has a contract. */
unsigned reference_exchanges(const reference_files *self);
/* Whether the row is for all accounts, or for one of this partition. */
bool reference_rates_belong(const reference_files *self, const record_rates *row, uint32_t partition);
/* The account's rows, and how many. */
const record_position *reference_positions(const reference_files *self, const char *id, size_t *count);

static inline bool contract_has_expired(const record_contract *contract, uint32_t trading_day)
{
    return contract->listing.expire_date && contract->listing.expire_date < trading_day;
}
