/* The options that every command which replays ticks shares. */
#pragma once

#include "cli/cli.h"
#include "trade/tools/run/plan.h"

/* clang-format off */
#define CLI_INPUT_OPTIONS                                                                                              \
    {"ticks", "FILE", "tick files or a folder of them; without any, generated ticks", true},                           \
    {"instruments", "FILE", "the contracts; without it, built-in ones", false},                                        \
    {"columns", "MAP", "where the tick files' columns are, if their header does not say", false},                      \
    {"instrument-columns", "MAP", "as --columns, for the instruments file", false},                                    \
    {"date", "YYYYMMDD", "the trading day of ticks that have no date", false},                                         \
    {"limit", "TICKS", "stop after this many ticks", false}

#define CLI_LAYOUT_OPTIONS                                                                                             \
    {"transport", "shm|rdma|tcp", "the links of the order path (shm)", false},                                         \
    {"address", "IP", "the local address that rdma and tcp use", false},                                               \
    {"feed", "URL", "the feed that carries ticks, such as a multicast group (shm)", false},                            \
    {"strategy", "COMMAND", "your own program, in place of the built-in quoter", false},                               \
    {"wait", "auto|spin", "spin never sleeps (auto)", false},                                                          \
    {"partitions", "N", "each with an account and a strategy of its own (1)", false},                                  \
    {"disorder", "PERCENT", "of the simulator's reports that come late, twice or swapped", false},                     \
    {"nonsense", "PERCENT", "of its reports that a senseless one follows", false}

#define CLI_REPLAY_OPTIONS                                                                                             \
    CLI_INPUT_OPTIONS,                                                                                                 \
    {"speed", "step|max|N", "step lets each tick settle; N is a multiple of real time (step)", false},                 \
    {"trigger", "software|rtl", "the built-in strategy arms its orders; rtl is the hardware, simulated", false},       \
    {"dir", "DIR", "keep the journal and the cluster file here", false},                                               \
    CLI_LAYOUT_OPTIONS
/* clang-format on */

/* Takes whichever of those the command has. Its operands are the cluster file, and more files for --ticks. */
int cli_run_request(const cli_args *args, run_request *out);

/* The exit status for what run_replay returned. It prints the sentence of a crash or an interruption. */
int cli_run_status(int result);
