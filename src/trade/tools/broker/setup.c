#include "trade/tools/broker/setup.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text/csv_write.h"
#include "ctp/upstream/library.h"
#include "ctp/upstream/plugins.h"
#include "trade/cluster/accounts.h"
#include "trade/market/calendar.h"
#include "trade/market/prices.h"

/* A file's text as it is made. */
typedef struct {
    FILE *out;
    char *text;
    size_t size;
} draft;

static int draft_open(draft *self)
{
    *self = (draft){0};
    return (self->out = open_memstream(&self->text, &self->size)) ? 0 : error_errno("cannot write a file");
}

/* Unless `result` is negative, it creates the file, or replaces it. */
static int draft_finish(draft *self, int result, const char *path, bool replaces)
{
    if (fclose(self->out) != 0 && result >= 0)
        result = error_errno("cannot write %s", path);
    if (result >= 0)
        result = (replaces ? file_replace : file_create)(path, self->text, self->size, 0644);
    free(self->text);
    return result;
}

static int write_instruments(const broker_contracts *contracts, const broker_books *books, const char *before,
                             const char *path)
{
    draft file;
    TRY(draft_open(&file));
    return draft_finish(&file, broker_write_instruments(contracts, books, before, file.out), path, before != NULL);
}

static int write_rates(const broker_contracts *contracts, const broker_books *books, const char *path, bool replaces)
{
    draft file;
    TRY(draft_open(&file));
    broker_write_rates(contracts, books, file.out);
    return draft_finish(&file, 0, path, replaces);
}

static int put_position(csv_writer *csv, const broker_contracts *contracts, const broker_position *row)
{
    if (!broker_contract_find(contracts, row->symbol)) {
        log_line(
            "warning: %s holds %s, which is no future that Tickwire trades. The books leave it out, with its margin",
            row->account, row->symbol);
        return 0;
    }
    if (row->opening == 0)
        return 0;
    if (row->pre_settle <= 0)
        return error_set(-ENODATA, "the broker gives no previous settlement price for %s, which is held", row->symbol);
    csv_put_text(csv, row->account);
    csv_put_text(csv, row->symbol);
    csv_put_text(csv, row->side == TW_BUY ? "long" : "short");
    csv_put_integer(csv, row->opening);
    csv_put_decimal(csv, row->pre_settle, PRICE_DECIMALS, 0);
    csv_end_row(csv);
    return 0;
}

static int write_positions(const broker_setup *self, const char *path)
{
    draft file;
    TRY(draft_open(&file));
    csv_writer csv = {.out = file.out};
    int result = 0;
    fputs("account,symbol,side,lots,price\n", file.out);
    for (size_t i = 0; i < self->books.position_count && result == 0; i++)
        result = put_position(&csv, &self->contracts, &self->books.positions[i]);
    return draft_finish(&file, result, path, false);
}

/* `given` is a folder, or either library in it. Brokers ship them with and without "lib". */
static int find_library(const char *given, const char *name, bool may_be_given, char out[PATH_MAX])
{
    char folder[PATH_MAX];
    struct stat file;
    if (!realpath(given, folder) || stat(folder, &file) != 0)
        return error_errno("--library: cannot open %s", given);
    if (!S_ISDIR(file.st_mode) && may_be_given && !strstr(strrchr(folder, '/'), "mduserapi"))
        return path_format(out, "%s", folder);
    if (!S_ISDIR(file.st_mode))
        *strrchr(folder, '/') = '\0';
    for (int has_prefix = 1; has_prefix >= 0; has_prefix--) {
        TRY(path_format(out, "%s/%s%s", folder, has_prefix ? "lib" : "", name));
        if (access(out, F_OK) == 0)
            return 0;
    }
    return error_set(-ENOENT, "--library: %s has no %s, with or without 'lib' before it", folder, name);
}

static int check_request(broker_setup *self)
{
    const broker_request *request = &self->request;
    if (ctp_fronts_check(request->front) < 0)
        return error_wrap(-EINVAL, "--ctp");
    if (request->market_front && ctp_fronts_check(request->market_front) < 0)
        return error_wrap(-EINVAL, "--market");
    if (!request->library)
        return error_set(-EINVAL, "--ctp needs --library, the folder of the broker's thosttraderapi_se.so");
    if (!request->logins)
        return error_set(-EINVAL, "--ctp needs --logins, a private CSV file with the header "
                                  "broker,user,password,app_id,auth_code and a row for each account");
    if (!realpath(request->logins, self->logins))
        return error_errno("--logins: cannot open %s", request->logins);
    TRY(find_library(request->library, "thosttraderapi_se.so", true, self->library));
    if (!request->market_front)
        return 0;
    TRY(find_library(request->library, "thostmduserapi_se.so", false, self->market_library));
    return ctp_library_load(&(ctp_library){0}, self->market_library, true, request->options);
}

/* A new cluster starts on the calendar's day, with what the broker had as its own day began. */
static int check_books(const broker_books *books)
{
    uint32_t today = calendar_trading_day(&(holiday_list){0}, clock_wall_ns());
    if (books->trading_day < today && books->position_count + books->trade_count > 0)
        return error_set(-EAGAIN,
                         "the broker is still on trading day %u, and it is %u by the calendar, so its funds and "
                         "positions are not settled yet. Try again when it has opened for the next session",
                         books->trading_day, today);
    if (books->trading_day != today)
        log_line("warning: the broker's trading day is %u, and the calendar's is %u. If a holiday lies between them, "
                 "give the cluster a 'holidays' file before it first starts",
                 books->trading_day, today);
    for (size_t i = 0; i < books->account_count; i++)
        if (broker_opening_cash(&books->accounts[i], 0) < 0)
            return error_set(-ERANGE, "%s began the day in deficit, and a new account cannot", books->accounts[i].id);
    return 0;
}

static int name_file(broker_setup *self, const char *dir, const char *name, const char **out)
{
    *out = self->written[self->written_count];
    return path_format(self->written[self->written_count], "%s/%s", dir, name);
}

/* The broker takes its time, so whatever would stop the files from being written is found first. */
static int check_folder(const char *dir)
{
    static const char *const names[] = {"cluster.ini",  "instruments.csv", "positions.csv", BROKER_RATES_FILE,
                                        "accounts.csv", "cluster.key",     "admin.key",     "cores"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        char path[PATH_MAX];
        struct stat file;
        TRY(path_format(path, "%s/%s", dir, names[i]));
        if (lstat(path, &file) == 0)
            return error_set(-EEXIST, "%s is there already, and is kept: choose another folder", path);
    }
    return 0;
}

int broker_setup_open(broker_setup *self, const broker_request *request, const char *dir)
{
    *self = (broker_setup){.request = *request};
    TRY(check_request(self));
    TRY(check_folder(dir));
    venue_section venue = {.address = request->front,
                           .library = self->library,
                           .logins = self->logins,
                           .plugin_options = request->options};
    TRY(broker_fetch_venue(&venue, BROKER_FUNDS | BROKER_POSITIONS | BROKER_TRADES, &self->books));
    TRY(check_books(&self->books));
    TRY(broker_fetch_contracts(&venue, request->contracts, ~0u, &self->books, &self->contracts));

    const char *path;
    TRY(folder_create(dir));
    TRY(name_file(self, dir, "instruments.csv", &path));
    TRY(write_instruments(&self->contracts, &self->books, NULL, path));
    self->written_count++;
    if ((self->has_positions = self->books.position_count > 0)) {
        TRY(name_file(self, dir, "positions.csv", &path));
        TRY(write_positions(self, path));
        self->written_count++;
    }
    if ((self->has_rates = self->books.account_count > 1)) {
        TRY(name_file(self, dir, BROKER_RATES_FILE, &path));
        TRY(write_rates(&self->contracts, &self->books, path, false));
        self->written_count++;
    }
    return 0;
}

void broker_setup_close(broker_setup *self, bool keeps_files)
{
    for (size_t i = 0; i < self->written_count && !keeps_files; i++)
        unlink(self->written[i]);
    broker_contracts_free(&self->contracts);
    broker_books_free(&self->books);
}

static unsigned exchanges_through_broker(const cluster *layout, const venue_section *venue)
{
    unsigned exchanges = 0;
    for (unsigned exchange = 0; exchange < EXCHANGE_COUNT; exchange++) {
        const venue_section *serving = cluster_venue(layout, (uint32_t)venue->head.partition, (uint8_t)exchange);
        exchanges |= (unsigned)(serving && ctp_is_plugin(serving->plugin)) << exchange;
    }
    return exchanges;
}

/* Lists the file's symbols, which are what is wanted if nothing else says. */
static int list_filed(const cluster *layout, unsigned exchanges, draft *out)
{
    instrument_list filed;
    TRY(instruments_load(layout->settings->instruments, NULL, &filed));
    int result = 0;
    for (const instrument *each = filed.items; each < filed.items + filed.count && result == 0; each++) {
        fprintf(out->out, "%s ", each->symbol);
        if (!(exchanges >> each->exchange & 1))
            result = error_set(-EINVAL, "%s has %s, which is not traded through the broker, so it cannot be replaced",
                               layout->settings->instruments, each->symbol);
    }
    instruments_free(&filed);
    return result == 0 && fflush(out->out) != 0 ? error_errno("cannot list the contracts") : result;
}

static int write_drafts(broker_drafts *self, const cluster_section *settings, const broker_contracts *contracts,
                        const broker_books *books)
{
    TRY(path_format(self->instruments, "%s.%d", settings->instruments, (int)getpid()));
    TRY(write_instruments(contracts, books, settings->instruments, self->instruments));
    const char *name = settings->rates ? strrchr(settings->rates, '/') : NULL;
    if (name && strcmp(name + 1, BROKER_RATES_FILE) == 0) {
        TRY(path_format(self->rates, "%s.%d", settings->rates, (int)getpid()));
        return write_rates(contracts, books, self->rates, true);
    }
    draft unused;
    TRY(draft_open(&unused));
    size_t rows = broker_write_rates(contracts, books, unused.out);
    draft_finish(&unused, -1, "", false);
    if (rows > 0 && !settings->rates)
        return error_set(-EINVAL, "the logins pay different rates: set 'rates = %s' in [cluster]", BROKER_RATES_FILE);
    if (rows > 0)
        log_line("warning: the logins pay different rates, and %s is left as it is", settings->rates);
    return 0;
}

int broker_drafts_fetch(broker_drafts *self, const cluster *layout)
{
    const venue_section *venue = broker_venue(layout);
    *self = (broker_drafts){0};
    if (!venue)
        return error_set(-EINVAL, "--ctp: %s has no [venue] with 'plugin = ctp'", layout->path);
    if (!layout->settings->instruments || layout->settings->instrument_columns)
        return error_set(-EINVAL, "--ctp: %s needs 'instruments', and no 'instrument_columns'", layout->path);
    unsigned exchanges = exchanges_through_broker(layout, venue);
    broker_books books = {0};
    broker_contracts contracts = {0};
    draft filed;
    TRY(draft_open(&filed));
    int result = list_filed(layout, exchanges, &filed);
    if (result == 0)
        result = broker_fetch_venue(venue, BROKER_POSITIONS | BROKER_TRADES, &books);
    const char *wanted = venue->contracts ? venue->contracts : filed.text;
    if (result == 0)
        result = broker_fetch_contracts(venue, wanted, exchanges, &books, &contracts);
    if (result == 0)
        result = write_drafts(self, layout->settings, &contracts, &books);
    if (result == 0)
        log_line("these are the broker's terms for trading day %u", books.trading_day);
    broker_contracts_free(&contracts);
    broker_books_free(&books);
    draft_finish(&filed, -1, "", false);
    return result;
}

/* The file is never absent, since the feed may read it at any moment. */
static int accept_draft(char from[PATH_MAX], const char *to)
{
    char before[PATH_MAX];
    if (!from[0])
        return 0;
    TRY(path_format(before, "%s.before", to));
    unlink(before);
    if ((link(to, before) != 0 && errno != ENOENT) || rename(from, to) != 0)
        return error_errno("the log has changed, but %s could not be replaced", to);
    from[0] = '\0';
    return 0;
}

int broker_drafts_accept(broker_drafts *self, const cluster *layout)
{
    TRY(accept_draft(self->instruments, layout->settings->instruments));
    return accept_draft(self->rates, layout->settings->rates);
}

void broker_drafts_drop(broker_drafts *self)
{
    if (self->instruments[0])
        unlink(self->instruments);
    if (self->rates[0])
        unlink(self->rates);
}
