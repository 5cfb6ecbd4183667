/* Reads statements in CTP's layout, of which a file may hold several. Their tables' columns go by name. */
#include <inttypes.h>

#include "base/number.h"
#include "base/text/lines.h"
#include "trade/market/stamp.h"
#include "trade/schema/rules.h"
#include "trade/tools/reconcile/theirs.h"

enum { HEADING_LINES_MAX = 50 };

typedef struct {
    pairing *books;
    const char *path;
    int64_t line;
    int account;            /* or -1 before the first statement */
    bool is_trade_by_trade; /* its balance brought forward and its closed profit are then not from settlement prices */
    bool has_day, has_positions;
    books_part part;  /* of the table whose title came last, or PARTS if that is not read */
    bool is_in_table; /* until its total */
    table *rows;
} reading;

static const char *after(const char *line, const char *label)
{
    const char *found = strstr(line, label);
    return found ? found + strlen(label) + strspn(found + strlen(label), " \t") : NULL;
}

static int complain(const reading *self, int result)
{
    return result < 0 ? error_wrap(result, "%s:%" PRId64, self->path, self->line) : result;
}

static int end_statement(const reading *self)
{
    if (self->account < 0)
        return 0;
    const paired_account *account = &self->books->accounts[self->account];
    const char *lack = !self->has_day                                                    ? "its date"
                       : account->fen[THEIRS][FIGURE_BALANCE] == NOT_GIVEN               ? "the client's equity"
                       : self->is_in_table                                               ? "the end of a table"
                       : account->fen[THEIRS][FIGURE_MARGIN] > 0 && !self->has_positions ? "its table of positions"
                                                                                         : NULL;
    return lack ? error_set(-EINVAL, "the statement of %s lacks %s: is it cut short?", account->id, lack) : 0;
}

static int begin_statement(reading *self, const char *text)
{
    TRY(end_statement(self));
    char id[2 * ACCOUNT_ID_SIZE];
    snprintf(id, sizeof id, "%.*s", (int)strcspn(text, " \t"), text);
    TRY(self->account = pairing_account(self->books, THEIRS, id));
    self->has_day = self->has_positions = false;
    self->part = PART_FUNDS;
    for (books_part part = 0; part < PARTS; part++)
        TRY(pairing_claim(self->books, (uint32_t)self->account, part, self->path));
    return 0;
}

static int take_figures(reading *self, const char *line)
{
    static const char *const labels[FIGURES] = {
        "Balance b/f:", "Deposit/Withdrawal:", "Realized P/L:", "Commission:", "Client Equity:", "Margin Occupied:"};
    for (funds_figure figure = self->is_trade_by_trade ? FIGURE_BALANCE : 0; figure < FIGURES; figure++) {
        const char *text = after(line, labels[figure]);
        char digits[2 * DECIMAL_TEXT_MAX];
        size_t length = 0;
        for (const char *at = text; at && *at > ' ' && length < sizeof digits; at++)
            if (*at != ',')
                digits[length++] = *at;
        int64_t *fen = &self->books->accounts[self->account].fen[THEIRS][figure];
        if (text &&
            (decimal_parse(digits, length, MONEY_DECIMALS, fen) < 0 || *fen > FIGURE_FEN_MAX || *fen < -FIGURE_FEN_MAX))
            return error_set(-EINVAL, "no amount follows '%s'", labels[figure]);
    }
    return 0;
}

static int take_text(reading *self, const char *line)
{
    const char *client = after(line, "Client ID:");
    if (strstr(line, "Settlement Statement"))
        self->is_trade_by_trade = strstr(line, "逐笔");
    if (client)
        return begin_statement(self, client);
    if (self->account < 0 || line[0] == '-' || !line[0])
        return 0;
    if (strncmp(line, "日期", strlen("日期")) == 0) {
        uint32_t day = stamp_find_date(line, NULL);
        self->has_day = day;
        return pairing_set_day(self->books, day);
    }
    books_part titled = strstr(line, "成交记录") ? PART_TRADES : strstr(line, "持仓汇总") ? PART_POSITIONS : PARTS;
    if (self->is_in_table)
        return end_statement(self);
    if (self->part == PART_FUNDS && titled == PARTS)
        return take_figures(self, line);
    self->part = titled;
    return 0;
}

/* A table has a Chinese header, an English one, its rows and a total. Its errors name their line. */
static int take_table_line(reading *self, const char *line)
{
    if (self->part != PART_TRADES && self->part != PART_POSITIONS) {
        self->part = PARTS;
        return 0;
    }
    if (!self->is_in_table) {
        table_close(self->rows);
        self->rows = NULL;
        self->is_in_table = true;
        self->has_positions |= self->part == PART_POSITIONS;
        return theirs_open_rows(self->path, line, &self->rows);
    }
    if (strncmp(after(line, "|"), "共", strlen("共")) == 0) {
        self->is_in_table = false;
        self->part = PARTS;
        return 0;
    }
    if (strstr(line, "Instrument"))
        return 0;
    table_push_line(self->rows, line, self->line);
    int result = table_next(self->rows);
    return result > 0 ? theirs_take_row(self->books, self->rows, self->part, (uint32_t)self->account) : result;
}

/* Gives 0 if the file is no statement. */
static int read_lines(reading *self, line_reader *lines)
{
    text_line line;
    int result;
    while ((result = lines_next(lines, &line)) > 0 && (self->account >= 0 || line.number <= HEADING_LINES_MAX)) {
        self->line = line.number;
        text_narrow(line.text);
        const char *text = text_trim(line.text);
        TRY(text[0] == '|' ? take_table_line(self, text) : complain(self, take_text(self, text)));
    }
    TRY(result);
    TRY(complain(self, end_statement(self)));
    return self->account >= 0;
}

int theirs_read_file(pairing *self, const char *path)
{
    reading file = {.books = self, .path = path, .account = -1, .part = PARTS};
    line_reader *lines;
    TRY(lines_open(path, &lines));
    int result = read_lines(&file, lines);
    lines_close(lines);
    table_close(file.rows);
    return result == 0 ? theirs_read_table(self, path) : MIN(result, 0);
}
