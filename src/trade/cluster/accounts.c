#include "trade/cluster/accounts.h"

#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/log.h"
#include "base/nearest.h"
#include "base/random.h"
#include "base/text/table.h"
#include "trade/market/calendar.h"
#include "trade/state/counter/money.h"

enum { ID, CASH, SECRET, OWNER, PARTITION, CANCEL_ON_DISCONNECT, FIRST_LIMIT };

static const char *const limit_aliases[LIMIT_COUNT] = {
    [LIMIT_ORDER_LOTS] = "单笔最大手数|单笔最大下单量|最大下单量|最大下单手数|单笔上限",
    [LIMIT_POSITION] = "position_limit|最大持仓|最大持仓量|最大持仓手数|持仓限额|持仓上限|限仓",
    [LIMIT_OPEN_LOTS] = "open_limit|最大开仓量|最大开仓手数|日内最大开仓量|开仓限额|开仓上限",
    [LIMIT_ORDERS] = "最大报单次数|最大报单笔数|最大委托次数|报单次数上限",
    [LIMIT_CANCELS] = "最大撤单次数|最大撤单笔数|撤单次数上限",
    [LIMIT_INSTRUMENT_CANCELS] = "单合约最大撤单次数|单合约撤单次数上限",
    [LIMIT_ORDERS_PER_SECOND] = "每秒最大报单次数|每秒最大报单笔数|每秒报单上限",
    [LIMIT_CANCELS_PER_SECOND] = "每秒最大撤单次数|每秒最大撤单笔数|每秒撤单上限",
    [LIMIT_REPEATS] = "最大重复报单次数|重复报单上限",
    [LIMIT_WORKING_ORDERS] = "最大挂单数|最大活动委托数|挂单上限",
};

/* A limit that was ignored for its name would leave the account with none. */
static const table_unread_rules unread_rules = {
    .harmless = "name|InvestorName|BrokerID|email|phone|姓名|名称|客户名称|投资者名称|电话|邮箱",
    .weighty = "max|limit|marginrat|feerat|commissionrat|最大|最多|限|率",
};

static int read_id(table *rows, size_t column, char field[ACCOUNT_ID_SIZE])
{
    if (record_set_id(field, table_text(rows, column)) == 0)
        return 0;
    table_blame(rows, column);
    return -EINVAL;
}

static int read_limits(table *rows, account_row *row)
{
    for (size_t limit = 0; limit < LIMIT_COUNT; limit++) {
        size_t column = FIRST_LIMIT + limit;
        row->terms.limits[limit] = LIMIT_INHERIT;
        const char *text = table_text(rows, column); /* Only the table knows whether 2.000 is two. */
        if (strchr(text, '.') || limit_value_parse(text, &row->terms.limits[limit]) < 0)
            TRY(table_integer(rows, column, 0, INT64_MAX, &row->terms.limits[limit]));
    }
    return 0;
}

static int read_account(table *rows, uint32_t partitions, account_row *row)
{
    *row = (account_row){.line = table_line(rows)};
    TRY(read_id(rows, ID, row->record.id));
    const char *owner = table_text(rows, OWNER);
    if (owner[0] && record_set_owner(row->record.owner, owner) < 0) {
        table_blame(rows, OWNER);
        return -EINVAL;
    }
    memcpy(row->terms.id, row->record.id, sizeof row->terms.id);
    memcpy(row->terms.owner, owner, strlen(owner));
    int has_cash = table_decimal(rows, CASH, MONEY_DECIMALS, &row->record.cash);
    TRY(has_cash);
    if (!has_cash || row->record.cash < 0 || row->record.cash > CASH_MAX)
        return table_error(rows, CASH, "an account needs its cash, from 0 to 9999999999999.99");

    size_t length = strlen(table_text(rows, SECRET));
    if (length < SECRET_MIN || length > SECRET_MAX)
        return table_error(rows, SECRET, "a secret has %d to %d bytes; try 'openssl rand -hex 16'", SECRET_MIN,
                           SECRET_MAX);
    memcpy(row->secret, table_text(rows, SECRET), length);

    int64_t partition = 0;
    bool cancels = false;
    TRY(table_integer(rows, PARTITION, 0, partitions - 1, &partition));
    TRY(table_flag(rows, CANCEL_ON_DISCONNECT, &cancels));
    row->partition = (uint32_t)partition;
    row->record.flags = row->terms.flags = cancels ? ACCOUNT_CANCEL_ON_DISCONNECT : 0;
    return read_limits(rows, row);
}

static int read_accounts(table *rows, uint32_t partitions, account_list *list)
{
    TRY(table_check_unread(rows, &unread_rules, list->unread));
    size_t capacity = 0;
    uint32_t *counts = calloc(partitions, sizeof *counts);
    int result = counts ? 0 : error_set(-ENOMEM, "no memory for the accounts");
    while (result == 0 && (result = table_next(rows)) > 0) {
        result = array_reserve(&list->rows, &capacity, list->count + 1, sizeof *list->rows);
        if (result == 0)
            result = read_account(rows, partitions, &list->rows[list->count++]);
        if (result == 0 && ++counts[list->rows[list->count - 1].partition] > PARTITION_ACCOUNT_ROWS_MAX)
            result = table_error(rows, ID, "a partition has at most %d accounts", PARTITION_ACCOUNT_ROWS_MAX);
    }
    free(counts);
    return result;
}

static int by_id(const void *a, const void *b)
{
    return strcmp(((const account_row *)a)->record.id, ((const account_row *)b)->record.id);
}

static int by_owner(const void *a, const void *b)
{
    return strcmp(((const account_row *)a)->record.owner, ((const account_row *)b)->record.owner);
}

static int sort_and_check(const char *path, account_list *list)
{
    if (list->count == 0)
        return error_set(-EINVAL, "%s has no accounts", path);
    qsort(list->rows, list->count, sizeof *list->rows, by_owner);
    for (const account_row *row = list->rows + 1; row < list->rows + list->count; row++)
        if (row->record.owner[0] && by_owner(row, row - 1) == 0 && row->partition != row[-1].partition)
            return error_set(-EINVAL,
                             "%s:%lld: owner %s is in partition %u here, and in %u on line %lld: a group's "
                             "accounts are checked together, so they need one partition",
                             path, (long long)row->line, row->terms.owner, row->partition, row[-1].partition,
                             (long long)row[-1].line);
    qsort(list->rows, list->count, sizeof *list->rows, by_id);
    for (const account_row *row = list->rows + 1; row < list->rows + list->count; row++)
        if (by_id(row, row - 1) == 0)
            return error_set(-EINVAL, "%s:%lld: account %s is on line %lld too", path,
                             (long long)MAX(row->line, row[-1].line), row->record.id,
                             (long long)MIN(row->line, row[-1].line));
    return 0;
}

int accounts_load(const char *path, uint32_t partitions, account_list *out)
{
    table_column columns[FIRST_LIMIT + LIMIT_COUNT] = {
        [ID] = {"id", "account|AccountID|InvestorID|账号|账户|资金账号", true},
        [CASH] = {"cash", "balance|PreBalance|资金|权益", true},
        [SECRET] = {"secret", "password|密码|密钥", true},
        [OWNER] = {"owner", "group|owner_group|实控组", false},
        [PARTITION] = {"partition", "分区", false},
        [CANCEL_ON_DISCONNECT] = {"cancel_on_disconnect", "断线撤单", false},
    };
    for (limit_id limit = 0; limit < LIMIT_COUNT; limit++)
        columns[FIRST_LIMIT + limit] = (table_column){limit_name(limit), limit_aliases[limit], false};

    *out = (account_list){0};
    table *rows;
    TRY(table_open(path, columns, COUNT_OF(columns), table_no_mapping, &rows));
    int result = read_accounts(rows, partitions, out);
    table_close(rows);
    return result < 0 ? result : sort_and_check(path, out);
}

void accounts_warn(const account_list *accounts, const position_list *positions, const instrument_list *instruments)
{
    instruments_warn(instruments);
    if (accounts->unread[0])
        log_line("warning: %s", accounts->unread);
    if (positions->unread[0])
        log_line("warning: %s", positions->unread);
}

int accounts_mark(account_list *list, const char *key_file)
{
    enum { MARK_BITS = 48 };
    char *text;
    uint8_t key[crypto_generichash_KEYBYTES];
    uint64_t words[2];
    if (sodium_init() < 0)
        return error_set(-EIO, "libsodium cannot start");
    TRY(password_load(key_file, &text));
    crypto_generichash(key, sizeof key, (const uint8_t *)text, strlen(text), NULL, 0);
    sodium_memzero(text, strlen(text));
    free(text);
    crypto_generichash((uint8_t *)words, sizeof words, NULL, 0, key, sizeof key);
    uint64_t key_name = (words[0] | 1) << MARK_BITS;
    for (account_row *row = list->rows; row < list->rows + list->count; row++) {
        crypto_generichash_state hash;
        crypto_generichash_init(&hash, key, sizeof key, sizeof words);
        crypto_generichash_update(&hash, (const uint8_t *)row->terms.id, sizeof row->terms.id);
        crypto_generichash_update(&hash, (const uint8_t *)row->secret, strlen(row->secret));
        crypto_generichash_final(&hash, (uint8_t *)words, sizeof words);
        row->terms.secret_mark = key_name | words[0] >> (64 - MARK_BITS);
    }
    return 0;
}

uint64_t account_digest(const record_account_terms *terms)
{
    return random_mix(terms->secret_mark);
}

void accounts_free(account_list *list)
{
    if (list->rows)
        sodium_memzero(list->rows, list->count * sizeof *list->rows);
    free(list->rows);
    *list = (account_list){0};
}

const account_row *accounts_find(const account_list *list, const char *id)
{
    account_row wanted = {.line = 0};
    if (strlen(id) >= sizeof wanted.record.id)
        return NULL;
    memcpy(wanted.record.id, id, strlen(id));
    return bsearch(&wanted, list->rows, list->count, sizeof *list->rows, by_id);
}

const account_row *accounts_of_strategy(const account_list *list, const cluster *layout,
                                        const strategy_section *strategy)
{
    const account_row *account = accounts_find(list, strategy->account);
    if (account)
        return account;
    nearest guess = {.typed = strategy->account};
    for (size_t i = 0; i < list->count; i++)
        nearest_offer(&guess, list->rows[i].record.id);
    error_write("%s:%lld: account %s is not in %s; the nearest is %s", layout->path,
                (long long)section_line(&strategy->head, "account"), strategy->account, layout->settings->accounts,
                guess.best);
    return NULL;
}

int cluster_load_market(const cluster *self, instrument_list *instruments, holiday_list *holidays)
{
    const cluster_section *settings = self->settings;
    *holidays = (holiday_list){0};
    *instruments = (instrument_list){0};
    if (settings->holidays)
        TRY(holidays_load(settings->holidays, holidays));
    bool is_from_option = section_line(&settings->head, "instruments") == settings->head.line;
    const char *option = is_from_option ? "--instrument-columns" : "instrument_columns =";
    return settings->instruments
               ? instruments_load_as(settings->instruments, option, settings->instrument_columns, instruments)
               : instruments_builtin(instruments);
}
