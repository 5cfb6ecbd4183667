/* The flows of a capture. A flow is one direction: all that one address sends to one queue pair or port. */
#pragma once

#include "base/hash_map.h"
#include "fabric/capture/sequence.h"

enum { FLOWS_MAX = 100000, FLOW_RECENT = 16, ADDRESS_TEXT_SIZE = 48, FLOW_NAME_SIZE = 128 };

typedef enum { OWN_NOT, OWN_LINK, OWN_FEED } own_protocol;

typedef struct flow flow;

/* All that one address sends to another. */
typedef struct route {
    struct route *older;
    struct route *back; /* the other way, or NULL if nothing went that way */
    uint32_t index;
    carrier carrier;
    uint8_t source[ADDRESS_SIZE], destination[ADDRESS_SIZE];
    flow *unpaired; /* flows whose other direction is not known, the last to be active first */
    uint64_t unpaired_dscps, unpaired_priorities; /* known at the end */
} route;

/* What a receiver says about the flow that goes the other way. */
typedef struct {
    uint64_t naks, fatal_naks, rnr_naks, cnps;
    uint8_t fatal_code;
} complaints;

struct flow {
    route *route;
    flow *peer; /* the other direction, or NULL */
    flow *next_unpaired, **unpaired_link;
    uint32_t id; /* the destination QP; or the source port, then the destination port */
    carrier carrier;
    own_protocol own;
    bool is_connected;
    int16_t vlan;
    uint64_t dscps, priorities; /* a bit for each that was seen, but for those of CNPs */

    uint64_t frames, bytes, ecn_marks, feed_repairs;
    complaints carried;
    sequence_counts counts;
    struct {
        uint64_t count, sum_ns, min_ns, max_ns;
    } ack_time;

    sequence *requests; /* NULL until the first */
    bool was_proposed;  /* by a connection manager's request... */
    uint32_t proposal;  /* ...with this id */
    bool ip_id_varies;
    uint64_t recent[FLOW_RECENT];
    struct {
        bool started, has_records, has_markers;
        uint32_t next, next_record, timed_end;
        int64_t timed_ns; /* 0 if nothing is being timed */
    } tcp;
};

/* All zero is empty. */
typedef struct {
    flow **items;
    size_t count, capacity;
    route *newest_route;
    hash_map routes, by_id;
} flow_table;

/* NULL if there is no such flow yet. */
flow *flows_find(const flow_table *self, const frame *seen, uint32_t id);
/* Starts a flow, in place of any with that id. It goes the way that the frame does, or with `backwards` the other. */
int flows_start(flow_table *self, const frame *seen, bool backwards, uint32_t id, flow **out);
/* The flow that goes the other way with this id, or NULL. */
flow *flows_find_back(const flow_table *self, const flow *forth, uint32_t id);
void flows_free(flow_table *self);

/* Puts a flow that has no peer at the head of its route's list. */
void flow_offer(flow *self);
void flow_pair(flow *self, flow *other);
/* What was said about this flow; or, if its other direction is not known, what it said itself. */
const complaints *flow_complaints(const flow *self);
void flow_name(const flow *self, char out[FLOW_NAME_SIZE]);

void route_address_text(const route *self, const uint8_t *address, char out[ADDRESS_TEXT_SIZE]);
const char *carrier_name(carrier which);
