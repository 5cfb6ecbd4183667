#include <signal.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "cli/cli.h"
#include "trade/cluster/cluster.h"
#include "trade/tools/record/recorder.h"
#include "trade/wire/tick_reader.h"

enum { TICKS_PER_BATCH = 4096 };
#define SYNC_EVERY_NS (5 * NS_PER_S)
#define PAUSE_NS (10 * NS_PER_MS)
#define LAST_TICKS_NS NS_PER_S

static volatile sig_atomic_t stop_asked;

static void ask_to_stop(int signal_number)
{
    (void)signal_number;
    stop_asked = 1;
}

/* Returns how many ticks and other news there were. */
static int record_batch(tick_reader *ticks, recorder *files)
{
    uint64_t lost = ticks->lost, restarts = ticks->restarts;
    int count = 0;
    for (int got; count < TICKS_PER_BATCH; count++) {
        tick_frame frame;
        if (!ticks->link)
            return error_wrap(-EPIPE, "the feed has ended");
        TRY(got = tick_reader_next(ticks, &frame));
        if (got == TICK_READ_NOTHING)
            break;
        if (got == TICK_READ_TICK)
            TRY(recorder_add(files, &frame.tick));
    }
    if (ticks->lost != lost)
        log_line("missed %llu ticks", (unsigned long long)(ticks->lost - lost));
    if (ticks->restarts != restarts)
        log_line("the feed has restarted, so ticks may be missing");
    return count;
}

/* It looks for ticks now and then, and asks to be woken by none: a wake-up would cost the publisher a system call. */
static int record(tw_ctx *ctx, tick_reader *ticks, recorder *files)
{
    bool was_up = false;
    for (int64_t synced_ns = clock_now_ns(); !stop_asked;) {
        tw_event unused;
        tw_poll(ctx, &unused, 1, 0);
        int count = record_batch(ticks, files);
        TRY(count);
        bool to_disk = clock_now_ns() - synced_ns >= SYNC_EVERY_NS;
        TRY(recorder_flush(files, to_disk));
        synced_ns = to_disk ? clock_now_ns() : synced_ns;
        if (!was_up && ticks->link && (was_up = tick_reader_is_up(ticks)))
            log_line("recording in %s", files->folder);
        if (count < TICKS_PER_BATCH)
            clock_sleep_ns(PAUSE_NS);
    }
    int count = 1;
    for (int64_t deadline_ns = clock_now_ns() + LAST_TICKS_NS; count > 0 && clock_now_ns() < deadline_ns;)
        TRY(count = record_batch(ticks, files));
    return 0;
}

static int record_from(const char *url, recorder *files)
{
    tw_ctx *ctx;
    tick_reader ticks;
    TRY(tw_open("connect_timeout=forever", &ctx));
    int result = tick_reader_open(&ticks, ctx, url);
    if (result == 0) {
        saved_error ending = error_save(record(ctx, &ticks, files));
        result = recorder_flush(files, true);
        result = ending.code < 0 ? error_restore(&ending) : result;
    }
    if (result == 0) {
        printf("Recorded %llu ticks, and missed %llu.\n", (unsigned long long)ticks.ticks,
               (unsigned long long)ticks.lost);
        result = ticks.lost ? STATUS_CHECK_FAILED : STATUS_OK;
    }
    tick_reader_close(&ticks);
    tw_destroy(ctx);
    return result;
}

static int record_cluster(const cli_args *args, const cluster *layout)
{
    const feed_section *feed = CLUSTER_FIRST(feed_section, layout);
    const char *url = cli_text(args, "feed", feed ? feed->publish : NULL);
    if (!url)
        return error_set(-EINVAL, "%s has no [feed], so there is nothing to record", layout->path);
    recorder files;
    int result = recorder_open(&files, cli_text(args, "out", NULL));
    if (result == 0)
        result = record_from(url, &files);
    recorder_close(&files);
    return result;
}

static int run(const cli_args *args)
{
    if (!cli_has(args, "out"))
        return error_set(-EINVAL, "record: it needs --out DIR, the folder for the files");
    struct sigaction stop = {.sa_handler = ask_to_stop};
    sigaction(SIGTERM, &stop, NULL);
    sigaction(SIGINT, &stop, NULL);
    signal(SIGXFSZ, SIG_IGN);
    cluster layout;
    int result = cluster_load(args->operands[0], &layout);
    if (result == 0)
        result = record_cluster(args, &layout);
    cluster_free(&layout);
    return result;
}

const cli_command record_command = {
    .name = "record",
    .operands = "CLUSTER.ini",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Keep every tick that the feed publishes, in a file for each trading day",
    .details = "It runs until SIGTERM or Ctrl-C, and adds to the files that are there. They replay with --ticks DIR.\n"
               "The status is 1 if it missed any tick.",
    .example = "tickwire record cluster.ini --out ticks",
    .options = (const cli_option[]){{"out", "DIR", "the folder for the files", false},
                                    {"feed", "URL", "the feed as this host names it, or the [feed]'s 'listen'", false},
                                    {0}},
    .run = run,
};
