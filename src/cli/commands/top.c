#include <stdlib.h>

#include "base/error.h"
#include "base/text/json.h"
#include "cli/terminal.h"
#include "cli/watch_options.h"
#include "trade/tools/watch/summary.h"

#define SHORTEST_INTERVAL_NS (100 * NS_PER_MS)
#define LONGEST_INTERVAL_NS (3600 * NS_PER_S)

typedef struct {
    survey *cluster_now;
    latency_window window;
    int64_t interval_ns;
} watcher;

static int look_again(watcher *self)
{
    TRY(survey_refresh(self->cluster_now));
    window_add(&self->window, self->cluster_now);
    return 0;
}

static int print_once(watcher *self, bool as_json)
{
    clock_sleep_ns(self->interval_ns);
    TRY(look_again(self));
    json_t *summary = summary_json(self->cluster_now, &self->window);
    if (!summary)
        return error_set(-ENOMEM, "not enough memory");
    int status = json_is_true(json_object_get(summary, "healthy")) ? STATUS_OK : STATUS_CHECK_FAILED;
    if (as_json) {
        TRY(json_print(stdout, summary));
        return status;
    }
    screen_write(stdout, summary, (screen_shape){.columns = 80, .problems = SIZE_MAX});
    json_decref(summary);
    return status;
}

static int draw(const watcher *self, terminal *display)
{
    char *text = NULL;
    size_t size;
    json_t *summary = summary_json(self->cluster_now, &self->window);
    FILE *out = summary ? open_memstream(&text, &size) : NULL;
    if (out)
        screen_write(out, summary, terminal_shape());
    bool is_whole = out && fclose(out) == 0;
    if (is_whole)
        terminal_show(display, text);
    free(text);
    json_decref(summary);
    return is_whole ? 0 : error_set(-ENOMEM, "not enough memory");
}

static int show_live(watcher *self, terminal *display)
{
    for (;;) {
        TRY(draw(self, display));
        terminal_event event = terminal_wait(display, self->window.refreshed_ns + self->interval_ns);
        if (event == TERMINAL_QUIT)
            return STATUS_OK;
        if (event == TERMINAL_TIME_UP)
            TRY(look_again(self));
    }
}

static int watch(watcher *self, const cli_args *args)
{
    int64_t window_ns = 10 * NS_PER_S;
    TRY(cli_duration(args, "interval", &self->interval_ns));
    TRY(cli_duration(args, "window", &window_ns));
    if (self->interval_ns < SHORTEST_INTERVAL_NS || self->interval_ns > LONGEST_INTERVAL_NS)
        return error_set(-EINVAL, "--interval is from 100ms to 3600s");
    if (window_ns / self->interval_ns > WINDOW_SLOTS_MAX)
        return error_set(-EINVAL, "--window is at most %d times --interval", WINDOW_SLOTS_MAX);
    TRY(window_open(&self->window, (size_t)MAX(window_ns / self->interval_ns, 1)));
    TRY(watch_open(args, &self->cluster_now));
    window_add(&self->window, self->cluster_now);

    terminal display;
    if (cli_has(args, "json") || !terminal_open(&display))
        return print_once(self, cli_has(args, "json"));
    int result = show_live(self, &display);
    terminal_close(&display);
    return result;
}

static int run(const cli_args *args)
{
    watcher self = {.interval_ns = NS_PER_S};
    int result = watch(&self, args);
    survey_close(self.cluster_now);
    window_close(&self.window);
    return result;
}

const cli_command top_command = {
    .name = "top",
    .operands = WATCH_OPERANDS,
    .max_operands = 1,
    .summary = "Show a running cluster's rates, latencies, replicas and alarms",
    .details =
        "It shows the processes on this host, and runs as their user. With no operand it finds the one cluster\n"
        "that is running. With --json, or with no terminal, it watches for one interval and prints once, and the\n"
        "status is 1 unless all is well.",
    .example = "tickwire top cluster.ini",
    .options =
        (const cli_option[]){
            {.name = "interval", .value = "TIME", .help = "between looks; 1s"},
            {.name = "window", .value = "TIME", .help = "that the live percentiles cover; 10s"},
            WATCH_PROCESS_OPTION,
            CLI_JSON_OPTION,
            {0},
        },
    .run = run,
};
