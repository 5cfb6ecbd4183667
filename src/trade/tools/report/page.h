/* A finished run as one HTML page of bounded size, which has no script and fetches nothing. */
#pragma once

#include "trade/tools/run/outcome.h"

/* Replaces the file at plan->report. The journals must still be there. */
int page_write(const run_plan *plan, const run_outcome *outcome);
