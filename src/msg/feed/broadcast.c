#include "msg/feed/broadcast.h"

#include <stdio.h>
#include <sys/mman.h>

#include "base/error.h"
#include "msg/mirror.h"

int broadcast_map(broadcast_memory *memory, int fd, size_t ring_bytes, int protection)
{
    void *control = mmap(NULL, BROADCAST_CONTROL_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (control == MAP_FAILED)
        return error_errno("cannot map the feed's memory");
    *memory = (broadcast_memory){.control = control, .ring_bytes = ring_bytes};
    return mirror_map(fd, BROADCAST_CONTROL_BYTES, ring_bytes, protection, ring_bytes, &memory->ring);
}

void broadcast_unmap(broadcast_memory *memory)
{
    if (memory->control)
        munmap(memory->control, BROADCAST_CONTROL_BYTES);
    mirror_unmap(memory->ring, memory->ring_bytes);
    *memory = (broadcast_memory){0};
}

const char *broadcast_seat_space(char out[BROADCAST_SPACE_MAX], unsigned seat)
{
    snprintf(out, BROADCAST_SPACE_MAX, "s%u", seat);
    return out;
}
