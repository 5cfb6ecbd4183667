/* What the top of every screen shows, and the list of alarms. */
#include <stdlib.h>

#include "trade/tools/console/views.h"

enum { STANDING_SHOWN = 200 };

static bool is_unheeded(const account_row *row, bool of_limit)
{
    return of_limit ? row->nearest.is_near && !row->limit_alarm.note : row->risk.level && !row->risk_alarm.note;
}

static json_t *partition_json(const desk_books *books, uint32_t partition)
{
    const desk_partition *each = &books->partitions[partition];
    core_status status;
    core_get_brief_status(mirror_counter(&each->copy), &status);
    alarm_levels levels = settings_levels(&status.settings);
    int64_t as_of_ns = each->level_ns ? each->level_ns + clock_wall_ns() - clock_now_ns() : 0;
    return json_pack("{si ss? so? so so si sb sb si si si}", "partition", (int)partition, "stale",
                     books_staleness(books, partition), "failure",
                     each->copy.failure.code ? json_text(each->copy.failure.text) : NULL, "as_of", time_json(as_of_ns),
                     "last_price", time_json(each->copy.mark_ns), "trading_day", (int)status.trading_day, "halted",
                     status.halted, "close_only", status.close_only, "working_orders", (int)status.working_orders,
                     "warning_level", (int)levels.warning, "call_level", (int)levels.call);
}

/* The sum of many balances need not fit an integer. */
static json_t *sum_json(double fen)
{
    return json_real(fen / (double)TW_MONEY_SCALE);
}

static json_t *totals_json(const desk_books *books)
{
    json_int_t levels[RISK_LEVELS] = {0}, restricted = 0, near_limit = 0, unheeded = 0;
    double balance = 0, margin = 0, profit = 0, shortfall = 0;
    for (size_t i = 0; i < books->ranked_count; i++) {
        const account_row *row = books->ranked[i];
        levels[row->risk.level]++;
        restricted += row->risk.is_halted || row->risk.is_close_only;
        near_limit += row->nearest.is_near;
        unheeded += is_unheeded(row, false) + is_unheeded(row, true);
        balance += (double)row->risk.balance;
        margin += (double)row->risk.margin;
        profit += (double)row->profit;
        shortfall += row->risk.level >= RISK_MARGIN_CALL ? (double)MAX(-row->risk.available, 0) : 0;
    }
    for (uint32_t i = 0; i < books->count; i++) {
        const alarm_log *alarms = &books->partitions[i].copy.alarms;
        unheeded += (json_int_t)(alarms->count - alarms->acknowledged_count);
    }
    return json_pack("{sI sI sI sI sI sI sI so so so so}", "accounts", (json_int_t)books->ranked_count, "warning",
                     levels[RISK_WARNING], "margin_call", levels[RISK_MARGIN_CALL], "deficit", levels[RISK_DEFICIT],
                     "restricted", restricted, "near_limit", near_limit, "new_alarms", unheeded, "balance",
                     sum_json(balance), "margin", sum_json(margin), "profit", sum_json(profit), "shortfall",
                     sum_json(shortfall));
}

void view_overview(desk *self, const desk_user *user, web_request *request)
{
    const char *name = self->layout.settings->cluster_name;
    json_t *partitions = json_array();
    for (uint32_t i = 0; i < self->books.count; i++)
        json_array_append_new(partitions, partition_json(&self->books, i));
    web_answer_json(request, MHD_HTTP_OK,
                    json_pack("{so so ss so so so so so}", "cluster", json_text(name ? name : "tickwire"), "operator",
                              json_text(user->name), "role", operator_role_name(user->role), "commands",
                              acts_allowed(user->role), "time", time_json(clock_wall_ns()), "partitions", partitions,
                              "totals", totals_json(&self->books), "troubles", health_troubles(&self->health)));
}

static json_t *note_json(const alarm_log *alarms, uint64_t number)
{
    const alarm_note *note = alarms_note(alarms, number);
    if (!note)
        return number ? json_pack("{ss ss sn}", "operator", "", "reason", "", "time") : json_null();
    return json_pack("{so so so}", "operator", json_text(note->name), "reason", json_text(note->reason), "time",
                     time_json(note->time_ns));
}

/* Gives how many there are, listed or not. */
static size_t list_standing(const desk_books *books, bool unheeded, json_t *list)
{
    size_t count = 0;
    for (size_t i = 0; i < 2 * books->ranked_count; i++) {
        bool of_limit = i >= books->ranked_count;
        const account_row *row = books->ranked[of_limit ? i - books->ranked_count : i];
        const standing_alarm *alarm = of_limit ? &row->limit_alarm : &row->risk_alarm;
        if (!(of_limit ? row->nearest.is_near : row->risk.level) || is_unheeded(row, of_limit) != unheeded ||
            count++ >= STANDING_SHOWN)
            continue;
        json_array_append_new(list,
                              json_pack("{ss so so so}", "kind", of_limit ? "limit" : "risk", "time",
                                        time_json(alarm->since_ns), "account", account_row_json(books, row), "note",
                                        note_json(&books->partitions[row->partition].copy.alarms, alarm->note)));
    }
    return count;
}

void view_alarms(desk *self, const desk_user *user, web_request *request)
{
    json_t *standing = json_array(), *events = json_array();
    size_t count = list_standing(&self->books, true, standing);
    count += list_standing(&self->books, false, standing);
    count -= json_array_size(standing);
    for (uint32_t i = 0; i < self->books.count; i++) {
        const alarm_log *alarms = &self->books.partitions[i].copy.alarms;
        for (uint64_t back = 1; back <= MIN(alarms->count, ALARMS_KEPT); back++) {
            const books_alarm *alarm = &alarms->alarms[(alarms->count - back) % ALARMS_KEPT];
            json_array_append_new(events, json_pack("{ss si so so so}", "kind", alarm->kind, "partition", (int)i,
                                                    "time", time_json(alarm->time_ns), "text", json_text(alarm->text),
                                                    "note", note_json(alarms, alarm->note)));
        }
    }
    (void)user;
    web_answer_json(request, MHD_HTTP_OK,
                    json_pack("{so sI so}", "standing", standing, "unlisted", (json_int_t)count, "events", events));
}
