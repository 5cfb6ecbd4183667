/* SQLite with this project's errors, and each statement prepared once. One thread uses a connection at a time. */
#pragma once

#include <sqlite3.h>
#include <string.h>

#include "base/error.h"
#include "base/hash_map.h"

typedef struct {
    sqlite3 *db;
    hash_map prepared; /* by the address of their text */
} sql;

/* `flags` are SQLITE_OPEN_*, and "" is a temporary file. Close it whatever the result. Damage is always -EBADMSG. */
int sql_open(sql *self, const char *path, int flags);
/* All zero is fine. It rolls back what was not committed. */
void sql_close(sql *self);
/* Any number of statements, with no parameters. */
int sql_script(sql *self, const char *text);
/* Replaces all that `to` holds. */
int sql_copy(sql *from, sql *to);

typedef struct {
    int type; /* SQLITE_INTEGER and so on; 0 ends a list */
    int64_t number;
    const void *bytes; /* they stay as they are until the statement has been run */
} sql_value;

static inline sql_value sql_int(int64_t number)
{
    return (sql_value){SQLITE_INTEGER, number, NULL};
}

static inline sql_value sql_count(uint64_t number)
{
    return sql_int((int64_t)number);
}

static inline sql_value sql_text(const char *text)
{
    return (sql_value){SQLITE_TEXT, (int64_t)strlen(text), text};
}

static inline sql_value sql_blob(const void *bytes, size_t size)
{
    return (sql_value){SQLITE_BLOB, (int64_t)size, bytes};
}

/* `text` is a constant. Start a query, call sql_next while it gives 1, and sql_stop if that is not to the end. */
int sql_start(sql *self, const char *text, const sql_value *values, sqlite3_stmt **out);
/* For a text that is no constant. End it with sqlite3_finalize. */
int sql_start_once(sql *self, const char *text, const sql_value *values, sqlite3_stmt **out);
int sql_next(sqlite3_stmt *rows);
void sql_stop(sqlite3_stmt *rows);
/* Gives how many rows it changed. */
int sql_change(sql *self, const char *text, const sql_value *values);
/* Gives 1 and the first row's `count` numbers, or 0 if there is no row. */
int sql_numbers(sql *self, const char *text, const sql_value *values, int64_t *out, int count);

#define SQL_VALUES(...) ((const sql_value[]){__VA_ARGS__, {0}})

/* Copies a column into a field, padded with zeros. */
void sql_column_field(sqlite3_stmt *row, int column, char *field, size_t size);
