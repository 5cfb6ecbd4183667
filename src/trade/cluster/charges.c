/* Reads each client's margins and fees. */
#include "trade/cluster/charges.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/log.h"
#include "base/number.h"
#include "trade/cluster/covers.h"

enum {
    ACCOUNT = COVERS_COLUMNS,
    IS_RELATIVE,
    MARGINS,
    FEES = MARGINS + 2,
    MARGINS_BY_LOT = FEES + 2 * FEE_KINDS,
};

static const table_column columns[] = {
    COVERS_COLUMN_ROWS,
    [ACCOUNT] = {"account", "id|AccountID|InvestorID|账号|账户|资金账号|投资者代码", true},
    [IS_RELATIVE] = {"is_relative", "relative|是否相对交易所收取", false},
    MARGIN_COLUMNS(MARGINS, false),
    FEE_COLUMNS(FEES),
    MARGIN_BY_LOT_COLUMNS(MARGINS_BY_LOT),
};

static const table_unread_rules unread_rules = {
    .harmless =
        "BrokerID|InvestorRange|InvestUnitID|HedgeFlag|BizType|name|note|comment|名称|客户名称|合约名称|品种名称|备注",
    .weighty = "fee|commission|margin|ratioby|费|佣|保证金",
};

typedef struct {
    record_rates record;
    int64_t line;
} rate_row;

typedef struct {
    const char *path;
    table *rows;
    const account_list *accounts;
    covers_index covers;
    rate_row *read;
    size_t count, capacity;
    charge_list *list;
} reading;

int rates_compare(const void *a, const void *b)
{
    const record_rates *left = a, *right = b;
    int order = memcmp(left->account, right->account, sizeof left->account);
    return order ? order : memcmp(left->covers, right->covers, sizeof left->covers);
}

static int by_name_and_line(const void *a, const void *b)
{
    int order = rates_compare(a, b);
    return order ? order : ((const rate_row *)a)->line < ((const rate_row *)b)->line ? -1 : 1;
}

static int read_account(const reading *self, record_rates *out)
{
    const char *text = table_text(self->rows, ACCOUNT);
    const account_row *account = accounts_find(self->accounts, text);
    if (account)
        memcpy(out->account, account->record.id, sizeof out->account);
    else if (!text[0])
        return table_error(self->rows, ACCOUNT, "a row needs an account, or * for every account");
    else if (strcmp(text, "*") != 0)
        return table_error(self->rows, ACCOUNT, "'%.40s' is not in the accounts file", text);
    return 0;
}

static void follow_part(record_rates *out, unsigned part)
{
    out->given |= (uint8_t)((out->given >> (part - 1) & 1) << part);
}

/* As in the instruments file, a part that has no column follows the one before it. An empty cell gives nothing. */
static int read_parts(table *rows, record_rates *out)
{
    /* A failed formula or export must not quietly give a client the contract's lower rate. */
    for (size_t column = MARGINS; column < MARGINS_BY_LOT; column++)
        if (table_is_absent(rows, column) && table_text(rows, column)[0])
            return table_error(rows, column, "'%.40s' is no rate: to give none, leave the cell empty",
                               table_text(rows, column));
    for (unsigned side = 0; side < 2; side++) {
        int found = margin_read(rows, MARGINS + side, MARGINS_BY_LOT + side, &out->rates.margins[side]);
        TRY(found);
        out->given |= (uint8_t)(found << side);
    }
    if (!table_has(rows, MARGINS + 1)) {
        out->rates.margins[1] = out->rates.margins[0];
        follow_part(out, 1);
    }
    for (unsigned kind = 0; kind < FEE_KINDS; kind++) {
        size_t by_value = FEES + 2 * (size_t)kind;
        if (kind > 0 && !table_has(rows, by_value) && !table_has(rows, by_value + 1)) {
            out->rates.fees[kind] = out->rates.fees[kind - 1];
            follow_part(out, CHARGE_FIRST_FEE + kind);
        } else if (!table_is_absent(rows, by_value) || !table_is_absent(rows, by_value + 1)) {
            TRY(fee_read(rows, by_value, &out->rates.fees[kind]));
            out->given |= (uint8_t)(1u << (CHARGE_FIRST_FEE + kind));
        }
    }
    return 0;
}

/* A spreadsheet drops the sign of +3%, so the sign cannot be what says that a rate is added. */
static int read_relative(table *rows, record_rates *out)
{
    bool is_relative = false;
    int found = table_flag(rows, IS_RELATIVE, &is_relative);
    TRY(found);
    out->is_relative = is_relative;
    for (size_t column = MARGINS; column < MARGINS_BY_LOT && !found; column++)
        if (table_text(rows, column)[0] == '+')
            return table_error(rows, column,
                               "'%.40s' may be the rate, or be added to the contract's: say which in a column "
                               "is_relative, with no or yes",
                               table_text(rows, column));
    return 0;
}

static void note_low_margin(const reading *self, const record_rates *row, const instrument *listed)
{
    for (unsigned side = 0; side < 2 && listed && !row->is_relative && !self->list->low_margin[0]; side++) {
        int64_t least = side ? listed->short_margin : listed->long_margin;
        char given[DECIMAL_TEXT_MAX], own[DECIMAL_TEXT_MAX];
        if (row->given >> side & 1 && row->rates.margins[side] < least)
            snprintf(self->list->low_margin, sizeof self->list->low_margin,
                     "%s:%" PRId64 ": the margin %s is below the %s of %s itself. A client is never charged less than "
                     "a contract's own margin, here or in any later row",
                     self->path, table_line(self->rows),
                     decimal_format(given, row->rates.margins[side], RATE_DECIMALS, 0),
                     decimal_format(own, least, RATE_DECIMALS, 0), listed->symbol);
    }
}

static int add_row(reading *self)
{
    table *rows = self->rows;
    rate_row row = {.line = table_line(rows)};
    const instrument *listed;
    TRY(read_account(self, &row.record));
    TRY(covers_read(&self->covers, rows, row.record.covers, &listed));
    TRY(read_relative(rows, &row.record));
    TRY(read_parts(rows, &row.record));
    note_low_margin(self, &row.record, listed);
    if (!row.record.given)
        return 0;
    if (self->count == RATES_FILE_MAX)
        return table_error(rows, ACCOUNT, "there are more than %d rows: give rates by product, or to the account *",
                           RATES_FILE_MAX);
    TRY(array_reserve(&self->read, &self->capacity, self->count + 1, sizeof *self->read));
    self->read[self->count++] = row;
    return 0;
}

static bool merge_part(void *into, const void *from, size_t size, bool has_own)
{
    if (has_own)
        return memcmp(into, from, size) == 0;
    memcpy(into, from, size);
    return true;
}

/* Margins and fees may be on rows of their own. Returns false if the two disagree. */
static bool merge(record_rates *into, const record_rates *from)
{
    bool agree = into->is_relative == from->is_relative;
    for (unsigned part = 0; part < CHARGE_PARTS; part++) {
        bool has_own = into->given >> part & 1;
        if (!(from->given >> part & 1))
            continue;
        if (part < CHARGE_FIRST_FEE)
            agree &= merge_part(&into->rates.margins[part], &from->rates.margins[part], sizeof(int64_t), has_own);
        else
            agree &= merge_part(&into->rates.fees[part - CHARGE_FIRST_FEE], &from->rates.fees[part - CHARGE_FIRST_FEE],
                                sizeof(fee_rate), has_own);
    }
    into->given |= from->given;
    return agree;
}

static int gather(reading *self)
{
    charge_list *list = self->list;
    if (self->count == 0)
        return 0;
    if (!(list->rates = calloc(self->count, sizeof *list->rates)))
        return error_set(-ENOMEM, "not enough memory");
    qsort(self->read, self->count, sizeof *self->read, by_name_and_line);
    for (const rate_row *row = self->read; row < self->read + self->count; row++)
        if (row == self->read || rates_compare(row - 1, row) != 0)
            list->rates[list->rate_count++] = row->record;
        else if (!merge(&list->rates[list->rate_count - 1], &row->record))
            return error_set(-EINVAL, "%s:%" PRId64 ": account %s has other rates for %s on line %" PRId64, self->path,
                             row->line, covers_text(row->record.account), covers_text(row->record.covers),
                             row[-1].line);
    return 0;
}

static int read_rows(reading *self, const instrument_list *instruments)
{
    TRY(table_check_unread(self->rows, &unread_rules, self->list->rates_unread));
    TRY(covers_open(&self->covers, self->rows, instruments));
    size_t column = MARGINS;
    while (column < MARGINS_BY_LOT && !table_has(self->rows, column))
        column++;
    if (column == MARGINS_BY_LOT)
        return table_missing(self->rows, MARGINS);
    int result;
    while ((result = table_next(self->rows)) > 0)
        TRY(add_row(self));
    return result < 0 ? result : gather(self);
}

static int rates_load(const char *path, const account_list *accounts, const instrument_list *instruments,
                      charge_list *out)
{
    reading self = {.path = path, .accounts = accounts, .list = out};
    TRY(table_open(path, columns, COUNT_OF(columns), table_no_mapping, &self.rows));
    int result = read_rows(&self, instruments);
    covers_close(&self.covers);
    free(self.read);
    table_close(self.rows);
    return result;
}

int charges_load(const cluster *layout, const account_list *accounts, const instrument_list *instruments,
                 charge_list *out)
{
    const cluster_section *settings = layout->settings;
    *out = (charge_list){0};
    TRY(settings->rates ? rates_load(settings->rates, accounts, instruments, out) : 0);
    return settings->message_fees ? message_fees_load(settings->message_fees, instruments, out) : 0;
}

void charges_free(charge_list *list)
{
    free(list->rates);
    free(list->message_fees);
    *list = (charge_list){0};
}

void charges_warn(const charge_list *list)
{
    const char *notes[] = {list->rates_unread, list->low_margin, list->fees_unread};
    for (size_t i = 0; i < COUNT_OF(notes); i++)
        if (notes[i][0])
            log_line("warning: %s", notes[i]);
}
