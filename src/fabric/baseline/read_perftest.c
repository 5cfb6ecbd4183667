/* Reads perftest's text and JSON. Its columns and units differ between versions and modes, so the header decides. */
#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/number.h"
#include "base/text/lines.h"
#include "fabric/baseline/readers.h"

#define SPACES " \t"
#define GBPS_PER_MIB (8.0 * 1024 * 1024 / 1e9)

enum { FIELD_BYTES = -1, FIELD_UNUSED = -2, SETTING_DEVICE = 0, DECIMALS = 6 };

/* A setting at its usual value is left out of the setup, because some versions do not print it. */
static const struct {
    const char *text, *json, *name, *usual;
} settings[PERFTEST_SETTINGS] = {
    [SETTING_DEVICE] = {"Device", "Device", NULL, NULL},
    {"Connection type", "Connection_type", "connection", ""},
    {"Link type", "Link_type", "link", ""},
    {"Mtu", "Mtu", "mtu", ""},
    {"Number of qps", "Number_of_qps", "qps", "1"},
    {"Dual-port", "Dual_port", "dual_port", "OFF"},
    {"Using SRQ", "Using_SRQ", "srq", "OFF"},
    {"Post List", "Post_List", "post_list", "1"},
    {"TOS", "TOS", "tos", "0"},
};

static const struct {
    const char *text, *json; /* a heading is matched without its spaces and unit */
    int field;
} fields[] = {
    {"#bytes", "MsgSize", FIELD_BYTES},
    {"t_min", "t_min", FIGURE_MIN_US},
    {"t_max", "t_max", FIGURE_MAX_US},
    {"t_typical", "t_typical", FIGURE_TYPICAL_US},
    {"t_avg", "t_avg", FIGURE_AVG_US},
    {"99%percentile", "percentile_99", FIGURE_P99_US},
    {"99.9%percentile", "percentile_99.9", FIGURE_P99_9_US},
    {"BWpeak", "BW_peak", FIGURE_PEAK_GBPS},
    {"BWaverage", "BW_average", FIGURE_AVG_GBPS},
    {"MsgRate", "MsgRate", FIGURE_PER_S},
};

static const struct {
    const char *text, *unit;
    double scale;
} units[] = {
    {"usec]", "us", 1},     {"MB/sec]", "Gb/s", GBPS_PER_MIB}, {"MiB/sec]", "Gb/s", GBPS_PER_MIB},
    {"Gb/sec]", "Gb/s", 1}, {"Mpps]", "a second", 1e6},
};

static int field_named(const char *name, bool is_json)
{
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (strcasecmp(name, is_json ? fields[i].json : fields[i].text) == 0)
            return fields[i].field;
    return FIELD_UNUSED;
}

/* "RDMA_Write BW Test" and JSON's "RDMA_Write_BW_Test" both become "RDMA Write BW". */
static void keep_title(perftest_reader *self, char *title)
{
    *self->test = '\0';
    char *rest = NULL;
    for (char *word = strtok_r(title, SPACES "_", &rest); word; word = strtok_r(NULL, SPACES "_", &rest)) {
        size_t length = strlen(self->test);
        if (strcasecmp(word, "Test") != 0)
            snprintf(self->test + length, sizeof self->test - length, "%s%s", length ? " " : "", word);
    }
}

static void keep_setting(perftest_reader *self, size_t index, const char *value)
{
    bool is_number = index != SETTING_DEVICE && isdigit((unsigned char)*value); /* 4096[B], 4096B or 4096 */
    size_t length = is_number ? strspn(value, "0123456789") : strcspn(value, SPACES);
    snprintf(self->settings[index], PERFTEST_VALUE_MAX, "%.*s", (int)length, value);
}

static void add_to_setup(baseline_row *row, const char *name, const char *value)
{
    size_t length = strlen(row->setup);
    snprintf(row->setup + length, sizeof row->setup - length, "%s%s=%s", length ? " " : "", name, value);
}

static int add_row(perftest_reader *self, baseline_row *row)
{
    if (!row_is_measured(row))
        return error_set(-EINVAL, "the result for %lld bytes is 0 or missing, so the run failed",
                         (long long)row->bytes);
    const char *device = self->settings[SETTING_DEVICE];
    const char *untitled = figure_table[row_main_figure(row)].is_rate ? "Untitled BW" : "Untitled Latency";
    snprintf(row->test, sizeof row->test, "%s", *self->test ? self->test : untitled);
    snprintf(row->path, sizeof row->path, "%s", device);
    row->is_emulated = strcasestr(device, "rxe") || strcasestr(device, "siw");
    for (size_t i = SETTING_DEVICE + 1; i < PERFTEST_SETTINGS; i++)
        if (*self->settings[i] && strcasecmp(self->settings[i], settings[i].usual) != 0)
            add_to_setup(row, settings[i].name, self->settings[i]);
    if (self->side)
        add_to_setup(row, "side", self->side);
    self->awaits_row = false;
    return baseline_rows_add(self->rows, row);
}

static int set_field(baseline_row *row, perftest_column column, const char *text)
{
    int64_t value;
    if (column.field == FIELD_UNUSED)
        return 0;
    if (column.field == FIELD_BYTES)
        return integer_parse(text, 1, BYTES_MAX, &row->bytes);
    if (decimal_parse(text, strlen(text), DECIMALS, &value) < 0 || value < 0 ||
        (double)value / 1e6 * column.scale > FIGURE_MAX)
        return error_set(-EINVAL, "%s is '%s', which is not a figure such as 1.47", figure_table[column.field].key,
                         text);
    row->figures[column.field] = (double)value / 1e6 * column.scale;
    return 0;
}

static int add_column(perftest_reader *self, char *heading)
{
    if (self->column_count == PERFTEST_COLUMNS_MAX)
        return error_set(-EINVAL, "the header has more than %d columns", PERFTEST_COLUMNS_MAX);
    char *unit = heading + strcspn(heading, "[");
    if (*unit)
        *unit++ = '\0';
    perftest_column column = {field_named(heading, false), 0};
    for (size_t i = 0; column.field >= 0 && i < COUNT_OF(units); i++)
        if (strcmp(unit, units[i].text) == 0 && strcmp(units[i].unit, figure_table[column.field].unit) == 0)
            column.scale = units[i].scale;
    if (column.field >= 0 && column.scale == 0)
        return error_set(-EINVAL, "%s has the unknown unit '%.*s'", heading, (int)strcspn(unit, "]"), unit);
    self->columns[self->column_count++] = column;
    return 0;
}

/* Headings hold spaces. One ends with its unit, unless it is a count such as #bytes, or "tps average". */
static int take_header(perftest_reader *self, char *line)
{
    char heading[64] = "", *rest = NULL;
    self->column_count = 0;
    self->is_in_table = self->awaits_row = true;
    for (char *word = strtok_r(line, SPACES, &rest); word; word = strtok_r(NULL, SPACES, &rest)) {
        size_t length = strlen(heading);
        snprintf(heading + length, sizeof heading - length, "%s", word);
        if (*word == '#' || strchr(word, ']') || strcasecmp(heading, "tpsaverage") == 0) {
            TRY(add_column(self, heading));
            *heading = '\0';
        }
    }
    return *heading ? add_column(self, heading) : 0;
}

static int parse_row(const perftest_reader *self, char *line, baseline_row *row)
{
    size_t count = 0;
    char *rest = NULL;
    for (char *word = strtok_r(line, SPACES, &rest); word; word = strtok_r(NULL, SPACES, &rest), count++)
        if (count < self->column_count)
            TRY(set_field(row, self->columns[count], word));
    if (count != self->column_count)
        return error_set(-EINVAL,
                         "the row has %zu columns and its header %zu: it was cut, wrapped or mixed with another", count,
                         self->column_count);
    return 0;
}

static int take_row(perftest_reader *self, char *line)
{
    baseline_row row = {0};
    int result = parse_row(self, line, &row);
    if (result < 0) /* Past the table's closing rule, other programs' lines may begin with a number. */
        return self->is_in_table ? result : 0;
    return add_row(self, &row);
}

static void take_settings(perftest_reader *self, const char *line)
{
    if (strncasecmp(line, "Recv ", 5) == 0) /* "Recv Post List" is not "Post List". */
        return;
    for (size_t i = 0; i < PERFTEST_SETTINGS; i++) {
        const char *at = strcasestr(line, settings[i].text);
        if (!at || (at != line && !isspace((unsigned char)at[-1])))
            continue;
        at += strlen(settings[i].text);
        at += strspn(at, SPACES);
        if (*at == ':')
            keep_setting(self, i, at + 1 + strspn(at + 1, SPACES));
    }
}

static bool is_title(const char *line)
{
    size_t length = strlen(line);
    return length > 5 && strcasecmp(line + length - 5, " Test") == 0 &&
           (strstr(line, " BW ") || strstr(line, " Latency "));
}

int perftest_finish(const perftest_reader *self)
{
    if (self->awaits_row)
        return error_set(-EINVAL, "a header has no row under it, so that run failed or was cut off");
    return 0;
}

int perftest_take_line(perftest_reader *self, char *line)
{
    size_t digits = strspn(line, "0123456789");
    if (strncasecmp(line, "#bytes", 6) == 0)
        return take_header(self, line);
    if (self->column_count && digits && (!line[digits] || isspace((unsigned char)line[digits])))
        return take_row(self, line);
    if (is_title(line)) {
        TRY(perftest_finish(self));
        *self = (perftest_reader){.rows = self->rows};
        keep_title(self, line);
    } else if (strncmp(line, "---", 3) == 0) {
        self->is_in_table = self->awaits_row;
    } else if (strcasestr(line, "Local results")) {
        self->side = "local";
    } else if (strcasestr(line, "Remote results")) {
        self->side = "remote";
    } else if (!self->column_count) {
        take_settings(self, line);
    }
    return 0;
}

/* The JSON names no unit, and --report_gbits changes it 119-fold. The message rate tells which it is. */
static int add_json_row(perftest_reader *self, baseline_row *row)
{
    double printed = row->figures[FIGURE_AVG_GBPS];
    if (printed > 0) {
        double ratio = row->figures[FIGURE_PER_S] * (double)row->bytes * 8 / 1e9 / printed;
        if (ratio <= 0)
            return error_set(-EINVAL, "with no MsgRate, BW_average may be in MiB/s or in Gb/s: use the text output");
        double scale = ratio < sqrt(GBPS_PER_MIB) ? GBPS_PER_MIB : 1;
        row->figures[FIGURE_AVG_GBPS] *= scale;
        row->figures[FIGURE_PEAK_GBPS] *= scale;
    }
    return add_row(self, row);
}

static char *unquote(char *text)
{
    for (char *at = text; *at; at++)
        if (*at == '"' || *at == '\t')
            *at = ' ';
    return text_trim(text);
}

/* A row ends at a closing brace, or where the next one's size comes. */
static int take_json_pair(perftest_reader *self, baseline_row *row, const char *key, char *value)
{
    int field = field_named(key, true);
    if (strcasecmp(key, "test") == 0)
        keep_title(self, value);
    for (size_t i = 0; i < PERFTEST_SETTINGS; i++)
        if (strcasecmp(key, settings[i].json) == 0)
            keep_setting(self, i, value);
    if (field == FIELD_BYTES && row->bytes) {
        TRY(add_json_row(self, row));
        *row = (baseline_row){0};
    }
    if (set_field(row, (perftest_column){field, field == FIGURE_PER_S ? 1e6 : 1}, value) < 0)
        return error_wrap(-EINVAL, "%s, in the JSON that ends here", key);
    return 0;
}

/* A tool may have sorted the keys, so the settings are read in a pass of their own, before the results. */
static int take_json_pass(perftest_reader *self, const char *text, bool wants_results)
{
    baseline_row row = {0};
    for (const char *at = text; *at;) {
        char pair[256];
        size_t length = strcspn(at, ",{}\n");
        snprintf(pair, sizeof pair, "%.*s", (int)MIN(length, sizeof pair - 1), at);
        char *value = strchr(pair, ':');
        if (value) {
            *value++ = '\0';
            const char *key = unquote(pair);
            if (at[length] == ',' && isdigit((unsigned char)at[length + 1]))
                return error_set(-EINVAL, "%s has a comma inside its number", key);
            if (wants_results == (field_named(key, true) != FIELD_UNUSED))
                TRY(take_json_pair(self, &row, key, unquote(value)));
        }
        at += length;
        if (*at == '}' && row.bytes) {
            TRY(add_json_row(self, &row));
            row = (baseline_row){0};
        }
        at += *at != '\0';
    }
    return 0;
}

int perftest_take_json(perftest_reader *self, const char *text)
{
    TRY(perftest_finish(self));
    *self = (perftest_reader){.rows = self->rows};
    size_t count = self->rows->count;
    TRY(take_json_pass(self, text, false));
    TRY(take_json_pass(self, text, true));
    return self->rows->count > count ? 0 : error_set(-EINVAL, "perftest's JSON has no results, so that run failed");
}
