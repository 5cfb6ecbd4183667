/* What the readers of a plan's plan.json share. */
#pragma once

#include "base/text/json.h"

enum { PLAN_VERSION = 1 };

/* Reads FOLDER/plan.json, if it has a version that this program knows. The caller releases `*out` in any case. */
int plan_document_read(const char *folder, json_t **out);
/* json_unpack, with a sentence. */
int plan_unpack(json_t *value, const char *format, ...);
int plan_parse_guid(const char *text, uint64_t *out);
