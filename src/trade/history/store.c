#include "trade/history/store.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "bus/follower.h"

#define APPLICATION_ID "1415006291" /* "TWHS" */
#define VERSION "1"
enum { APPLICATION_NUMBER = 1415006291, VERSION_NUMBER = 1, PRIVATE = 0600 };

/*
 * Prices, money and enums are as in tw_report. `sequence` is the record that made a row. Keys start with the day and
 * the account, so that one account's day lies side by side on disk.
 */
static const char schema[] =
    "BEGIN; PRAGMA application_id = " APPLICATION_ID "; PRAGMA user_version = " VERSION ";"
    "CREATE TABLE place (log, sequence, position, crc, epoch, day, missing_until, missing_until_day);"
    "INSERT INTO place VALUES (0, 0, 0, 0, 0, 0, 0, 0);"
    "CREATE TABLE days (day INTEGER PRIMARY KEY, settled);" /* by that record; 0 while it is open */
    "CREATE TABLE orders (day, account, id, sequence, time_ns, symbol, side, offset, flags, price, lots,"
    " changed, changed_ns, report, state, filled_lots, open_lots, reason, rule, tag, venue_order_id, venue_text,"
    " PRIMARY KEY (day, account, id)) WITHOUT ROWID;"
    "CREATE TABLE trades (day, account, report, sequence, time_ns, order_id, symbol, side, offset, lots, price, fee,"
    " closed_profit, trade_id, origin, undone, fate, tag, venue_order_id,"
    " PRIMARY KEY (day, account, report)) WITHOUT ROWID;"
    "CREATE TABLE reports (account, first, count, sequence, words, UNIQUE (account, first));"
    "CREATE TABLE statements (day, account, sequence, owner, previous_balance, deposits, closed_profit, open_profit,"
    " fees, balance, margin, available, orders, rejected, cancels, fills, filled_lots,"
    " PRIMARY KEY (day, account, sequence)) WITHOUT ROWID;"
    "CREATE TABLE positions (day, account, sequence, symbol, product, multiplier, larger_side, long_today,"
    " long_yesterday, short_today, short_yesterday, price, long_margin, short_margin, profit,"
    " PRIMARY KEY (day, account, sequence, symbol)) WITHOUT ROWID;"
    "CREATE TABLE contracts (day, symbol, product, exchange, splits_today, closes_today_first, multiplier, pre_settle,"
    " PRIMARY KEY (day, symbol)) WITHOUT ROWID;"
    "CREATE TABLE acts (sequence INTEGER PRIMARY KEY, day, time_ns, is_login, operator, act, account,"
    " outcome, address, reason, result, details);"
    "CREATE TABLE equity (account, sequence, day, time_ns, balance, margin,"
    " PRIMARY KEY (account, sequence)) WITHOUT ROWID;"
    "COMMIT";

static const char *const suffixes[] = {"", "-wal", "-shm"};

int store_path(const char *folder, char out[PATH_MAX])
{
    /* SQLite may take a relative path that starts with "file:" for a URI. */
    return path_format(out, "%s%s/history.db", strncmp(folder, "file:", 5) == 0 ? "./" : "", folder);
}

int store_lock(const char *folder)
{
    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return error_errno("cannot open %s", folder);
    if (flock(fd, LOCK_EX | LOCK_NB) == 0)
        return fd;
    int result = errno == EWOULDBLOCK ? error_set(-EBUSY, "another process is writing the history in %s", folder)
                                      : error_errno("cannot lock %s", folder);
    close(fd);
    return result;
}

/* -ENOENT if it has no tables yet. */
static int check_version(sql *self, const char *path)
{
    int64_t application = 0, version = 0;
    TRY(sql_numbers(self, "PRAGMA application_id", NULL, &application, 1));
    TRY(sql_numbers(self, "PRAGMA user_version", NULL, &version, 1));
    if (application == APPLICATION_NUMBER && version > VERSION_NUMBER)
        return error_set(-EPROTONOSUPPORT, "%s has format %lld: it needs a later release", path, (long long)version);
    if (application == APPLICATION_NUMBER && version == VERSION_NUMBER)
        return 0;
    return application || version ? error_set(-EBADMSG, "%s is not a history", path)
                                  : error_set(-ENOENT, "%s is empty", path);
}

/* No descriptor is opened, since closing one would drop SQLite's locks. Its other files take this one's mode. */
static int make_private(const char *path)
{
    if (mknod(path, S_IFREG | PRIVATE, 0) != 0 && errno != EEXIST)
        return error_errno("cannot create %s", path);
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        char each[PATH_MAX];
        TRY(path_format(each, "%s%s", path, suffixes[i]));
        if (chmod(each, PRIVATE) != 0 && errno != ENOENT)
            return error_errno("cannot make %s private", each);
    }
    return 0;
}

static int open_file_to_write(const char *path, sql *out)
{
    TRY(make_private(path));
    TRY(sql_open(out, path, SQLITE_OPEN_READWRITE));
    int found = check_version(out, path);
    TRY(found == -ENOENT ? 0 : found);
    /* A power cut may lose the last commits, and those are read again. An empty file has nothing to lose. */
    TRY(sql_script(out, "PRAGMA synchronous = OFF; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                        "PRAGMA cache_size = -16384; PRAGMA wal_autocheckpoint = 8192;"
                        "PRAGMA journal_size_limit = 67108864"));
    return found == -ENOENT ? sql_script(out, schema) : 0;
}

int store_set_aside(const char *folder)
{
    char path[PATH_MAX], from[PATH_MAX], to[PATH_MAX];
    TRY(store_path(folder, path));
    log_line("%s; it is kept as %s.damaged, and the history is built again", error_text(), path);
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        TRY(path_format(from, "%s%s", path, suffixes[i]));
        TRY(path_format(to, "%s.damaged%s", path, suffixes[i]));
        if (rename(from, to) != 0 && errno != ENOENT)
            return error_errno("cannot rename %s", from);
    }
    return 0;
}

int store_open_to_write(const char *folder, sql *out)
{
    char path[PATH_MAX];
    *out = (sql){0};
    TRY(store_path(folder, path));
    int result = open_file_to_write(path, out);
    if (result != -EBADMSG)
        return result;
    sql_close(out);
    TRY(store_set_aside(folder));
    return open_file_to_write(path, out);
}

int store_open_to_read(const char *folder, sql *out)
{
    char path[PATH_MAX];
    *out = (sql){0};
    TRY(store_path(folder, path));
    if (access(path, R_OK) != 0)
        return error_errno("cannot open %s", path);
    /* Opened for writing where that is allowed, so that the last to close it removes the files beside it. */
    TRY(sql_open(out, path, SQLITE_OPEN_READWRITE));
    TRY(sql_script(out, "PRAGMA query_only = ON"));
    return check_version(out, path);
}

int store_open_temporary(const char *folder, sql *out)
{
    sql original;
    TRY(sql_open(out, "", SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE));
    int result = store_open_to_read(folder, &original);
    if (result == 0)
        result = sql_copy(&original, out);
    else if (result != -EPROTONOSUPPORT)
        result = sql_script(out, schema);
    sql_close(&original);
    return result;
}

bool store_has_moved(sql *self)
{
    int moved = 0;
    const char *path = sqlite3_db_filename(self->db, "main");
    return path && path[0] && sqlite3_file_control(self->db, "main", SQLITE_FCNTL_HAS_MOVED, &moved) == SQLITE_OK &&
           moved;
}

/* The copy needs no file beside it, so it can be read where nothing can be written. */
static int copy_file(sql *original, const char *to, sql *copy)
{
    char path[PATH_MAX];
    TRY(store_path(to, path));
    TRY(make_private(path));
    TRY(sql_open(copy, path, SQLITE_OPEN_READWRITE));
    TRY(sql_copy(original, copy));
    return sql_script(copy, "PRAGMA journal_mode = DELETE");
}

/* The bookmark goes first, so that it is never ahead of the tables. */
int store_copy(const char *from, const char *to)
{
    bus_follower *source = NULL;
    sql original, copy = {0};
    int result = store_open_to_read(from, &original);
    bool has_none = result == -ENOENT;
    if (result == 0 && (result = bus_follower_open(from, &(bus_app){0}, &source)) == 0 &&
        (result = bus_follower_copy_bookmark(source, to)) == 0)
        result = copy_file(&original, to, &copy);
    bus_follower_close(source);
    sql_close(&copy);
    sql_close(&original);
    return has_none ? 0 : result;
}

int store_get_place(sql *self, store_place *out)
{
    int64_t row[8];
    int found = sql_numbers(self, "SELECT * FROM place", NULL, row, COUNT_OF(row));
    if (found <= 0)
        return found < 0 ? found : error_set(-EBADMSG, "the history does not say where it stands");
    *out = (store_place){.log = (uint64_t)row[0],
                         .mark = {(uint64_t)row[1], (uint64_t)row[2], (uint32_t)row[3], (uint32_t)row[4]},
                         .day = (uint32_t)row[5],
                         .missing_until = (uint64_t)row[6],
                         .missing_until_day = (uint32_t)row[7]};
    return 0;
}

int store_set_place(sql *self, const store_place *place)
{
    const log_mark *mark = &place->mark;
    TRY(sql_change(self,
                   "REPLACE INTO place (rowid, log, sequence, position, crc, epoch, day, missing_until,"
                   " missing_until_day) VALUES (1, ?, ?, ?, ?, ?, ?, ?, ?)",
                   SQL_VALUES(sql_count(place->log), sql_count(mark->sequence), sql_count(mark->position),
                              sql_int(mark->crc), sql_int(mark->epoch), sql_int(place->day),
                              sql_count(place->missing_until), sql_int(place->missing_until_day))));
    return 0;
}

int store_cut(sql *self, uint64_t sequence)
{
    static const char *const steps[] = {
        "DELETE FROM orders WHERE sequence > ?",
        "DELETE FROM trades WHERE sequence > ?",
        "UPDATE trades SET undone = 0, fate = 0 WHERE undone > ?",
        "DELETE FROM reports WHERE sequence > ?",
        "DELETE FROM statements WHERE sequence > ?",
        "DELETE FROM positions WHERE sequence > ?",
        "DELETE FROM acts WHERE sequence > ?",
        "DELETE FROM equity WHERE sequence > ?",
        "UPDATE days SET settled = 0 WHERE settled > ?",
        "DELETE FROM days WHERE day > (SELECT min(day) FROM days WHERE settled = 0)",
    };
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        TRY(sql_change(self, steps[i], SQL_VALUES(sql_count(sequence))));
    return 0;
}

int store_name_day(sql *self, uint32_t day)
{
    static const char *const moves[] = {
        "UPDATE OR REPLACE orders SET day = ? WHERE day = ?",
        "UPDATE OR REPLACE trades SET day = ? WHERE day = ?",
        "UPDATE acts SET day = ? WHERE day = ?",
        "UPDATE equity SET day = ? WHERE day = ?",
        "DELETE FROM days WHERE day = ?2",
    };
    int64_t open = day;
    TRY(sql_numbers(self, "SELECT day FROM days WHERE settled = 0", NULL, &open, 1));
    for (size_t i = 0; i < COUNT_OF(moves) && open != day; i++)
        TRY(sql_change(self, moves[i], SQL_VALUES(sql_int(day), sql_int(open))));
    TRY(sql_change(self, "REPLACE INTO days VALUES (?, 0)", SQL_VALUES(sql_int(day))));
    return 0;
}
