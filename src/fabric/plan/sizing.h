/* The arithmetic of a plan's report: queue depths from peak rates, and latency from assumptions about each part. */
#pragma once

#include "fabric/plan/plan.h"

enum {
    SIZING_HEADROOM = 2, /* over the stated peak */
    SIZING_HISTORY_MS = 100,
    SIZING_CARD_DEPTH_MAX = 32768, /* max_qp_wr on ConnectX */
    SIZING_ORDER_BYTES = 128,
    SIZING_HOST_CABLE_M = 3,
    SIZING_UPLINK_M = 10,
    SIZING_CABLE_NS_PER_M = 5,
    SIZING_FIBRE_PS_PER_M = 4897,     /* an index of 1.468 */
    SIZING_MICROWAVE_PS_PER_M = 3337, /* an index of 1.0003 */
    SIZING_RADIO_SPAN_KM = 50,
    SIZING_RADIO_NS = 1000,
};

typedef struct {
    int64_t link_depth, feed_depth;
    int64_t feed_rate; /* bytes a second */
    int64_t feed_history;
    int64_t datagram_bytes; /* of one tick */
    int64_t feed_wire_bps;  /* at the stated peak, with every header */
} plan_queues;

/* Typical of vendors' data sheets. None was measured. */
typedef struct {
    const char *name;
    int adapter_ns; /* each way, with PCIe */
    int switch_ns;
    int header_bytes;
} plan_network;

/* One way, from a posted SEND to its completion at the receiver. */
typedef struct {
    int64_t adapters_ns, wire_ns, cables_ns, switches_ns, total_ns;
    int64_t queued_ns; /* more, if at every output a full packet of another class has just begun */
} plan_latency;

const plan_network *plan_network_of(bool is_roce);
plan_queues fabric_plan_queues(const fabric_plan *self);
/* Through 1 switch within a leaf, or 3 across a spine. */
plan_latency fabric_plan_latency(const fabric_plan *self, bool is_roce, int switches);
int64_t plan_fibre_ns(int64_t length_m);
int64_t plan_microwave_ns(int64_t length_m);
