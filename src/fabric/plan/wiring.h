/* The steps of a layout that decide numbers: of hosts, switch ports and cables. What the last plan had, stays. */
#pragma once

#include "fabric/plan/plan.h"

/* Before hosts are placed: gives each its number, and the cables that it had. */
int wiring_inherit(fabric_plan *self);
/* Once every host port has a leaf: gives each new cable its ports and its number. */
void wiring_finish(fabric_plan *self);
/* How many cables are where the last plan had them. New ones are numbered from `*first_new`. */
int wiring_count_kept(const fabric_plan *self, int *first_new);
