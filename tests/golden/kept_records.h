/* A journal of the record types that a short day in a real cluster does not bring, under each release's rules. */
#pragma once

#include <stdint.h>

/*
 * Gives the number of its records. With that as `snapshot_records` it ends with a snapshot of the last, which holds
 * orders that work, are in flight, wait and are armed.
 */
uint64_t kept_records_write(const char *path, uint64_t snapshot_records);
