/* What holds for a core whatever records it has been given. */
#pragma once

#include "fuzz/support/fuzz.h"
#include "trade/tools/journal/statement.h"

static inline void fuzz_check_books(const core *counter)
{
    for (uint32_t index = 0; index < core_account_count(counter); index++) {
        core_account account;
        core_holding held;
        tw_report order;
        uint32_t working = 0;
        core_get_account(counter, index, &account);
        REQUIRE(account.funds.margin >= 0 && account.funds.frozen >= 0 && account.funds.fees >= 0);
        for (uint32_t cursor = 0; core_next_order(counter, index, &cursor, &order);)
            working++;
        REQUIRE(working == account.working_orders && (working || !account.funds.frozen));
        for (uint32_t cursor = 0; core_next_position(counter, index, &cursor, &held);) {
            tw_position lots = held.lots;
            REQUIRE(lots.long_today >= 0 && lots.long_yesterday >= 0 && lots.long_frozen >= 0);
            REQUIRE(lots.short_today >= 0 && lots.short_yesterday >= 0 && lots.short_frozen >= 0);
        }
    }
    REQUIRE_OK(statement_print(fuzz_sink(), STATEMENT_TEXT, &counter, 1));
    REQUIRE_OK(statement_print(fuzz_sink(), STATEMENT_CSV, &counter, 1));
    fuzz_check_json(statement_json(&counter, 1));
}
