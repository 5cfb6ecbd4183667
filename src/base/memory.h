/* Large tables for the hot path: zeroed, on huge pages where the kernel gives them, and faulted in at start-up. */
#pragma once

#include <stddef.h>

/* Returns NULL, with the error's sentence set, if there is not enough. `purpose` names the table in that sentence. */
void *memory_map(size_t size, const char *purpose);

/* `size` is the one that was mapped. NULL is ignored. */
void memory_unmap(void *memory, size_t size);
