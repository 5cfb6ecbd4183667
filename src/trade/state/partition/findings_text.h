/* A recovery's findings in words and as JSON. */
#pragma once

#include "trade/schema/findings.h"

enum { RECOVERY_TEXT_SIZE = 400 };

/* One sentence, with the outcome and what is awaited. Returns `text`. */
char *recovery_explain(const recovery_findings *findings, char text[RECOVERY_TEXT_SIZE]);
/* A new JSON object, or null if there was no recovery. */
struct json_t *recovery_json(const recovery_findings *findings);
