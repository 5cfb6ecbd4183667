/* Sealed shared memory, and rings mapped twice in a row, so that no record is ever split at the end. */
#pragma once

#include "base/common.h"

/* Gives a memfd of `size` zero bytes that can neither shrink nor grow. More seals may be added. */
int mirror_create(size_t size);
/* Refuses a peer's descriptor unless it has `size` bytes and cannot shrink, since that would raise SIGBUS. */
int mirror_check(int fd, size_t size);
/* Maps `size` bytes at `offset` twice, and faults in the first `warm`. `protection` is as for mmap. */
int mirror_map(int fd, size_t offset, size_t size, int protection, size_t warm, char **out);
/* NULL is ignored. */
void mirror_unmap(char *memory, size_t size);
