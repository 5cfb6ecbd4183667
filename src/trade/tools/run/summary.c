/* A run's result, for people and for scripts. */
#include <inttypes.h>

#include "base/text/json.h"
#include "trade/tools/journal/statement.h"
#include "trade/tools/run/outcome.h"

static const feed_section *feed_of(const run_plan *plan)
{
    return CLUSTER_FIRST(feed_section, &plan->layout);
}

static json_t *roles_json(const cluster *layout, const process_section *process)
{
    json_t *roles = json_array();
    for (section_kind kind = 0; kind < SECTION_ROLES; kind++)
        if (process_has_role(layout, process, kind))
            json_array_append_new(roles, json_string(section_kind_name(kind)));
    return roles;
}

static void print_process(FILE *out, const cluster *layout, const process_section *process)
{
    fprintf(out, "  %-12s", process->head.name);
    if (process->cpu == UNSET)
        fprintf(out, " any core");
    else
        fprintf(out, " core %-3" PRId64, process->cpu);
    fprintf(out, "  %-16s", process->wait == WAITING_SPIN ? "spins" : process->spin_ns ? "spin, then sleep" : "sleeps");
    for (section_kind kind = 0; kind < SECTION_ROLES; kind++)
        if (process_has_role(layout, process, kind))
            fprintf(out, "  %s", section_kind_name(kind));
    fputc('\n', out);
}

void plan_print(FILE *out, const run_plan *plan)
{
    const feed_section *feed = feed_of(plan);
    if (feed->ticks.count == 0)
        fprintf(out, "Ticks are generated from seed %" PRId64 ", not real. Give --ticks to replay a real day.\n",
                feed->seed);
    for (size_t i = 0; i < feed->ticks.count; i++)
        fprintf(out, "Ticks from %s\n", feed->ticks.items[i]);
    fprintf(out, "Orders go over %s and ticks over %s. FIX goes over TCP.\n", plan_transport(plan),
            plan_feed_transport(plan));
    if (plan_is_emulated(plan))
        fprintf(out, "EMULATED: there is no RDMA card here, so the times below say nothing about one.\n");
    if (plan_simulates_card(plan))
        fprintf(out, "SIMULATED: the trigger's RTL runs under Verilator, on no board, so only its cycles count.\n");
    FOR_EACH_OF (process_section, process, &plan->layout)
        print_process(out, &plan->layout, process);
    fflush(out);
}

static void print_books(FILE *out, const run_outcome *self)
{
    const reconciliation *books = &self->books;
    if (outcome_agrees(self)) {
        fprintf(out,
                self->has_all_records
                    ? "Reconciled: the strategy, the core and the exchange agree on every order, fill and position.\n"
                    : "Not reconciled: that needs the exchange simulator's and the strategies' own records.\n");
        return;
    }
    fprintf(out, "NOT RECONCILED: %" PRIu64 " differences, %" PRIu64 " orders lost, %" PRIu64 " duplicated.\n",
            books->differences, books->lost, books->duplicated);
    for (size_t i = 0; i < MIN(books->differences, DIFFERENCES_SHOWN); i++)
        fprintf(out, "  %s\n", books->shown[i]);
}

void outcome_print_trigger(FILE *out, const run_outcome *self, const run_plan *plan)
{
    const venue_arms *arms = &self->arms;
    if (arms->granted == 0)
        return;
    fprintf(out, "%" PRIu64 " orders were armed, and %" PRIu64 " fired", arms->granted, arms->fired);
    if (plan_simulates_card(plan) && arms->fired)
        fprintf(out, ", in SIMULATED hardware: at most %u cycles from the deciding word to the order's first",
                arms->cycles_max);
    fprintf(out, ".\n");
}

json_t *outcome_trigger_json(const run_outcome *self, const run_plan *plan)
{
    const venue_arms *arms = &self->arms;
    return json_pack("{sI sI so? sb}", "armed", (json_int_t)arms->granted, "fired", (json_int_t)arms->fired,
                     "cycles_max", arms->cycles_max ? json_integer(arms->cycles_max) : NULL, "simulated",
                     plan_simulates_card(plan));
}

void outcome_print(FILE *out, const run_outcome *self, const run_plan *plan)
{
    const core_totals *totals = &self->totals;
    fprintf(out,
            "\n%" PRIu64 " ticks in %.1f s: %" PRIu64 " orders, %" PRIu64 " rejected, %" PRIu64 " cancels, %" PRIu64
            " fills, %" PRIu64 " alarms.\n",
            self->ticks, (double)self->elapsed_ns / NS_PER_S, totals->orders, totals->rejected, totals->cancels,
            totals->fills, self->alarms);
    outcome_print_trigger(out, self, plan);
    for (size_t i = 0; i < json_array_size(self->settlements); i++) {
        const json_t *each = json_array_get(self->settlements, i);
        fprintf(out, "Settled %s at %.15g for trading day %" JSON_INTEGER_FORMAT ".\n",
                json_string_value(json_object_get(each, "symbol")), json_number_value(json_object_get(each, "price")),
                json_integer_value(json_object_get(each, "trading_day")));
    }
    fputc('\n', out);
    statement_print(out, STATEMENT_TEXT, self->cores, self->partition_count);

    char title[64];
    snprintf(title, sizeof title, "Latency in ns, over %s%s", plan_is_emulated(plan) ? "EMULATED " : "",
             plan_transport(plan));
    fputc('\n', out);
    if (self->arms.granted && self->arms.fired == totals->orders) {
        fputs("An armed order takes none of the hops that a run times: 'tickwire bench wire' times it.\n", out);
    } else {
        latency_print_heading(out, title);
        for (size_t i = 0; i < LATENCY_SPANS; i++)
            latency_print_row(out, latency_spans[i].label, &self->latency.ns[i]);
    }
    fputc('\n', out);
    print_books(out, self);
    if (!plan->dir_is_temporary)
        fprintf(out, "The journal is in %s.\n", plan->dir);
}

static json_t *processes_json(const cluster *layout)
{
    json_t *processes = json_array();
    FOR_EACH_OF (process_section, process, layout)
        json_array_append_new(processes, json_pack("{ss so? ss so}", "name", process->head.name, "cpu",
                                                   process->cpu == UNSET ? NULL : json_integer(process->cpu), "wait",
                                                   process->wait == WAITING_SPIN ? "spin" : "auto", "roles",
                                                   roles_json(layout, process)));
    return processes;
}

json_t *outcome_json(const run_outcome *self, const run_plan *plan)
{
    json_t *differences = json_array();
    for (size_t i = 0; i < MIN(self->books.differences, DIFFERENCES_SHOWN); i++)
        json_array_append_new(differences, json_text(self->books.shown[i]));
    const core_totals *totals = &self->totals;
    json_t *document = json_pack("{sI sI sI sI sI sI sb so sb ss ss sb so sO so}", "ticks", (json_int_t)self->ticks,
                                 "orders", (json_int_t)totals->orders, "rejected", (json_int_t)totals->rejected,
                                 "cancels", (json_int_t)totals->cancels, "fills", (json_int_t)totals->fills, "alarms",
                                 (json_int_t)self->alarms, "reconciled", self->has_all_records && outcome_agrees(self),
                                 "differences", differences, "generated", feed_of(plan)->ticks.count == 0, "transport",
                                 plan_transport(plan), "feed_transport", plan_feed_transport(plan), "emulated",
                                 plan_is_emulated(plan), "processes", processes_json(&plan->layout), "settlements",
                                 self->settlements, "latency_ns", latency_table_json(&self->latency));
    json_object_set_new(document, "trigger", outcome_trigger_json(self, plan));
    json_object_update_new(document, statement_json(self->cores, self->partition_count));
    return document;
}
