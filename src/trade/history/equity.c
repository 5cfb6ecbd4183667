#include "trade/history/equity.h"

#include "base/clock.h"

#define LEAST_INTERVAL_NS (5 * NS_PER_S)
#define INTERVAL_PER_ACCOUNT_NS (50 * NS_PER_MS)

int equity_sample(sql *db, uint32_t day, const partition_state *state, uint64_t sequence, int64_t before_ns,
                  bool has_settled)
{
    int64_t time_ns = partition_trading_time(state);
    const core *counter = partition_core(state);
    int64_t interval_ns = MAX(LEAST_INTERVAL_NS, core_account_count(counter) * INTERVAL_PER_ACCOUNT_NS);
    if (!has_settled && time_ns / interval_ns == before_ns / interval_ns)
        return 0;
    for (uint32_t index = 0; index < core_account_count(counter); index++) {
        core_account account;
        core_get_account(counter, index, &account);
        if (!account.is_retired)
            TRY(sql_change(db,
                           "REPLACE INTO equity SELECT ?1, ?2, ?3, ?4, ?5, ?6 WHERE (?3, ?5, ?6) IS NOT (SELECT day,"
                           " balance, margin FROM equity WHERE account = ?1 ORDER BY sequence DESC LIMIT 1)",
                           SQL_VALUES(sql_text(account.id), sql_count(sequence), sql_int(day), sql_int(time_ns),
                                      sql_int(account.funds.balance), sql_int(account.funds.margin))));
    }
    return 0;
}
