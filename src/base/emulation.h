/* Whether this host's timings are an emulator's, which must never pass for hardware's. */
#pragma once

#include <stdbool.h>

/* True in the lab's guests, which set TICKWIRE_EMULATED, and for RDMA on a host with no card. */
bool timings_are_emulated(bool uses_rdma);
