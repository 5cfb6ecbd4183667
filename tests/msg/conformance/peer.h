/*
 * The far end of each conformance test. A launcher, which is a child of the test or runs on another host, forks one
 * process for each role. It never opens a link itself, because RDMA devices do not survive a fork.
 */
#pragma once

#include "base/common.h"

typedef enum {
    ROLE_ECHO,         /* until the tester's last message */
    ROLE_SINK,         /* says "ready", then checks `count` patterned messages and the clean end */
    ROLE_SOURCE,       /* sends `count` patterned messages and closes at once */
    ROLE_SOURCE_HANG,  /* sends them, and waits to be killed */
    ROLE_SLOW_ECHO,    /* lets the tester fall asleep before each answer */
    ROLE_GARBAGE,      /* sends one good message, then bytes that are none; `count` is the seed */
    ROLE_STRANGER,     /* sends garbage in place of a handshake, and waits for the hang-up */
    ROLE_EXPECT_ERROR, /* the link must end with -count */
    ROLE_COUNT,
} peer_role;

typedef struct {
    int32_t role, signal; /* a signal of 0 starts the role, and -1 waits for it */
    int64_t count;
    char url[512], context[64];
} peer_request;

/* Runs in a process of its own, and gives the exit status. */
int peer_play(const peer_request *request);

/* Each gives a control socket, or an error. */
int launcher_fork(void);
int launcher_connect(const char *host_and_port);
/* Serves one tester. */
int launcher_listen(const char *host_and_port);

/* For a wait, gives the peer's exit status, or 128 plus the signal that killed it. */
int launcher_ask(int control, const peer_request *request);
