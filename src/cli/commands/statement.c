#include "base/text/json.h"
#include "cli/history_options.h"
#include "trade/tools/journal/journals.h"

static int gather_current(sheet_list *sheets, journal_place *place)
{
    partition_state *state;
    TRY(partition_create(NULL, &state));
    int result = journal_replay(place, BUS_READ_STATE, state, NULL, NULL);
    if (result == 0)
        result = sheets_gather(sheets, partition_core(state));
    partition_destroy(state);
    return result;
}

static int print_current(const char *dir, statement_format format, journal_list *journals, sheet_list *sheets)
{
    TRY(journals_find(journals, dir));
    TRY(journals_keep_longest(journals));
    for (size_t i = 0; i < journals->count; i++)
        TRY(gather_current(sheets, &journals->places[i]));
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
        TRY(gather_current(sheets, &place));
        view->place.mark.sequence = MAX(place.summary.last, place.summary.snapshot);
        view->place.mark.position = view->extent.end;
        return sheets->count == before || sheets->sheets[before].trading_day == day
                   ? 0
                   : error_set(-EAGAIN, "trading day %u has just been settled: try again", day);
    }
    TRY(sheets_load(sheets, &view->db, day));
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

static int run(const cli_args *args)
{
    statement_format format;
    uint32_t day;
    TRY(history_option_format(args, &format));
    TRY(history_option_day(args, &day));
    journal_list journals = {0};
    history_list histories = {0};
    sheet_list sheets = {0};
    int result = day ? print_day(args, format, day, &histories, &sheets)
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
            HISTORY_FORMAT_OPTIONS,
            {0}},
    .run = run,
};
