/* One host, live or saved: its RDMA ports with their counters, and the doctor's checks. */
#pragma once

#include <sched.h>

#include "fabric/findings.h"
#include "net/net.h"

enum { HOST_NAME_SIZE = 72, HOST_UNKNOWN = -1 };

typedef enum { COUNTER_COUNTING, COUNTER_UNAVAILABLE, COUNTER_SATURATED } host_counter_state;

typedef struct {
    char name[HOST_NAME_SIZE]; /* of its file in counters/ or hw_counters/; no two of a port are alike */
    host_counter_state state;
    uint64_t value;      /* 0 if unavailable. In bytes for port_xmit_data and port_rcv_data, whose files count words. */
    const char *meaning; /* what a rise says is wrong, or NULL if it counts no fault */
} host_counter;

typedef struct {
    char device[HOST_NAME_SIZE];
    int number;
    char state[HOST_NAME_SIZE];          /* "ACTIVE", "INIT", "DOWN"... or "unknown" */
    char physical_state[HOST_NAME_SIZE]; /* "LinkUp", "Polling"... or "unknown" */
    char link_layer[HOST_NAME_SIZE];     /* "InfiniBand", "Ethernet" or "unknown" */
    char interface[HOST_NAME_SIZE];      /* the network interface, or "" */
    int64_t rate_mbps, mtu;              /* or HOST_UNKNOWN */
    int gid_index;                       /* of the best routable RoCE v2 address, or HOST_UNKNOWN */
    char gid[HOST_NAME_SIZE];
    host_counter *counters;
    size_t counter_count;
} host_port;

enum { HOST_BYPASSES_MAX = 16 };

/* A process that bypasses the kernel. */
typedef struct {
    char process[HOST_NAME_SIZE], dpdk[512];
    net_config config; /* without its texts */
} host_bypass;

/* All zero asks for the defaults. The texts must outlive the host. */
typedef struct {
    const char *root;              /* a saved tree, or NULL for this host */
    const char *save;              /* a new folder that gets a copy of what is read, or NULL */
    cpu_set_t cores;               /* the trading cores. If there are none, the isolated ones are taken, or else all. */
    const char *service;           /* the unit whose memlock limit counts; by default each tickwire*.service */
    const char *firmware, *driver; /* the expected versions, with commas between them, or NULL */
    int64_t rate_mbps;             /* the expected rate, or 0 */
    const char *qos_file;          /* saved output of mlnx_qos or dcb, or NULL */
    const char *ethtool_file;      /* saved output of ethtool -S, or NULL */
    int dscp;                      /* of orders; 0 for that of class=order */
    int64_t jitter_ns;             /* how long to measure each trading core's stalls, or 0 */
    host_bypass bypasses[HOST_BYPASSES_MAX];
    size_t bypass_count;
} host_request;

typedef struct host host;

/* Reads the cards and ports. It fails only if the request is bad: a file that cannot be read becomes a finding. */
int host_open(const host_request *request, host **out);
/* NULL is ignored. */
void host_close(host *self);

size_t host_port_count(const host *self);
const host_port *host_port_at(const host *self, size_t index);

/* Runs every check, once. It fails only if a file that the request names is bad, or if saving fails. */
int host_check(host *self, findings *found);

/* After host_check: a new object of what was seen, without the findings, or NULL if memory ran out. */
struct json_t *host_json(const host *self);
/* After host_check: a line for each port, and for each measured core. */
void host_print(FILE *out, const host *self);
