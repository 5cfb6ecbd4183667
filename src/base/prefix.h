/* Finds what was built or installed with the running program. Nothing installed names its prefix. */
#pragma once

#include <limits.h>

#include "base/common.h"

/* Looks for a folder `name` that holds `file`: beside the program, as in a build, and then in ../share/tickwire. */
bool prefix_find(const char *name, const char *file, char folder[PATH_MAX]);

/*
 * Loads KIND/NAME.so from beside the program or from ../lib/tickwire, or else NAME.so from `folder` if that is not
 * NULL. Gives its struct `symbol`, which starts with this release's version. -ENOENT, with no sentence, if there is
 * none.
 */
int prefix_load_module(const char *kind, const char *name, const char *folder, const char *symbol, const void **out);
