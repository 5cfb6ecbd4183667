/* What the engineer should know before building a plan. */
#pragma once

#include "fabric/findings.h"
#include "fabric/plan/plan.h"

/* A warning means that the fabric would not carry the stated load. */
void fabric_plan_advise(const fabric_plan *self, findings *out);
