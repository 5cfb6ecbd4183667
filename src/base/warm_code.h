/*
 * A rehearsal runs most of an order's code, but not the branches that only a real order or tick takes. Functions with
 * such branches are kept together, and an idle process fetches them as data, so that they come from its core's cache.
 */
#pragma once

#define KEPT_WARM __attribute__((section("tickwire_warm")))

/* Fetches the next few lines of those in this program or library, and after the last one starts again. */
void warm_code(void);
