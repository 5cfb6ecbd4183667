/* What a strategy in Python needs in order to start with no set-up. */
#pragma once

#include "base/common.h"

/* Puts the package that was built or installed with this program first on PYTHONPATH, if there is one. */
int python_offer_package(void);

/* Whether the command starts with a .py file that the shell could not run by itself. */
bool python_must_interpret(const char *command);
