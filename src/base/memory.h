/* Large tables for the hot path: zeroed, on huge pages where the kernel gives them, and faulted in at start-up. */
#pragma once

#include <stddef.h>

/* Returns NULL, with the error's sentence set, if there is not enough. `purpose` names the table in that sentence. */
void *memory_map(size_t size, const char *purpose);

/* From now on this thread's tables take memory only as they are used. For background work, where a fault costs nothing.
 */
void memory_take_lazily(void);

/*
 * Maps the start of a file on tmpfs for writing, faulted in, and on huge pages where the kernel gives them. Those also
 * let the kernel clear a killed process away quickly. Returns NULL with errno set. Release it with munmap.
 */
void *memory_map_file(int fd, size_t size);

/* `size` is the one that was mapped. NULL is ignored. */
void memory_unmap(void *memory, size_t size);
