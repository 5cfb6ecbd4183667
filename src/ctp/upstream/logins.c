#include "ctp/upstream/logins.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/text/table.h"
#include "ctp/upstream/library.h"

enum { ACCOUNT, BROKER, USER, PASSWORD, APP_ID, AUTH_CODE, INVESTOR, FRONT };

static const table_column columns[] = {
    [ACCOUNT] = {"account", "id|子账户", false},
    [BROKER] = {"broker", "BrokerID|经纪商代码|经纪公司代码", true},
    [USER] = {"user", "UserID|username|用户名|用户代码|资金账号|账号", true},
    [PASSWORD] = {"password", "密码|交易密码", true},
    [APP_ID] = {"app_id", "产品名称", false},
    [AUTH_CODE] = {"auth_code", "授权编码|授权码|认证码", false},
    [INVESTOR] = {"investor", "InvestorID|投资者代码", false},
    [FRONT] = {"front", "address|交易服务器|交易前置", false},
};

/* A cell that has slipped a column may be a password, so none is quoted. */
static int read_cell(table *rows, size_t column, size_t fallback, char *out, size_t size)
{
    const char *text = table_text(rows, table_text(rows, column)[0] ? column : fallback);
    if (strlen(text) >= size)
        return table_error(rows, column, "it has at most %zu bytes", size - 1);
    if (!text[0] && columns[column].required)
        return table_error(rows, column, "it is empty");
    for (const char *at = text; *at; at++)
        if ((unsigned char)*at < ' ' || (unsigned char)*at > '~' ||
            (column == ACCOUNT && !isalnum((unsigned char)*at) && !strchr("_.-", *at)))
            return table_error(rows, column, "it may have only %s",
                               column == ACCOUNT ? "letters, digits and \"_.-\"" : "ASCII characters");
    ctp_put(out, size, text);
    return 0;
}

static int read_row(table *rows, ctp_login *out)
{
    *out = (ctp_login){.account_count = 1};
    TRY(read_cell(rows, BROKER, BROKER, out->broker, sizeof out->broker));
    TRY(read_cell(rows, USER, USER, out->user, sizeof out->user));
    TRY(read_cell(rows, INVESTOR, USER, out->investor, sizeof out->investor));
    TRY(read_cell(rows, ACCOUNT, table_text(rows, INVESTOR)[0] ? INVESTOR : USER, out->accounts[0], CTP_ACCOUNT_SIZE));
    TRY(read_cell(rows, PASSWORD, PASSWORD, out->password, sizeof out->password));
    TRY(read_cell(rows, APP_ID, APP_ID, out->app_id, sizeof out->app_id));
    TRY(read_cell(rows, AUTH_CODE, AUTH_CODE, out->auth_code, sizeof out->auth_code));
    TRY(read_cell(rows, FRONT, FRONT, out->front, sizeof out->front));
    if (!out->app_id[0] != !out->auth_code[0])
        return table_error(rows, out->app_id[0] ? AUTH_CODE : APP_ID, "app_id and auth_code go together");
    if (out->front[0] && ctp_fronts_check(out->front) < 0)
        return table_error(rows, FRONT, "it is not a front's address, such as tcp://192.0.2.1:41205");
    return 0;
}

ctp_login *ctp_logins_find(const ctp_logins *self, const ctp_login *like)
{
    for (ctp_login *each = self->items; each < self->items + self->count; each++)
        if (strcmp(each->front, like->front) == 0 && strcmp(each->broker, like->broker) == 0 &&
            strcmp(each->investor, like->investor) == 0)
            return each;
    return NULL;
}

static int add_row(ctp_logins *self, table *rows, const ctp_login *row)
{
    for (const ctp_login *each = self->items; each < self->items + self->count; each++)
        for (unsigned i = 0; i < each->account_count; i++)
            if (strcmp(each->accounts[i], row->accounts[0]) == 0)
                return table_error(rows, ACCOUNT, "an earlier row is for the same account");
    ctp_login *known = ctp_logins_find(self, row);
    if (!known && self->count == CTP_LOGINS_MAX)
        return table_error(rows, USER, "a file has at most %d logins", CTP_LOGINS_MAX);
    if (!known) {
        self->items[self->count++] = *row;
        return 0;
    }
    if (memcmp(known, row, offsetof(ctp_login, accounts)) != 0)
        return table_error(rows, PASSWORD, "an earlier row gives this investor another user, password or code");
    if (known->account_count == CTP_LOGIN_ACCOUNTS_MAX)
        return table_error(rows, ACCOUNT, "at most %d accounts share a login", CTP_LOGIN_ACCOUNTS_MAX);
    memcpy(known->accounts[known->account_count++], row->accounts[0], CTP_ACCOUNT_SIZE);
    return 0;
}

static int read_rows(ctp_logins *self, table *rows)
{
    int result;
    ctp_login row;
    while ((result = table_next(rows)) > 0 && (result = read_row(rows, &row)) == 0 &&
           (result = add_row(self, rows, &row)) == 0) {
    }
    explicit_bzero(&row, sizeof row);
    return result;
}

int ctp_logins_load(const char *path, ctp_logins *out)
{
    struct stat file;
    *out = (ctp_logins){0};
    if (!path || !path[0])
        return error_set(-EINVAL, "it needs 'logins', a table of broker, user, password, app_id and auth_code");
    if (stat(path, &file) != 0)
        return error_errno("cannot open %s", path);
    if (S_ISREG(file.st_mode) && file.st_mode & S_IROTH)
        return error_set(-EACCES, "%s holds passwords, and everybody may read it: run 'chmod 600' on it", path);
    if (!(out->items = calloc(CTP_LOGINS_MAX, sizeof *out->items)))
        return error_set(-ENOMEM, "not enough memory");
    table *rows;
    int result = table_open(path, columns, COUNT_OF(columns), table_no_mapping, &rows);
    /* That sentence shows what was taken for the header. */
    if (result == -EINVAL)
        return error_set(result, "%s must be a table whose header has broker, user and password, each once", path);
    TRY(result);
    result = read_rows(out, rows);
    table_close(rows);
    return result == 0 && out->count == 0 ? error_set(-EINVAL, "%s has no logins", path) : result;
}

void ctp_logins_free(ctp_logins *self)
{
    if (self->items)
        explicit_bzero(self->items, self->count * sizeof *self->items);
    free(self->items);
    *self = (ctp_logins){0};
}
