/* Tickwire as `bench wire` times it: every role on one thread, with default settings, and a strategy that is a plug-in.
 */
#include <arpa/inet.h>
#include <sodium.h>
#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "bench/wire/market.h"
#include "bench/wire/traders.h"
#include "tickwire/strategy.h"
#include "trade/cluster/random_hex.h"
#include "trade/node/node.h"

static call_log *calls;

static void *open_taker(tw_trader *trader, const char *options, char *error, size_t error_size)
{
    (void)options;
    if (tw_trader_subscribe(trader, WIRE_SYMBOL) == 0)
        return trader;
    snprintf(error, error_size, "%s", tw_last_error());
    return NULL;
}

static void take_ask(void *trader, const tw_trader_event *event)
{
    const tw_tick *tick = event->tick;
    if (!tick || (tick->flags & TW_TICK_STALE))
        return;
    call_log_note(calls, tick->volume);
    tw_trader_order(trader, tick->symbol, TW_BUY, TW_OPEN, 1, tick->ask, TW_FAK);
}

static const tw_strategy_plugin taker = {.version = TW_STRATEGY_VERSION, .open = open_taker, .event = take_ask};

/* Each order is for the price of the next tick, which shows the far end that it answers that one. */
static void arm_for_next(void *trader, const tw_trader_event *event)
{
    static int64_t last_tick, order;
    const tw_report *report = event->report;
    if (event->tick)
        last_tick = event->tick->volume;
    else if (report->order == (uint64_t)order && report->state >= TW_FILLED)
        order = 0;
    if (order > 0 || (report && (report->state != TW_CANCELLED || report->flags & TW_ARMED)))
        return;
    tw_armed_order next = {.symbol = WIRE_SYMBOL,
                           .price = wire_ask(last_tick + 1),
                           .lots = 1,
                           .side = TW_BUY,
                           .offset = TW_OPEN,
                           .flags = TW_FAK,
                           .when = {.price = wire_ask(0),
                                    .expires_ns = TW_NEVER,
                                    .least_lots = 1,
                                    .watched = TW_ASK,
                                    .comparison = TW_AT_LEAST}};
    order = tw_trader_arm_order(trader, &next, 0);
}

static const tw_strategy_plugin armer = {.version = TW_STRATEGY_VERSION, .open = open_taker, .event = arm_for_next};

static int write_file(const char *folder, const char *name, const char *text)
{
    char path[PATH_MAX];
    TRY(path_format(path, "%s/%s", folder, name));
    return file_create(path, text, strlen(text), 0600);
}

static int write_tables(const char *folder)
{
    char secret[RANDOM_HEX_SIZE], accounts[128];
    random_hex(secret);
    TRY(write_file(folder, "cluster.key", secret));
    random_hex(secret);
    snprintf(accounts, sizeof accounts, "id,cash,secret\nA1,5000000,%s\n", secret);
    TRY(write_file(folder, "accounts.csv", accounts));
    return write_file(folder, "instruments.csv",
                      "symbol,exchange,multiplier,price_tick,margin,open_fee,close_fee,close_today_fee,day_hours\n" //
                      WIRE_SYMBOL "," WIRE_EXCHANGE ",10,1,0.09,3,3,3,always\n");
}

/* The source is silent and the replicas stopped, while the other paths have their turns. That is no failure. */
static int write_cluster(const char *path, const wire_lane *lane, int core)
{
    char tag[RANDOM_HEX_SIZE];
    random_hex(tag);
    unsigned replicas = MAX(wire_paths[lane->path].armed_cores, 1);
    FILE *out = fopen(path, "wxe");
    if (!out)
        return error_errno("cannot write %s", path);
    fprintf(out,
            "[cluster]\ndir = .\nkey_file = cluster.key\naccounts = accounts.csv\ninstruments = instruments.csv\n"
            "%s[process desk]\ncpu = %d\n",
            replicas > 1 ? "failure_timeout = 600s\n" : "", core);
    if (wire_paths[lane->path].configure)
        wire_paths[lane->path].configure(out, lane);
    fprintf(out, "[feed]\nprocess = desk\npublish = shm://%.8s-ticks\n", tag);
    fprintf(out, "[source]\nsilence = 3600s\nmulticast = udp://%s:%u", inet_ntoa(lane->group), lane->port);
    fprintf(out, "?from=%s\n[strategy]\nprocess = desk\naccount = A1\n", inet_ntoa(lane->near));
    fprintf(out, "[front]\nprocess = desk\nlisten = shm://%.8s-front\n", tag);
    for (unsigned i = 0; i < replicas; i++) {
        fprintf(out, "[core core%u]\nprocess = desk\nlisten = shm://%.8s-core%u\n", i, tag, i);
        if (replicas > 1)
            fprintf(out, "replicate = shm://%.8s-replicate%u\n", tag, i);
    }
    fprintf(out, "[gateway]\nprocess = desk\n");
    fprintf(out, "[venue]\nexchanges = " WIRE_EXCHANGE "\naddress = %s:%u\n", inet_ntoa(lane->far), lane->port);
    return fclose(out) == 0 ? 0 : error_errno("cannot write %s", path);
}

int desk_run(const wire_lane *lane, int core, call_log *log, const char *parent)
{
    static cluster layout;
    char folder[PATH_MAX], path[PATH_MAX];
    if (sodium_init() < 0)
        return error_set(-EIO, "libsodium cannot start");
    calls = log;
    TRY(path_format(folder, "%s/%s", parent, wire_paths[lane->path].name));
    TRY(path_format(path, "%s/cluster.ini", folder));
    TRY(folder_create_private(folder));
    TRY(write_tables(folder));
    TRY(write_cluster(path, lane, core));
    int result = cluster_load(path, &layout);
    if (result == 0) {
        CLUSTER_FIRST(strategy_section, &layout)->built_in = wire_paths[lane->path].armed_cores ? &armer : &taker;
        CLUSTER_FIRST(process_section, &layout)->takes_turns = true;
        result = node_run(&layout, CLUSTER_FIRST(process_section, &layout), NULL);
    }
    cluster_free(&layout);
    return result;
}
