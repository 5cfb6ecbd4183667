/* Names that both reading and printing use. */
#pragma once

#include "base/common.h"

/* A byte of record_settings, and what its values are called. */
typedef struct {
    const char *name;
    size_t offset;
    const char *values[3];
} setting_words;

enum { SETTING_COUNT = 6 };
extern const setting_words setting_list[SETTING_COUNT];

/* A byte of record_settings that is a percentage from 1, or 0 for the usual one. */
typedef struct {
    const char *name;
    size_t offset;
    unsigned usual, most;
} setting_percent;

enum { PERCENT_COUNT = 4 };
extern const setting_percent percent_list[PERCENT_COUNT];

/* "ack", "fill" and so on, or "unknown". */
const char *venue_report_name(unsigned kind);
