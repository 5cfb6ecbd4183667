/* Where work that can wait should run. */
#pragma once

#include "trade/cluster/cluster.h"

/*
 * Keeps those of `cores` that disturb the order path least, and gives their count: the ones with none of its roles, or
 * failing that the ones with only strategies, or failing that all.
 */
unsigned cluster_spare_cores(const cluster *layout, int *cores, unsigned count);

/*
 * Whether the file lets the process stay awake in trading hours: it is pinned, and says nothing of how to wait. Where
 * the cluster takes all `cores` of the host, the first is left to everything else.
 */
bool process_keeps_hours(const cluster *layout, const process_section *process, unsigned cores);
