/* The simulator beside a live feed: a paper exchange, which keeps its own days and outlives its process. */
#include <stdlib.h>

#include "base/file.h"
#include "base/log.h"
#include "trade/cluster/accounts.h"
#include "trade/market/calendar.h"
#include "trade/roles/exchange/setup.h"
#include "trade/wire/channel.h"
#include "trade/wire/ticks.h"

enum { QUOTES_PER_POLL = 256 };

/* The calendar's day turns at 18:00. Ours turns at 15:30, so that no order rests when the cores are settled. */
#define DAY_TURNS_EARLIER_NS (150 * NS_PER_MINUTE)

typedef struct {
    agent agent;
    const cluster *cluster;
    exchange_simulator *simulator;
    tw_link *listener;
    channel feed;
    int64_t look_at_ns, files_stamp;
    holiday_list holidays;
    char path[PATH_MAX];
    simulator_sessions sessions;
} paper_agent;

static int take_quotes(paper_agent *self, int64_t wall_ns)
{
    int count = 0;
    for (; self->feed.link && count < QUOTES_PER_POLL; count++) {
        tw_msg message;
        tick_frame quote;
        int result = channel_recv(&self->feed, &message);
        if (result == -EAGAIN)
            break;
        if (result < 0)
            channel_close(&self->feed);
        else if (frame_head_of(&message).kind == FRAME_QUOTE && frame_read(&message, &quote, sizeof quote))
            exchange_quote(self->simulator, &quote.tick, wall_ns);
        else
            TRY(frame_check_version(&message, "the feed"));
    }
    return count;
}

/* It takes new contracts by starting again from its file. The gateways log on again, and the feed repeats its quotes.
 */
static int follow_files(paper_agent *self)
{
    int64_t stamp = cluster_market_stamp(self->cluster);
    if (self->simulator && stamp == self->files_stamp)
        return 0;
    self->files_stamp = stamp;
    instrument_list instruments;
    holiday_list holidays;
    int result = cluster_load_market(self->cluster, &instruments, &holidays);
    if (result < 0 && self->simulator) {
        log_line("the paper exchange keeps the contracts that it had: %s", error_text());
        return 0;
    }
    TRY(result);
    instruments_free(&instruments);
    self->holidays = holidays;
    channel_close(&self->feed);
    exchange_close(self->simulator);
    self->simulator = NULL;
    return simulator_open(self->cluster, (exchange_options){.keep_path = self->path}, &self->sessions,
                          &self->simulator);
}

static int poll_paper(agent *base, const agent_turn *turn)
{
    paper_agent *self = (paper_agent *)base;
    if (turn->now_ns >= self->look_at_ns) {
        self->look_at_ns = turn->now_ns + NS_PER_S;
        TRY(follow_files(self));
        exchange_follow_day(self->simulator,
                            calendar_trading_day(&self->holidays, turn->wall_ns + DAY_TURNS_EARLIER_NS), turn->wall_ns);
    }
    tw_link *link;
    if (turn->chores && tw_accept(self->listener, &link, 0) == 0) {
        channel_close(&self->feed);
        channel_open(&self->feed, link);
        channel_post_head(&self->feed, frame_make(FRAME_HELLO, 0, 0, 0));
    }
    /* Quotes come first, since an order may have been made on the last of them. */
    int work = take_quotes(self, turn->wall_ns);
    TRY(work);
    if (turn->chores && work < QUOTES_PER_POLL)
        work |= exchange_poll(self->simulator, turn->wall_ns);
    TRY(exchange_fault(self->simulator));
    return work;
}

static void prepare_wait(agent *base, const agent_turn *turn, waiter *wait)
{
    (void)turn;
    paper_agent *self = (paper_agent *)base;
    channel_prepare_wait(&self->feed, false);
    exchange_wait(self->simulator, wait);
}

static bool count_paper(agent *base, role_counters *out)
{
    const paper_agent *self = (paper_agent *)base;
    if (self->simulator)
        simulator_count(self->simulator, out);
    return true;
}

static int close_paper(agent *base)
{
    paper_agent *self = (paper_agent *)base;
    channel_close(&self->feed);
    tw_close(self->listener);
    exchange_close(self->simulator);
    free(self);
    return 0;
}

int paper_agent_open(const agent_setup *setup, agent **out)
{
    const cluster *layout = setup->cluster;
    if (!layout->settings->dir)
        return error_set(-EINVAL, "%s: [cluster] needs 'dir', where a paper exchange keeps its orders", layout->path);
    paper_agent *self = calloc(1, sizeof *self);
    if (!self)
        return error_set(-ENOMEM, "not enough memory");
    self->agent = (agent){.poll = poll_paper, .prepare_wait = prepare_wait, .close = close_paper, .count = count_paper};
    self->cluster = layout;
    *out = &self->agent;
    TRY(folder_create(layout->settings->dir));
    TRY(path_format(self->path, "%s/paper.orders", layout->settings->dir));
    /* A second process fails here, before it touches the file. */
    TRY(simulator_listen_for_feed(setup, &self->listener));
    TRY(tw_watch(self->listener, TW_READ, 0));
    return follow_files(self);
}
