/* Reads a packet capture in one pass, and says what went wrong on the wire. Memory follows the number of flows. */
#pragma once

#include "base/histogram.h"
#include "fabric/capture/flows.h"
#include "fabric/findings.h"

/* The pauses of one priority, or of the whole link. */
typedef struct {
    uint64_t count;
    uint8_t sender[MAC_SIZE]; /* of the last */
    bool is_held;
    int64_t held_since_ns, last_ns, longest_hold_ns;
} pause_record;

/* All zero is empty. It is too large for the stack. */
typedef struct {
    uint64_t frames, rdma_frames, grh_frames, short_frames, own_frames;
    uint64_t frames_by_carrier[CARRIER_COUNT];
    uint64_t sniffer_copies, sniffer_drops;
    int64_t first_ns, last_ns;
    uint64_t cnp_dscps; /* a bit for each */
    histogram ack_time_ns;
    flow_table flows;

    uint64_t pause_frames, pfc_frames;
    pause_record link_pauses, priority_pauses[PRIORITY_COUNT];
    struct {
        uint64_t frames;
        uint8_t priorities;          /* all that anybody announced */
        bool has_firm;               /* somebody will not adapt, and announced... */
        uint8_t firm_priorities;     /* ...these */
        uint8_t disputed_priorities; /* on which two such announcements differ */
    } dcbx;

    /* Known at the end. */
    complaints complaints;
    sequence_counts counts;
    uint64_t ecn_marks;

    char stop_reason[256]; /* why the rest of the file could not be read, or "" */
    bool is_cut_off;
} capture;

typedef void capture_watcher(uint64_t number, const frame *seen);

/* Reads pcap or pcapng, gzipped or not; "-" is standard input. `watch`, which may be NULL, is shown each frame. */
int capture_read(capture *self, const char *path, capture_watcher *watch);
void capture_free(capture *self);

/* capture_read is these two: one for each frame, and then the other. */
int capture_add(capture *self, const frame *seen);
void capture_finish(capture *self);

void capture_judge(const capture *self, const char *path, findings *out);
/* A new object, or NULL if memory ran out. */
struct json_t *capture_json(const capture *self, const findings *found);
/* All but the findings. */
int capture_print(FILE *out, const capture *self);

enum { BITS_TEXT_SIZE = 256 };
/* The numbers of the bits that are set, as "2, 4, 5". Gives `out`. */
const char *bits_text(uint64_t bits, char out[BITS_TEXT_SIZE]);
