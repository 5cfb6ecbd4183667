/* The store: a line that names the version, then a checksum and a JSON object for each run. See docs/baselines.md. */
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/crc32c.h"
#include "base/error.h"
#include "base/file.h"
#include "fabric/baseline/rows.h"

#define MAGIC "tickwire-baselines "
#define HEADER MAGIC "1\n"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define SEAL "\tcut\n" /* ends a line that was found with no end; JSON holds no raw tab */

enum { STORE_BYTES_MAX = 32 << 20, CHECKSUM_DIGITS = 8, LOCK_WAIT_S = 10 };

static const char *skip_mark(const char *text)
{
    return text + (strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0 ? strlen(BYTE_ORDER_MARK) : 0);
}

bool baseline_is_store(const char *path)
{
    char start[32] = "";
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode)) /* A pipe can be read only once. */
        return false;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool is_read = read(fd, start, sizeof start - 1) > 0;
    close(fd);
    return is_read && strncmp(skip_mark(start), MAGIC, strlen(MAGIC)) == 0;
}

static bool is_unfinished_header(const char *text, size_t size)
{
    return size < strlen(HEADER) && memcmp(text, HEADER, size) == 0;
}

static int check_header(const char *path, const char *text, size_t size)
{
    if (is_unfinished_header(text, size))
        return 0;
    text = skip_mark(text);
    if (strncmp(text, MAGIC, strlen(MAGIC)) != 0)
        return error_set(-EINVAL, "%s:1: it is not a baseline store, which begins with '" MAGIC "1'", path);
    text += strlen(MAGIC);
    if (text[0] != '1' || (text[1] != '\n' && text[1] != '\r'))
        return error_set(-EPROTONOSUPPORT, "%s:1: the store is not of version 1: use the Tickwire that wrote it", path);
    return 0;
}

static int lock_and_read(int fd, const char *path, int lock, char **text, size_t *size)
{
    struct stat status;
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode))
        return error_set(-EINVAL, "%s: a baseline store is a plain file", path);
    for (int64_t deadline_ns = clock_now_ns() + LOCK_WAIT_S * NS_PER_S; flock(fd, lock | LOCK_NB) != 0;) {
        if (errno != EWOULDBLOCK && errno != EINTR)
            return error_errno("cannot lock %s", path);
        if (clock_now_ns() > deadline_ns)
            return error_set(-EBUSY, "%s: another process has held its lock for %d s", path, LOCK_WAIT_S);
        clock_sleep_ns(2 * NS_PER_MS);
    }
    TRY(file_read(path, STORE_BYTES_MAX, text, size));
    return check_header(path, *text, *size);
}

static bool copy_text(char *out, size_t size, const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text && (size_t)snprintf(out, size, "%s", text) < size;
}

static bool decode_row(const json_t *object, baseline_row *row)
{
    const json_t *emulated = json_object_get(object, "emulated");
    row->is_emulated = json_is_true(emulated);
    row->bytes = json_integer_value(json_object_get(object, "bytes"));
    for (int i = 0; i < FIGURE_COUNT; i++) {
        row->figures[i] = json_number_value(json_object_get(object, figure_table[i].key));
        if (row->figures[i] < 0 || row->figures[i] > FIGURE_MAX)
            return false;
    }
    return json_is_boolean(emulated) && row->bytes >= 0 && row->bytes <= BYTES_MAX && row_is_measured(row) &&
           copy_text(row->path, sizeof row->path, object, "path") &&
           copy_text(row->test, sizeof row->test, object, "test") &&
           copy_text(row->setup, sizeof row->setup, object, "setup");
}

static int decode_run(json_t *object, int64_t number, baseline_rows *rows)
{
    baseline_row row = {.run = number};
    const char *time, *kind;
    json_t *list;
    if (json_unpack(object, "{ss ss so}", "time", &time, "kind", &kind, "rows", &list) != 0 || !json_is_array(list) ||
        !copy_text(row.label, sizeof row.label, object, "label"))
        return -EINVAL;
    TRY(date_parse(time, &row.time_s));
    TRY(baseline_kind_parse(kind, &row.kind));
    for (size_t i = 0; i < json_array_size(list); i++)
        TRY(decode_row(json_array_get(list, i), &row) ? baseline_rows_add(rows, &row) : -EINVAL);
    return 0;
}

/* -EINVAL means that the line is not a whole run, and comes with no sentence. */
static int decode_line(const char *line, size_t length, int64_t number, baseline_rows *rows)
{
    char checksum[CHECKSUM_DIGITS + 2];
    if (length <= CHECKSUM_DIGITS + 1)
        return -EINVAL;
    const char *json = line + CHECKSUM_DIGITS + 1;
    length -= CHECKSUM_DIGITS + 1;
    snprintf(checksum, sizeof checksum, "%08x ", crc32c(0, json, length));
    if (memcmp(line, checksum, CHECKSUM_DIGITS + 1) != 0)
        return -EINVAL;
    size_t count = rows->count;
    json_t *object = json_loadb(json, length, 0, NULL);
    int result = decode_run(object, number, rows);
    json_decref(object);
    if (result < 0)
        rows->count = count;
    return result;
}

static void report_skipped(findings *found, const char *path, int64_t number, bool is_cut)
{
    char subject[PATH_MAX + 32];
    snprintf(subject, sizeof subject, "%s:%lld", path, (long long)number);
    if (is_cut)
        findings_add(found, "store_line_torn", SEVERITY_INFO, subject, NULL,
                     "A writer stopped in the middle of this line, before it reported success. The line is skipped.");
    else
        findings_add(found, "store_line_damaged", SEVERITY_WARNING, subject,
                     "Restore the line from a backup, or put # before it.",
                     "The line was changed after it was written, so its run is left out of every comparison.");
}

static int decode_store(const char *path, const char *text, size_t size, baseline_rows *rows, findings *found)
{
    const char *end = text + size, *newline = memchr(text, '\n', size);
    for (int64_t number = 2; newline && newline + 1 < end; number++) {
        const char *line = newline + 1;
        newline = memchr(line, '\n', (size_t)(end - line));
        size_t length = (size_t)((newline ? newline : end) - line);
        const char *seal = memchr(line, '\t', length);
        length = seal ? (size_t)(seal - line) : length;
        while (length && (line[length - 1] == '\r' || line[length - 1] == ' '))
            length--;
        int result = length == 0 || *line == '#' ? 0 : decode_line(line, length, number, rows);
        if (result == -EINVAL)
            report_skipped(found, path, number, !newline || (seal && strncmp(seal, SEAL, strlen(SEAL) - 1) == 0));
        else
            TRY(result);
    }
    return 0;
}

int baseline_store_load(const char *path, baseline_rows *rows, findings *found)
{
    char *text = NULL;
    size_t size = 0;
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return error_errno("cannot open %s", path);
    int result = lock_and_read(fd, path, LOCK_SH, &text, &size);
    close(fd);
    if (result == 0)
        result = decode_store(path, text, size, rows, found);
    free(text);
    return result;
}

/* Writes the run that begins at rows->items[*at], and moves past it. */
static int encode_run(FILE *out, const baseline_rows *rows, size_t *at, json_t *object)
{
    json_t *list = json_array();
    int failed = 0;
    for (int64_t run = rows->items[*at].run; *at < rows->count && rows->items[*at].run == run; (*at)++)
        failed |= json_array_append_new(list, row_json(&rows->items[*at]));
    failed |= json_object_set_new(object, "rows", list);
    char *json = failed ? NULL : json_dumps(object, JSON_COMPACT | JSON_REAL_PRECISION(15));
    failed = !json || fprintf(out, "%08x %s\n", crc32c(0, json, strlen(json)), json) < 0;
    free(json);
    return failed ? -ENOMEM : 0;
}

/* The caller frees `lines`, also after a failure. */
static int encode_runs(const baseline_rows *rows, json_t *object, char **lines, size_t *size)
{
    FILE *out = open_memstream(lines, size);
    int result = out ? 0 : -ENOMEM;
    for (size_t at = 0; result == 0 && at < rows->count;)
        result = encode_run(out, rows, &at, object);
    if ((out && fclose(out) != 0) || result < 0)
        return error_set(-ENOMEM, "not enough memory to write the results");
    return 0;
}

static int sync_folder(const char *path)
{
    char copy[PATH_MAX];
    TRY(path_format(copy, "%s", path));
    int fd = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    int result = fd < 0 || fsync(fd) != 0 ? error_errno("cannot sync the folder of %s", path) : 0;
    if (fd >= 0)
        close(fd);
    return result;
}

static int write_after(int fd, const char *path, const char *old, size_t old_size, const char *lines, size_t size)
{
    bool is_new = is_unfinished_header(old, old_size);
    const char *before = is_new ? &HEADER[old_size] : old[old_size - 1] != '\n' ? SEAL : "";
    if (old_size + strlen(before) + size > STORE_BYTES_MAX)
        return error_set(-EFBIG, "%s: a store holds at most %d MiB: begin another", path, STORE_BYTES_MAX >> 20);
    TRY(file_write_all(fd, before, strlen(before), path));
    TRY(file_write_all(fd, lines, size, path));
    if (fsync(fd) != 0)
        return error_errno("cannot sync %s", path);
    return is_new ? sync_folder(path) : 0;
}

static int append_lines(const char *path, const char *lines, size_t size)
{
    char *old = NULL;
    size_t old_size = 0;
    int fd = open(path, O_RDWR | O_APPEND | O_CREAT | O_NONBLOCK | O_CLOEXEC, 0666);
    if (fd < 0)
        return error_errno("cannot open %s", path);
    int result = lock_and_read(fd, path, LOCK_EX, &old, &old_size);
    if (result == 0)
        result = write_after(fd, path, old, old_size, lines, size);
    close(fd);
    free(old);
    return result;
}

int baseline_store_append(const char *path, const baseline_rows *rows, baseline_kind kind, int64_t time_s,
                          const char *label)
{
    char date[DATE_TEXT_MAX], *lines = NULL;
    size_t size = 0;
    if (strlen(label) >= sizeof rows->items->label)
        return error_set(-EINVAL, "a label holds at most %zu bytes", sizeof rows->items->label - 1);
    for (size_t i = 0; i < rows->count; i++)
        if (!row_is_measured(&rows->items[i]))
            return error_set(-EINVAL, "%s measured nothing", rows->items[i].test);
    json_t *object = json_pack("{ss ss so}", "time", date_format(date, time_s), "kind", baseline_kind_name(kind),
                               "label", json_text(label));
    int result = encode_runs(rows, object, &lines, &size);
    json_decref(object);
    if (result == 0)
        result = append_lines(path, lines, size);
    free(lines);
    return result;
}
