/* What ran, on which machine, and how it was measured. */
#include <inttypes.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/text/lines.h"
#include "base/text/markup.h"
#include "trade/tools/report/figures.h"
#include "trade/tools/report/sections.h"

enum { ITEMS_MAX = 16 };

typedef struct {
    char model[128];
    bool is_virtual;
} processor;

static int read_processor(void *context, text_line *line)
{
    processor *self = context;
    char *colon = strchr(line->text, ':');
    if (colon && !self->model[0] && strncmp(line->text, "model name", strlen("model name")) == 0)
        snprintf(self->model, sizeof self->model, "%s", text_trim(colon + 1));
    self->is_virtual |= strstr(line->text, " hypervisor") != NULL;
    return 0;
}

static void put_machine(FILE *out)
{
    processor found = {"", false};
    struct utsname system = {0};
    lines_each("/proc/cpuinfo", read_processor, &found); /* Without it, the rest is still worth saying. */
    uname(&system);
    fputs("<dt>Machine</dt><dd>", out);
    markup_put_text(out, found.model[0] ? found.model : "A processor that gives no name");
    fprintf(out, ", %ld logical cores%s. Linux ", sysconf(_SC_NPROCESSORS_ONLN),
            found.is_virtual ? ", in a virtual machine" : "");
    markup_put_text(out, system.release);
    fprintf(out, " on %s.</dd>\n", system.machine);
}

static void put_code(FILE *out, const char *before, const char *text)
{
    fprintf(out, "%s<code>", before);
    markup_put_text(out, text);
    fputs("</code>", out);
}

static void put_remainder(FILE *out, size_t count)
{
    if (count > ITEMS_MAX)
        fprintf(out, " and %zu more", count - ITEMS_MAX);
}

static void put_inputs(FILE *out, const cluster *layout, const feed_section *feed)
{
    fputs("<dt>Ticks</dt><dd>", out);
    if (feed->ticks.count == 0)
        fprintf(out, "Generated from seed %" PRId64 ", not real", feed->seed);
    for (size_t i = 0; i < MIN(feed->ticks.count, (size_t)ITEMS_MAX); i++)
        put_code(out, i ? ", " : "", basename(feed->ticks.items[i]));
    put_remainder(out, feed->ticks.count);
    if (layout->settings->instruments)
        put_code(out, ". Contracts from ", basename(layout->settings->instruments));
    else
        fputs(". Built-in contracts", out);
    fputs(".</dd>\n<dt>Pace</dt><dd>", out);
    if (feed->speed == SPEED_STEP)
        fputs("Step: each tick waits until all that the last one caused has settled, so the times are those of an "
              "unloaded path.",
              out);
    else if (feed->speed == SPEED_MAX)
        fputs("As fast as the platform takes ticks, so the times include queueing.", out);
    else
        fprintf(out, "%s times real time.", figure_decimal(feed->speed, SPEED_DECIMALS, 0).text);
    fputs("</dd>\n", out);
}

static void put_strategies(FILE *out, const cluster *layout)
{
    size_t count = 0;
    fputs("<dt>Strategies</dt><dd>", out);
    FOR_EACH_OF (strategy_section, strategy, layout) {
        fputs(count++ ? "; " : "", out);
        markup_put_text(out, strategy->account);
        if (strategy->command)
            put_code(out, ": ", strategy->command);
        else if (strategy->plugin)
            put_code(out, ": ", strategy->plugin);
        else
            fputs(": the built-in quoter", out);
    }
    fprintf(out, "%s.</dd>\n", count ? "" : "None was started by the run");
}

static void put_processes(FILE *out, const cluster *layout)
{
    size_t count = 0;
    fputs("<dt>Processes</dt><dd>", out);
    FOR_EACH_OF (process_section, process, layout) {
        if (count++ >= ITEMS_MAX)
            continue;
        put_code(out, count > 1 ? "<br>" : "", process->head.name);
        for (section_kind kind = 0; kind < SECTION_ROLES; kind++)
            if (process_has_role(layout, process, kind))
                fprintf(out, " %s,", section_kind_name(kind));
        if (process->cpu == UNSET)
            fputs(" on any core", out);
        else
            fprintf(out, " on core %" PRId64, process->cpu);
        fprintf(out, "%s; %s", process->launcher ? ", started by a launcher" : "",
                process->wait == WAITING_SPIN ? "spins"
                : process->spin_ns            ? "spins, then sleeps"
                                              : "sleeps");
    }
    put_remainder(out, count);
    fputs("</dd>\n", out);
}

void page_put_method(const report_page *page)
{
    FILE *out = page->out;
    const cluster *layout = &page->plan->layout;
    fprintf(out,
            "<section id='method'><h2>Set-up and method</h2>\n<dl>\n<dt>Transport</dt><dd>Orders over %s, ticks over "
            "%s.%s Partitions: %u. Journal replicas in all: %u.</dd>\n",
            plan_transport(page->plan), plan_feed_transport(page->plan),
            plan_is_emulated(page->plan) ? " EMULATED." : "", layout->partitions,
            cluster_count(layout, SECTION_CORE, UNSET));
    put_machine(out);
    put_processes(out, layout);
    put_inputs(out, layout, CLUSTER_FIRST(feed_section, layout));
    put_strategies(out, layout);
    fprintf(out,
            "<dt>Fills</dt><dd>%s</dd>\n"
            "<dt>Timing</dt><dd>Each process stamps each order with the processor's cycle counter, and the stamps are "
            "joined after the run. No warm-up or outlier is left out. Percentiles of the whole run are exact under 512 "
            "ns, and at most 0.4%% high above that.</dd>\n"
            "<dt>Charts</dt><dd>Prices and profit come from replaying the journal. A silence of over five minutes is "
            "cut out, and thinned lines keep every high and low.</dd>\n"
            "<dt>Run</dt><dd>It took %s. Written by Tickwire " TICKWIRE_VERSION
            " at %s, Beijing time.</dd>\n</dl></section>\n",
            cluster_count(layout, SECTION_EXCHANGE, UNSET)
                ? "From the exchange simulator, which matches orders against the ticks."
                : "From an outside venue.",
            figure_duration((double)page->outcome->elapsed_ns).text, figure_moment(clock_wall_ns()).text);
}
