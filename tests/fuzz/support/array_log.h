/* Takes the place of a bus member that is alone, since the real one has threads and a disk. Its log is an array. */
#pragma once

#include "bus/bus.h"

/* Empties the log. `on_close` is given the application's context at each bus_close. */
void array_log_start(void (*on_close)(void *context));
