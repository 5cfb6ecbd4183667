#include "bench/wire/paths.h"

const wire_path wire_paths[] = {
    [WIRE_PATH_BARE] = {.name = "bare",
                        .about = "one spinning thread on kernel sockets, which answers with fixed bytes",
                        .open_far = kernel_port_open},
    {.name = "sockets",
     .about = "the live feed, a strategy, the risk checks, the journal and FIX, on kernel sockets",
     .open_far = kernel_port_open},
};
const unsigned wire_path_count = COUNT_OF(wire_paths);
_Static_assert(COUNT_OF(wire_paths) <= WIRE_PATHS_MAX, "each path has a row in the result");
