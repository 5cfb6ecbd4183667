/* The exchange's side of `bench wire`, which holds the stopwatch. */
#pragma once

#include "bench/wire/paths.h"

/*
 * Answers the questions on `control` until its other end closes. Every lane starts as `pattern`, with the path added
 * to its port. A pattern that names no interface gives each lane a veth pair.
 */
int far_end_serve(int control, const wire_lane *pattern, bool uses_hardware);
