/* Text of any origin in Prometheus's format. */
#pragma once

enum { PROMETHEUS_LABEL_BYTES_MAX = 200, PROMETHEUS_LABEL_ROOM = 2 * PROMETHEUS_LABEL_BYTES_MAX + 32 };

/*
 * Writes name="text", escaped and cut between characters, and returns the zero byte after it. `text` is UTF-8, and
 * `out` has PROMETHEUS_LABEL_ROOM bytes.
 */
char *prometheus_put_label(char *out, const char *name, const char *text);
