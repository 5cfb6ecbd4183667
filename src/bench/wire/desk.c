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

/* The source is silent while the other paths have their turns, which is no alarm. */
static int write_cluster(const char *path, const wire_lane *lane, int core)
{
    char tag[RANDOM_HEX_SIZE];
    random_hex(tag);
    FILE *out = fopen(path, "wxe");
    if (!out)
        return error_errno("cannot write %s", path);
    fprintf(out,
            "[cluster]\ndir = .\nkey_file = cluster.key\naccounts = accounts.csv\ninstruments = instruments.csv\n"
            "[process desk]\ncpu = %d\n",
            core);
    if (wire_paths[lane->path].configure)
        wire_paths[lane->path].configure(out, lane);
    fprintf(out, "[feed]\nprocess = desk\npublish = shm://%.8s-ticks\n", tag);
    fprintf(out, "[source]\nsilence = 3600s\nmulticast = udp://%s:%u", inet_ntoa(lane->group), lane->port);
    fprintf(out, "?from=%s\n[strategy]\nprocess = desk\naccount = A1\n", inet_ntoa(lane->near));
    fprintf(out, "[front]\nprocess = desk\nlisten = shm://%.8s-front\n", tag);
    fprintf(out, "[core]\nprocess = desk\nlisten = shm://%.8s-core\n[gateway]\nprocess = desk\n", tag);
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
        CLUSTER_FIRST(strategy_section, &layout)->built_in = &taker;
        CLUSTER_FIRST(process_section, &layout)->takes_turns = true;
        result = node_run(&layout, CLUSTER_FIRST(process_section, &layout), NULL);
    }
    cluster_free(&layout);
    return result;
}
