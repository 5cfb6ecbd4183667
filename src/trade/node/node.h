/* Runs one process of a cluster. */
#pragma once

#include "trade/agent/agent.h"

/*
 * Polls the process's roles until they finish, one fails, or SIGTERM or SIGINT comes. If the process is a strategy
 * with a command, this process becomes that command. `progress` may be NULL.
 */
int node_run(const cluster *layout, const process_section *process, struct replay_progress *progress);
