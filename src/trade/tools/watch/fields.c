#include "trade/tools/watch/fields.h"

#include "bus/bus.h"

/* clang-format off */
const counter_field counter_fields[] = {
    {COUNTED_STRATEGY, STRATEGY_CONNECTED, FIELD_FLAG, "connected", "1 if it is attached to its partition's primary."},
    {COUNTED_STRATEGY, STRATEGY_TICKS, FIELD_COUNTER, "ticks", "Ticks received, of any symbol."},
    {COUNTED_STRATEGY, STRATEGY_REQUESTS, FIELD_COUNTER, "requests", "Orders, cancels and queries made."},
    {COUNTED_STRATEGY, STRATEGY_REPORTS, FIELD_COUNTER, "reports", "Reports taken."},
    {COUNTED_STRATEGY, STRATEGY_FEED_GAPS, FIELD_COUNTER, "feed_gaps", "Gaps in the feed that were not repaired."},
    {COUNTED_STRATEGY, STRATEGY_LOST_TICKS, FIELD_COUNTER, "lost_ticks", "Ticks that fell in those gaps."},
    {COUNTED_STRATEGY, STRATEGY_FEED_RESTARTS, FIELD_COUNTER, "feed_restarts", "Restarts of the feed's publisher."},

    {COUNTED_FRONT, FRONT_CONNECTED, FIELD_FLAG, "connected", "1 if it reaches every partition's primary."},
    {COUNTED_FRONT, FRONT_STRATEGIES, FIELD_GAUGE, "strategies", "Strategies that are logged in."},
    {COUNTED_FRONT, FRONT_REFUSED_LOGINS, FIELD_COUNTER, "refused_logins", "Logins with a wrong secret or account."},
    {COUNTED_FRONT, FRONT_SLOW_CLIENTS, FIELD_COUNTER, "slow_clients",
     "Times that a strategy was detached for not reading its reports."},

    {COUNTED_CORE, CORE_SERVING, FIELD_FLAG, "serving", "1 if it is the primary and takes requests."},
    {COUNTED_CORE, CORE_EPOCH, FIELD_GAUGE, "epoch", "The newest epoch that it knows. A failover raises it."},
    {COUNTED_CORE, CORE_COMMITTED, FIELD_COUNTER, "committed_records", "Records committed to its journal."},
    {COUNTED_CORE, CORE_ARCHIVED, FIELD_COUNTER, "archived_records", "Records that have reached its disk."},
    {COUNTED_CORE, CORE_HALTED, FIELD_FLAG, "halted", "1 if an operator or a recovery has halted the partition."},
    {COUNTED_CORE, CORE_FULL, FIELD_FLAG, "journal_full", "1 if new orders are refused for want of room."},
    {COUNTED_CORE, CORE_HALTED_ACCOUNTS, FIELD_GAUGE, "halted_accounts", "Accounts that are halted by name."},
    {COUNTED_CORE, CORE_CLOSE_ONLY, FIELD_FLAG, "close_only", "1 if an operator lets the partition only close."},
    {COUNTED_CORE, CORE_CLOSE_ONLY_ACCOUNTS, FIELD_GAUGE, "close_only_accounts", "Accounts that may only close, on the primary."},
    {COUNTED_CORE, CORE_MARGIN_WARNINGS, FIELD_GAUGE, "margin_warnings", "Accounts between the warning and the call level, on the primary."},
    {COUNTED_CORE, CORE_MARGIN_CALLS, FIELD_GAUGE, "margin_calls", "Accounts above the call level or in deficit, on the primary."},
    {COUNTED_CORE, CORE_DEFICITS, FIELD_GAUGE, "deficits", "Accounts whose equity is below 0, on the primary."},
    {COUNTED_CORE, CORE_LIMIT_WARNINGS, FIELD_GAUGE, "limit_warnings", "Accounts that are near a limit or the message fee, on the primary."},
    {COUNTED_CORE, CORE_WORKING_ORDERS, FIELD_GAUGE, "working_orders", "Orders that may still fill."},
    {COUNTED_CORE, CORE_ORDERS, FIELD_COUNTER, "orders", "Orders that passed the checks."},
    {COUNTED_CORE, CORE_REJECTED, FIELD_COUNTER, "rejected", "Orders that did not pass the checks."},
    {COUNTED_CORE, CORE_CANCELS, FIELD_COUNTER, "cancels", "Cancels that passed the checks."},
    {COUNTED_CORE, CORE_FILLS, FIELD_COUNTER, "fills", "Fills booked."},
    {COUNTED_CORE, CORE_ALARMS, FIELD_COUNTER, "alarms", "Alarms about what an exchange sent, or the clock."},

    {COUNTED_GATEWAY, GATEWAY_CONNECTED, FIELD_FLAG, "connected", "1 if it reaches its partition's primary."},
    {COUNTED_GATEWAY, GATEWAY_SENT, FIELD_COUNTER, "sent_messages", "Messages sent to exchanges."},
    {COUNTED_GATEWAY, GATEWAY_RECEIVED, FIELD_COUNTER, "received_messages", "Messages received from exchanges."},
    {COUNTED_GATEWAY, GATEWAY_DISCONNECTS, FIELD_COUNTER, "disconnects",
     "Connections to exchanges that ended or could not be made."},

    {COUNTED_FEED, FEED_TICKS, FIELD_COUNTER, "ticks", "Ticks published."},
    {COUNTED_FEED, FEED_REPEATS, FIELD_COUNTER, "repeats", "Ticks dropped as copies, or as older than one that had gone out."},
    {COUNTED_FEED, FEED_SNAPSHOTS, FIELD_COUNTER, "snapshots", "Ticks held back as login snapshots."},
    {COUNTED_FEED, FEED_BAD, FIELD_COUNTER, "bad_ticks", "Rows and ticks that could not be read."},
    {COUNTED_FEED, FEED_OFF_CLOCK, FIELD_COUNTER, "off_clock_ticks", "Ticks published with a stamp over a minute from the clock."},
    {COUNTED_FEED, FEED_READERS, FIELD_GAUGE, "readers", "Readers that get ticks over a link."},
    {COUNTED_FEED, FEED_SKIPPED, FIELD_COUNTER, "skipped_ticks", "Ticks that such readers were too slow for."},

    {COUNTED_EXCHANGE, SIMULATOR_ORDERS, FIELD_COUNTER, "orders", "Orders that the simulator has taken."},
    {COUNTED_EXCHANGE, SIMULATOR_FILLS, FIELD_COUNTER, "fills", "Fills that the simulator has made."},
    {COUNTED_EXCHANGE, SIMULATOR_DUPLICATES, FIELD_COUNTER, "duplicates", "Orders that reached the simulator twice."},
};
/* clang-format on */

const size_t counter_field_count = COUNT_OF(counter_fields);

const char *core_state_name(const role_counters *role)
{
    return role->values[CORE_ROLE] > BUS_ROLE_HALTED ? "unknown" : bus_role_name((bus_role)role->values[CORE_ROLE]);
}
