/* Reads the table of message fees: a row for each tier. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "trade/cluster/charges.h"
#include "trade/cluster/covers.h"
#include "trade/state/counter/money.h"

enum { ABOVE = COVERS_COLUMNS, FEE, HIGH_FEE, RATIO };
enum { RATIO_DECIMALS = 2, RATIO_USUAL = 200, RATIO_MAX = 100000000, ROWS_MAX = MESSAGE_FEES_FILE_MAX };

static const table_column columns[] = {
    COVERS_COLUMN_ROWS,
    [ABOVE] = {"above", "messages|信息量|信息量下限", true},
    [FEE] = {"fee", "申报费|申报费率", true},
    [HIGH_FEE] = {"high_fee", "高申报费|高申报费率", false},
    [RATIO] = {"ratio", "OTR|报单成交比", false},
};

static const table_unread_rules unread_rules = {.harmless = "name|note|comment|名称|品种名称|备注",
                                                .weighty = "fee|ratio|费|比"};

typedef struct {
    char covers[TW_SYMBOL_SIZE];
    message_tier tier;
    int64_t ratio, line; /* the ratio is UNSET if the row has none */
} tier_row;

typedef struct {
    const char *path;
    table *rows;
    covers_index covers;
    tier_row *read;
    size_t count, capacity;
} reading;

static int read_fee(table *rows, size_t column, int64_t *out)
{
    int found = table_decimal(rows, column, PRICE_DECIMALS, out);
    if (found > 0 && (*out < 0 || *out > FEE_BY_LOT_MAX))
        return table_error(rows, column, "'%.40s' is not a fee from 0 to 1000000 yuan", table_text(rows, column));
    return found == 0 && table_has(rows, column)
               ? table_error(rows, column, "the fee is not known: write 0 if there is none")
               : found;
}

static int add_row(reading *self)
{
    table *rows = self->rows;
    tier_row row = {.tier.above = UNSET, .ratio = UNSET, .line = table_line(rows)};
    const instrument *listed;
    TRY(covers_read(&self->covers, rows, row.covers, &listed));
    TRY(table_integer(rows, ABOVE, 0, SUM_MAX, &row.tier.above));
    if (row.tier.above == UNSET)
        return table_error(rows, ABOVE, "a tier needs the number of messages above which it holds");
    TRY(read_fee(rows, FEE, &row.tier.fee));
    row.tier.high_fee = row.tier.fee;
    TRY(read_fee(rows, HIGH_FEE, &row.tier.high_fee));
    int has_ratio = table_decimal(rows, RATIO, RATIO_DECIMALS, &row.ratio);
    TRY(has_ratio);
    if (has_ratio && (row.ratio < 0 || row.ratio > RATIO_MAX))
        return table_error(rows, RATIO, "'%.40s' is not a ratio from 0 to 1000000", table_text(rows, RATIO));
    if (self->count == ROWS_MAX)
        return table_error(rows, ABOVE, "there are more than %d rows", ROWS_MAX);
    TRY(array_reserve(&self->read, &self->capacity, self->count + 1, sizeof *self->read));
    self->read[self->count++] = row;
    return 0;
}

static int by_name_and_tier(const void *a, const void *b)
{
    const tier_row *left = a, *right = b;
    int order = memcmp(left->covers, right->covers, sizeof left->covers);
    if (order || left->tier.above != right->tier.above)
        return order ? order : left->tier.above < right->tier.above ? -1 : 1;
    return left->line < right->line ? -1 : 1;
}

/* `ratio` is the one that earlier rows of the name gave, or UNSET. */
static int add_tier(const reading *self, const tier_row *row, record_message_fees *fees, int64_t *ratio)
{
    const message_tier *last = fees->tier_count ? &fees->tiers[fees->tier_count - 1] : NULL;
    bool is_repeat = last && last->above == row->tier.above;
    const char *fault = is_repeat && memcmp(last, &row->tier, sizeof *last) != 0         ? "has two fees for this tier"
                        : row->ratio != UNSET && *ratio != UNSET && row->ratio != *ratio ? "has two ratios"
                        : !is_repeat && fees->tier_count == MESSAGE_TIERS_MAX            ? "has more than six tiers"
                                                                                         : NULL;
    _Static_assert(MESSAGE_TIERS_MAX == 6, "as the sentence says");
    if (fault)
        return error_set(-EINVAL, "%s:%" PRId64 ": %s %s", self->path, row->line, covers_text(row->covers), fault);
    if (!is_repeat)
        fees->tiers[fees->tier_count++] = row->tier;
    *ratio = row->ratio == UNSET ? *ratio : row->ratio;
    fees->ratio = *ratio == UNSET ? RATIO_USUAL : (uint32_t)*ratio;
    return 0;
}

static int gather(reading *self, charge_list *list)
{
    if (self->count == 0)
        return 0;
    if (!(list->message_fees = calloc(self->count, sizeof *list->message_fees)))
        return error_set(-ENOMEM, "not enough memory");
    qsort(self->read, self->count, sizeof *self->read, by_name_and_tier);
    int64_t ratio = UNSET;
    for (const tier_row *row = self->read; row < self->read + self->count; row++) {
        if (row == self->read || memcmp(row[-1].covers, row->covers, sizeof row->covers) != 0) {
            memcpy(list->message_fees[list->message_fee_count++].covers, row->covers, sizeof row->covers);
            ratio = UNSET;
        }
        TRY(add_tier(self, row, &list->message_fees[list->message_fee_count - 1], &ratio));
    }
    return 0;
}

static int read_rows(reading *self, const instrument_list *instruments, charge_list *list)
{
    TRY(table_check_unread(self->rows, &unread_rules, list->fees_unread));
    TRY(covers_open(&self->covers, self->rows, instruments));
    int result;
    while ((result = table_next(self->rows)) > 0)
        TRY(add_row(self));
    return result < 0 ? result : gather(self, list);
}

int message_fees_load(const char *path, const instrument_list *instruments, charge_list *out)
{
    reading self = {.path = path};
    TRY(table_open(path, columns, COUNT_OF(columns), table_no_mapping, &self.rows));
    int result = read_rows(&self, instruments, out);
    covers_close(&self.covers);
    free(self.read);
    table_close(self.rows);
    return result;
}
