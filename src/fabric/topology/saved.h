/* Reads what `ibnetdiscover` printed, in its default layout (also with -g or -f) or with -p, and ibsim's files. */
#pragma once

#include "fabric/topology/model.h"

/* `out` starts empty, and the caller frees it whatever the result. A damaged record is an error with its line. */
int topology_read_saved(const char *path, topology *out);
