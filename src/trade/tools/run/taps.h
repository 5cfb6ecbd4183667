/* The network of a run with `--trigger rtl`: a tap from each gateway's process to the kernel, in a namespace. */
#pragma once

#include "trade/tools/run/plan.h"

/* The kernel's end of the first tap, where the exchange simulator listens. */
#define TAPS_KERNEL_ADDRESS "10.98.0.1"

/* Checks that the run can have it, and enters the namespace. */
int taps_begin(const run_request *request);
/* Makes the tap with this number, and gives its name. */
int taps_add(unsigned number, char name[NET_NAME_SIZE]);
