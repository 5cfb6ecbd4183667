/*
 * A rehearsal runs most of an order's code, but not the branches that only a real order or tick takes. Functions with
 * such branches are kept together, and an idle process fetches them as data, so that they come from its core's cache.
 */
#pragma once

#include "base/common.h"

#define KEPT_WARM __attribute__((section("tickwire_warm")))

/* Fetches the next few lines of those in this program or library, and after the last one starts again. */
void warm_code(void);
/* The same for the code on either side of a function that cannot be rehearsed, such as a strategy's. `at` starts as 0.
 */
void warm_code_near(uintptr_t function, size_t *at);
