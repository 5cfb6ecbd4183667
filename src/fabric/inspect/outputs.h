/* The forms that an inspection's report takes. Each is drawn from the document that inspect_run gives. */
#pragma once

#include "base/common.h"
#include "base/text/json.h"

typedef int report_writer(FILE *out, const json_t *report);

/* At most 24 lines of 120 characters. */
report_writer report_write_screen;
/* One page, with no script and no reference to another file. */
report_writer report_write_html;
report_writer report_write_prometheus;
/* What report_print_zabbix_item reads. */
report_writer report_write_zabbix;

/* Renames the file into place, since a collector may read it at any moment. */
int report_save(const json_t *report, report_writer *write, const char *path);
/* Prints one value for the Zabbix agent. `key` is such as "errors" or "peer.core2.up". */
int report_print_zabbix_item(FILE *out, const char *path, const char *key);

/* The rest joins the writers' own files. */

#define FOR_EACH_ROW(item, report, key)                                                                                \
    for (size_t item##_at = 0; ((item) = json_array_get(json_object_get(report, key), item##_at)); item##_at++)

/* "" and 0 if the key is absent. */
const char *report_text(const json_t *object, const char *key);
long long report_number(const json_t *object, const char *key);
bool report_flag(const json_t *object, const char *key);
/* "2026-03-02 00:15:00 UTC". Returns `out`. */
const char *report_time(long long time_s, char out[32]);
