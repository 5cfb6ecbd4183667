#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/address.h"
#include "base/error.h"
#include "base/file.h"
#include "base/number.h"
#include "cli/replay_options.h"
#include "trade/market/prices.h"
#include "trade/schema/names.h"
#include "trade/schema/rules.h"
#include "trade/tools/broker/setup.h"

enum { FIRST_PORT = 7100, LAST_FIRST_PORT = 65000, HOST_MAX = 100, ETCD_PORT = 2379 };

/* A host goes into URLs and into a launcher's command as it is. */
static int check_host(const char *host)
{
    size_t length = 0;
    while (isalnum((unsigned char)host[length]) || host[length] == ':' ||
           (length > 0 && host[length] && strchr("._-", host[length])))
        length++;
    bool has_port = strchr(host, ':') && strchr(host, ':') == strrchr(host, ':');
    if (length == 0 || length > HOST_MAX || host[length] || has_port)
        return error_set(-EINVAL, "--host: '%.120s' is not one IP address or host name", host);
    return 0;
}

static int read_hosts(const cli_args *args, run_request *request)
{
    static char etcd[BUS_MEMBERS_MAX * (sizeof(address_text) + 8)];
    text_list *hosts = &request->hosts;
    for (const char *host; (host = cli_text_at(args, "host", (int)hosts->count));) {
        if (hosts->count == BUS_MEMBERS_MAX)
            return error_set(-E2BIG, "--host: a partition has at most %d replicas", BUS_MEMBERS_MAX);
        TRY(check_host(host));
        snprintf(etcd + strlen(etcd), sizeof etcd - strlen(etcd), "%shttp://%s", hosts->count ? "," : "",
                 address_join(host, ETCD_PORT).text);
        hosts->items[hosts->count++] = host;
    }
    if (hosts->count > 0 && !request->transport)
        request->transport = "tcp";
    if (hosts->count > 1 && !request->etcd)
        request->etcd = etcd;
    return 0;
}

static int read_request(const cli_args *args, run_request *request)
{
    static char journal_dir[PATH_MAX];
    char here[PATH_MAX];
    TRY(cli_run_request(args, request));
    request->dir = request->cluster_file ? request->cluster_file : ".";
    request->cluster_file = NULL;
    request->is_paper = cli_has(args, "paper");
    TRY(read_hosts(args, request));

    int64_t replicas = (int64_t)request->hosts.count, port = FIRST_PORT;
    TRY(cli_integer(args, "replicas", 1, BUS_MEMBERS_MAX, &replicas));
    TRY(cli_integer(args, "port", 1, LAST_FIRST_PORT, &port));
    if (request->hosts.count > 1 && (size_t)replicas != request->hosts.count)
        return error_set(-EINVAL, "--replicas: each of the %zu hosts holds one", request->hosts.count);
    request->replicas = (unsigned)replicas;
    request->first_port = (unsigned)port;

    request->journal_dir = cli_text(args, "journals", NULL);
    if (!request->journal_dir || request->journal_dir[0] == '/')
        return 0;
    if (!getcwd(here, sizeof here))
        return error_errno("cannot tell the current folder");
    TRY(path_format(journal_dir, "%s/%s", here, request->journal_dir));
    request->journal_dir = journal_dir;
    return 0;
}

static void print_for_shell(const char *text)
{
    bool is_plain = true;
    for (const char *at = text; *at; at++)
        is_plain &= isalnum((unsigned char)*at) || strchr("/._-", *at);
    fputs(is_plain ? "" : "'", stdout);
    for (const char *at = text; *at; at++)
        printf(*at == '\'' ? "'\\'%c" : "%c", *at);
    fputs(is_plain ? "" : "'", stdout);
}

/* Accounts start as the trading day did, so what it has had so far is booked like any trade made elsewhere. */
static void print_trades_to_book(const broker_setup *broker)
{
    const broker_books *books = &broker->books;
    if (books->trade_count > 0)
        printf("\nThe broker has trades of today. Once the cluster runs, book them before you trade:\n\n");
    for (const broker_trade *trade = books->trades; trade < books->trades + books->trade_count; trade++) {
        char price[DECIMAL_TEXT_MAX], id[TW_TRADE_ID_SIZE];
        if (!broker_contract_find(&broker->contracts, trade->symbol))
            continue;
        printf("    tickwire admin trade cluster.ini %s %s %s ", trade->account, side_name(trade->side),
               offset_name(trade->offset));
        print_for_shell(trade->symbol);
        printf(" %d %s --id ", trade->lots, decimal_format(price, trade->price, PRICE_DECIMALS, 0));
        print_for_shell(name_printable(id, trade->trade_id, sizeof id));
        putchar('\n');
    }
    if (books->trade_count > 0)
        printf("    tickwire admin acknowledge cluster.ini 'booked the trades from before the start'\n");
}

static void print_brokers_accounts(const broker_setup *broker)
{
    size_t contracts = 0;
    for (size_t i = 0; i < broker->contracts.count; i++)
        contracts += !broker->contracts.items[i].is_left_out;
    printf("The cluster trades REAL MONEY through the broker, in %zu contracts. As trading day %u began:\n\n",
           contracts, broker->books.trading_day);
    for (size_t i = 0; i < broker->books.account_count; i++) {
        const broker_account *login = &broker->books.accounts[i];
        char cash[DECIMAL_TEXT_MAX];
        int64_t lots = 0;
        for (size_t k = 0; k < broker->books.position_count; k++)
            lots += strcmp(broker->books.positions[k].account, login->id) == 0 ? broker->books.positions[k].opening : 0;
        printf("    %s had %s yuan and %lld lots%s\n", login->id,
               decimal_format(cash, broker_opening_cash(login, 0), 2, 2), (long long)lots,
               login->member_count > 1 ? ": share them out among its login's accounts, in the files" : "");
    }
    putchar('\n');
}

static void print_next_steps(const run_plan *plan, const run_request *request)
{
    bool spans_hosts = request->hosts.count > 1;
    printf("Wrote cluster.ini, accounts.csv, cluster.key and admin.key. The last three hold secrets.\n");
    bool is_live = request->is_paper || request->broker;
    if (request->broker)
        print_brokers_accounts(request->broker);
    else
        printf("The cluster trades %s ticks with the exchange simulator.\n\n", is_live ? "live" : "generated");
    if (spans_hosts)
        printf("Copy the folder to the same path on every host%s.\n",
               request->broker ? ", with the libraries and the logins" : "");
    if (request->etcd)
        printf("Start etcd at %s.\n", request->etcd);
    if (is_live)
        printf("Start the processes, in any order:\n\n    cd ");
    else
        printf("Replay a day%s:\n\n    cd ", spans_hosts ? ", from the first host and with ssh to the others" : "");
    print_for_shell(plan->dir);
    if (is_live)
        putchar('\n');
    else
        printf("\n    tickwire run cluster.ini%s\n\nOr start the processes one by one, in any order:\n\n",
               request->etcd ? "" : " --dir trial");
    FOR_EACH_OF (process_section, process, &plan->layout) {
        int width = printf("    tickwire node cluster.ini %s &", process->head.name);
        if (spans_hosts)
            printf("%*s# on %s", MAX(46 - width, 1), "",
                   process->launcher ? strchr(process->launcher, ' ') + 1 : request->hosts.items[0]);
        putchar('\n');
    }
    printf("    tickwire admin status cluster.ini\n");
    if (request->broker) {
        print_trades_to_book(request->broker);
        printf("\n%sAfter each close, run 'tickwire admin settle'. Before each open, run 'tickwire admin apply\n"
               "cluster.ini --ctp'.\n",
               request->broker->request.market_front ? "" : "With no --market, write rows of ticks to ticks.pipe.\n");
        return;
    }
    printf("\n%s\n",
           request->is_paper
               ? "Write rows of ticks to ticks.pipe, or change [source] in the file. Settle each day after 15:30,\n"
                 "with 'tickwire admin settle cluster.ini --at-last'."
               : "The day is over in seconds. To watch it in real time, first set speed = 1 in [feed].");
}

static int read_broker(const cli_args *args, const run_request *request, broker_request *out)
{
    static const char *const own[] = {"market", "library", "logins", "contracts", "ctp-options"};
    *out = (broker_request){cli_text(args, "ctp", NULL),       cli_text(args, "market", NULL),
                            cli_text(args, "library", NULL),   cli_text(args, "logins", NULL),
                            cli_text(args, "contracts", NULL), cli_text(args, "ctp-options", NULL)};
    for (size_t i = 0; i < COUNT_OF(own) && !out->front; i++)
        if (cli_has(args, own[i]))
            return error_set(-EINVAL, "--%s goes with --ctp", own[i]);
    if (out->front && (request->is_paper || request->instruments))
        return error_set(-EINVAL, "--ctp trades the broker's contracts with real money, so --%s does not go with it",
                         request->is_paper ? "paper" : "instruments");
    if (out->front && request->partitions > 1)
        return error_set(-EINVAL, "--ctp writes one partition, since each needs logins of its own");
    return 0;
}

static int run(const cli_args *args)
{
    static run_plan plan;
    static broker_setup broker;
    broker_request asked;
    run_request request;
    TRY(read_request(args, &request));
    TRY(read_broker(args, &request, &asked));
    request.broker = asked.front ? &broker : NULL;
    int result = asked.front ? broker_setup_open(&broker, &asked, request.dir) : 0;
    if (result == 0)
        result = plan_create(&plan, &request);
    if (result == 0)
        print_next_steps(&plan, &request);
    plan_close(&plan);
    broker_setup_close(&broker, result == 0);
    return result;
}

const cli_command init_command = {
    .name = "init",
    .operands = "[DIR]",
    .max_operands = 1,
    .summary = "Write a commented cluster file, with accounts and keys",
    .details = "It creates DIR, or uses the current folder, and overwrites nothing. The secrets are random, and only\n"
               "their owner can read them. The cluster runs as it is, with 'tickwire run' or 'tickwire node'.",
    .example = "tickwire init desk --replicas 3",
    .options =
        (const cli_option[]){
            {"paper", NULL, "trade live ticks with the simulator, on the wall clock", false},
            {"ctp", "FRONT", "trade through this CTP front, with the broker's contracts, rates, funds and positions",
             false},
            {"market", "FRONT", "with --ctp: the broker's front for ticks", false},
            {"library", "DIR", "with --ctp: where the broker's CTP libraries are", false},
            {"logins", "FILE", "with --ctp: a private table of broker, user, password, app_id and auth_code", false},
            {"contracts", "LIST", "with --ctp: products and contracts, such as rb,cu2601; or all", false},
            {"ctp-options", "WORDS",
             "with --ctp: production=no for a test front; version=N for a library that does not say", false},
            {"instruments", "FILE", "the contracts; without it, built-in ones", false},
            {"replicas", "N", "cores in a partition; from 2, a standby front and gateway too (1)", false},
            {"partitions", "N", "each with an account and a strategy of its own (1)", false},
            {"transport", "shm|rdma|tcp", "the links of the order path (shm; with --host, tcp)", false},
            {"host", "IP", "where a replica runs", true},
            {"port", "N", "the first of the ports to use (7100)", false},
            {"etcd", "URL", "etcd's URLs, with commas (with several hosts, port 2379 of each)", false},
            {"strategy", "COMMAND", "your own program, in place of the built-in quoter", false},
            {"journals", "DIR", "where the journals go (beside the cluster file)", false},
            {0}},
    .run = run,
};
