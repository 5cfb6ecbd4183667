/* What holds for the findings of every fabric tool. */
#pragma once

#include "base/text/json.h"
#include "fabric/findings.h"
#include "fuzz/support/fuzz.h"

/* Each says something, and all come out as text and as JSON. Frees them. */
static inline void fuzz_check_findings(findings *found)
{
    for (size_t i = 0; i < found->count; i++)
        REQUIRE(*found->items[i].id && *found->items[i].message);
    REQUIRE_OK(findings_print(fuzz_sink(), found));
    json_t *list = findings_json(found);
    REQUIRE(json_array_size(list) == found->count);
    fuzz_check_json(list);
    findings_free(found);
}
