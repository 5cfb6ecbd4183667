/* For a program that acts for people who log in to it. */
#pragma once

#include "trade/cluster/operators.h"

/* The least role that the cores allow a command of `admin`, such as "halt". */
operator_role command_least_role(const char *command);

/*
 * Checks a key against the operator's key file, and gives 0 or -EACCES. Either way it tells partition 0, if that has a
 * primary, for the audit. That may block for a second.
 */
int operator_log_in(const cluster *layout, const char *name, const char *key, const char *origin, operator_role *out);
