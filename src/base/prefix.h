/* Finds what was built or installed with the running program. Nothing installed names its prefix. */
#pragma once

#include <limits.h>

#include "base/common.h"

/* Looks for a folder `name` that holds `file`: beside the program, as in a build, and then in ../share/tickwire. */
bool prefix_find(const char *name, const char *file, char folder[PATH_MAX]);
