#include "trade/history/sql.h"

enum { BUSY_TIMEOUT_MS = 2000 };

static int fail(sqlite3 *db)
{
    int code = sqlite3_errcode(db) & 0xff;
    const char *path = db ? sqlite3_db_filename(db, "main") : NULL;
    return error_set(code == SQLITE_CORRUPT || code == SQLITE_NOTADB ? -EBADMSG
                     : code == SQLITE_FULL                           ? -ENOSPC
                     : code == SQLITE_BUSY                           ? -EBUSY
                                                                     : -EIO,
                     "%s: %s", path && path[0] ? path : "the history", sqlite3_errmsg(db));
}

int sql_open(sql *self, const char *path, int flags)
{
    *self = (sql){0};
    if (sqlite3_open_v2(path, &self->db, flags | SQLITE_OPEN_NOMUTEX, NULL) != SQLITE_OK)
        return error_set(-EIO, "cannot open %s: %s", path, sqlite3_errmsg(self->db));
    sqlite3_busy_timeout(self->db, BUSY_TIMEOUT_MS);
    return 0;
}

void sql_close(sql *self)
{
    for (sqlite3_stmt *each; self->db && (each = sqlite3_next_stmt(self->db, NULL));)
        sqlite3_finalize(each);
    sqlite3_close(self->db);
    hash_map_free(&self->prepared);
    *self = (sql){0};
}

int sql_script(sql *self, const char *text)
{
    return sqlite3_exec(self->db, text, NULL, NULL, NULL) == SQLITE_OK ? 0 : fail(self->db);
}

int sql_copy(sql *from, sql *to)
{
    sqlite3_backup *copy = sqlite3_backup_init(to->db, "main", from->db, "main");
    int stepped = copy ? sqlite3_backup_step(copy, -1) : SQLITE_ERROR;
    return sqlite3_backup_finish(copy) == SQLITE_OK && stepped == SQLITE_DONE ? 0 : fail(to->db);
}

static int bind(sqlite3_stmt *statement, int place, const sql_value *value)
{
    if (value->type == SQLITE_INTEGER)
        return sqlite3_bind_int64(statement, place, value->number);
    if (value->type == SQLITE_TEXT)
        return sqlite3_bind_text(statement, place, value->bytes, (int)value->number, SQLITE_STATIC);
    return sqlite3_bind_blob(statement, place, value->bytes, (int)value->number, SQLITE_STATIC);
}

static int bind_all(sql *self, sqlite3_stmt *statement, const sql_value *values)
{
    int places = sqlite3_bind_parameter_count(statement);
    for (int at = 0; at < places && values && values[at].type; at++)
        if (bind(statement, at + 1, &values[at]) != SQLITE_OK)
            return fail(self->db);
    return 0;
}

int sql_start_once(sql *self, const char *text, const sql_value *values, sqlite3_stmt **out)
{
    return sqlite3_prepare_v2(self->db, text, -1, out, NULL) == SQLITE_OK ? bind_all(self, *out, values)
                                                                          : fail(self->db);
}

int sql_start(sql *self, const char *text, const sql_value *values, sqlite3_stmt **out)
{
    sqlite3_stmt *statement = *out = hash_map_get(&self->prepared, HASH_OBJECT(text));
    if (!statement) {
        if (sqlite3_prepare_v3(self->db, text, -1, SQLITE_PREPARE_PERSISTENT, &statement, NULL) != SQLITE_OK)
            return fail(self->db);
        TRY(hash_map_put(&self->prepared, HASH_OBJECT(text), statement));
    }
    sqlite3_reset(statement);
    *out = statement;
    return bind_all(self, statement, values);
}

int sql_next(sqlite3_stmt *rows)
{
    int code = sqlite3_step(rows);
    if (code == SQLITE_ROW)
        return 1;
    int result = code == SQLITE_DONE ? 0 : fail(sqlite3_db_handle(rows));
    sqlite3_reset(rows);
    return result;
}

void sql_stop(sqlite3_stmt *rows)
{
    sqlite3_reset(rows);
}

int sql_change(sql *self, const char *text, const sql_value *values)
{
    sqlite3_stmt *statement;
    TRY(sql_start(self, text, values, &statement));
    TRY(sql_next(statement));
    return sqlite3_changes(self->db);
}

int sql_numbers(sql *self, const char *text, const sql_value *values, int64_t *out, int count)
{
    sqlite3_stmt *row;
    TRY(sql_start(self, text, values, &row));
    int found = sql_next(row);
    for (int column = 0; found > 0 && column < count; column++)
        out[column] = sqlite3_column_int64(row, column);
    sql_stop(row);
    return found;
}

void sql_column_field(sqlite3_stmt *row, int column, char *field, size_t size)
{
    const char *text = (const char *)sqlite3_column_text(row, column);
    memset(field, 0, size);
    if (text)
        memcpy(field, text, strnlen(text, size - 1));
}
