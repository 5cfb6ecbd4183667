/*
 * Three network namespaces in a row: near, which this thread stays in, a router, and far. The stack is on near's
 * interface "near". With DPDK that is a tap, and the card is a veth that DPDK reads as a packet socket.
 */
#pragma once

#include "net/net.h"
#include "support/test.h"

#define NEAR_IP "10.88.1.2"
#define ROUTER_IP "10.88.1.1"
#define FAR_IP "10.88.2.2"

typedef enum { NEAR, ROUTER, FAR } place;

extern net_stack *bed_stack;
extern net_config bed_config;

/* `kind` is "xdp", "generic" or "dpdk". Without the module or the privilege it says so and exits as skipped. */
void bed_open(const char *kind);
void bed_close(void);

/* Runs a shell command there, and gives whether it succeeded. */
bool bed_try(place where, const char *command);
#define bed_run(where, command) assert_true(bed_try(where, command))
/* It does not block. */
int bed_socket(place where, int type);
struct sockaddr_in bed_address(const char *ip, int port);
/* A listener, on a port that is new each time. */
int bed_listen(place where, const char *ip, struct sockaddr_in *address);

/* The stack's chores, on a clock that runs fast so that retransmissions take less of the test's time. */
void bed_turn(void);
/* bed_turn, for a loop that waits. It fails the test once `*since_ns`, which starts at 0, is a minute old. */
void bed_wait(int64_t *since_ns);
#define BED_UNTIL(condition)                                                                                           \
    for (int64_t waiting_since_ns = 0; !(condition);)                                                                  \
    bed_wait(&waiting_since_ns)

/* Connects through the stack, and gives the kernel's end. */
int bed_connect(int listener, const struct sockaddr_in *address, uint32_t session, net_connection **out);
