#include <stdlib.h>

#include "base/file.h"
#include "base/text/json.h"
#include "cli/history_options.h"
#include "trade/history/ctp_statement.h"
#include "trade/tools/journal/journals.h"

static int print_current(const char *dir, statement_format format, journal_list *journals, sheet_list *sheets)
{
    TRY(journals_find(journals, dir));
    TRY(journals_keep_longest(journals));
    for (size_t i = 0; i < journals->count; i++)
        TRY(journal_gather_sheets(&journals->places[i], sheets));
    sheets_sort(sheets);
    return statement_print_sheets(stdout, format, sheets);
}

/* Gives 1 if the day is settled. One that is still open is taken from the journal, and the view moves on with that. */
static int gather_day(sheet_list *sheets, history_view *view, uint32_t day)
{
    size_t before = sheets->count;
    if (day == view->place.day) {
        journal_place place;
        memcpy(place.folder, view->folder, sizeof place.folder);
        TRY(journal_gather_sheets(&place, sheets));
        view->place.mark.sequence = MAX(place.summary.last, place.summary.snapshot);
        view->place.mark.position = view->extent.end;
        return sheets->count == before || sheets->sheets[before].trading_day == day
                   ? 0
                   : error_set(-EAGAIN, "trading day %u has just been settled: try again", day);
    }
    TRY(sheets_load(sheets, &view->db, day, NULL));
    if (sheets->count > before)
        return 1;
    int64_t days[2] = {0};
    TRY(sql_numbers(&view->db, "SELECT min(day), max(day) FROM days", NULL, days, COUNT_OF(days)));
    return error_set(-ENOENT, "%s has no statement for %u: its history's trading days are from %lld to %lld%s",
                     view->folder, day, (long long)days[0], (long long)days[1],
                     history_view_unread_bytes(view) ? ", and it lags the journal" : "");
}

static int print_day(const cli_args *args, statement_format format, uint32_t day, history_list *histories,
                     sheet_list *sheets)
{
    TRY(history_options_open(args, histories));
    bool is_settled = true;
    for (size_t i = 0; i < histories->count; i++) {
        int settled = gather_day(sheets, &histories->views[i], day);
        TRY(settled);
        is_settled &= settled;
    }
    sheets_sort(sheets);
    /* A statement comes from the counter's own state, so only a lag can spoil it: an amendment may be unread. */
    bool is_whole = histories_check(histories, UINT32_MAX);
    if (format == STATEMENT_JSON) {
        json_t *document = statement_sheets_json(sheets);
        json_object_update_new(document, json_pack("{sb sb so}", "settled", is_settled, "whole", is_whole, "as_of",
                                                   histories_places_json(histories)));
        TRY(json_print(stdout, document));
    } else {
        FILE *notes = format == STATEMENT_CSV ? stderr : stdout;
        TRY(statement_print_sheets(stdout, format, sheets));
        fprintf(notes, "trading day %u is %s\n", day, is_settled ? "settled" : "not settled yet");
        histories_print_places(histories, notes);
    }
    return is_whole ? STATUS_OK : STATUS_CHECK_FAILED;
}

static int write_client(const char *folder, sql *db, const sheet *settled)
{
    char path[PATH_MAX], *text = NULL;
    size_t size = 0;
    TRY(path_format(path, "%s/%s_%u.txt", folder, settled->account.id, settled->trading_day));
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return error_errno("cannot write %s", path);
    int result = ctp_statement_print(out, db, settled);
    fclose(out);
    result = result < 0 ? result : file_replace(path, text, size, 0600);
    free(text);
    return result;
}

static int print_for_clients(const cli_args *args, uint32_t day, history_list *histories, sheet_list *sheets)
{
    const char *account = cli_text(args, "account", NULL), *folder = cli_text(args, "out", NULL);
    TRY(history_options_open(args, histories));
    TRY(day ? 0 : sheets_last_day(&histories->views[0].db, &day));
    if (day == 0)
        return error_set(-ENOENT, "no day has been settled yet");
    for (history_view *view = histories->views; view < histories->views + histories->count; view++) {
        size_t first = sheets->count;
        TRY(sheets_load(sheets, &view->db, day, account));
        TRY(folder && first < sheets->count ? folder_create_private(folder) : 0);
        for (const sheet *each = sheets->sheets + first; each < sheets->sheets + sheets->count; each++)
            TRY(folder ? write_client(folder, &view->db, each) : ctp_statement_print(stdout, &view->db, each));
    }
    if (sheets->count == 0)
        return error_set(-ENOENT, "there is no settled statement for %u%s%s", day, account ? " of " : "",
                         account ? account : "");
    if (folder)
        printf("wrote %zu statements for %u into %s\n", sheets->count, day, folder);
    return histories_check(histories, day) ? STATUS_OK : STATUS_CHECK_FAILED;
}

static int run(const cli_args *args)
{
    bool is_for_clients = cli_has(args, "ctp");
    if (is_for_clients ? cli_has(args, "json") || cli_has(args, "csv")
                       : cli_has(args, "account") || cli_has(args, "out"))
        return error_set(-EINVAL, "--account and --out need --ctp, which goes with neither --json nor --csv");
    statement_format format;
    uint32_t day;
    TRY(history_option_format(args, &format));
    TRY(history_option_day(args, &day));
    journal_list journals = {0};
    history_list histories = {0};
    sheet_list sheets = {0};
    int result = is_for_clients ? print_for_clients(args, day, &histories, &sheets)
                 : day          ? print_day(args, format, day, &histories, &sheets)
                                : print_current(args->operands[0], format, &journals, &sheets);
    sheets_free(&sheets);
    histories_close(&histories);
    journals_free(&journals);
    return result;
}

const cli_command statement_command = {
    .name = "statement",
    .operands = "DIR",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Print the accounts' funds and positions from a journal",
    .details = "DIR is a cluster's folder, or one core's. The cores may be running.",
    .example = "tickwire statement day1 --csv",
    .options =
        (const cli_option[]){
            {.name = "day", .value = "YYYYMMDD", .help = "as that trading day was settled, from the history"},
            {.name = "ctp", .help = "each client's, in CTP's layout; with no --day, for the last settled day"},
            {.name = "account", .value = "ID", .help = "with --ctp, only this client's"},
            {.name = "out", .value = "DIR", .help = "with --ctp, write a file for each client there"},
            HISTORY_FORMAT_OPTIONS,
            {0}},
    .run = run,
};
