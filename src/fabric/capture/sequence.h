/*
 * The PSNs of one direction of a connection, in fixed memory.
 *
 * A PSN that the capture lacks was either lost on the way to the sniffer, or missed by the sniffer alone. The
 * responder's answer decides: it asks again for the first kind, and acknowledges the second.
 */
#pragma once

#include "fabric/capture/frame.h"

enum { SEQUENCE_WINDOW = 2048, SEQUENCE_TIMED_MAX = 128 };
/* A PSN further than this from the expected one starts a new connection on the same queue pair. */
enum { SEQUENCE_JUMP_MAX = 1 << 18 };

typedef enum { ANSWER_ACK, ANSWER_RNR, ANSWER_SEQUENCE_NAK, ANSWER_FATAL_NAK } answer_kind;

typedef struct {
    uint64_t messages;    /* each once, however often it was sent */
    uint64_t retransmits; /* PSNs that were seen more than once */
    uint64_t resent;      /* frames that went back, whether or not the first attempt was seen */
    uint64_t timeouts;    /* times that the sender went back without having been asked to */
    uint64_t reordered;   /* frames that came late, and that nobody had asked for */
    uint64_t lost;        /* PSNs that a NAK asked for, or that were first seen when sent again */
    uint64_t missed;      /* PSNs that were acknowledged but never seen */
    uint64_t unexplained; /* PSNs that were skipped, with no answer to say why */
} sequence_counts;

/* All zero is empty. A position is a PSN that does not wrap. */
typedef struct {
    bool started, asked_again, is_resending;
    int64_t first, next, latest;
    int64_t acked;                  /* all before it have arrived */
    int64_t read_slack;             /* how many more PSNs the last read may take: that depends on the path's MTU */
    uint64_t old_holes;             /* skipped PSNs that left the window before their answer... */
    int64_t old_holes_end;          /* ...all of them before this */
    uint8_t marks[SEQUENCE_WINDOW]; /* for the positions before `next` */
    uint32_t timed_taken, timed_put;
    struct {
        int64_t position, time_ns;
    } timed[SEQUENCE_TIMED_MAX];
} sequence;

answer_kind answer_kind_of(const frame *response);

void sequence_request(sequence *self, const frame *request, sequence_counts *counts);
/* Gives the time since the answered request was first seen, or -1 if this answer does not time one. */
int64_t sequence_answer(sequence *self, const frame *response, sequence_counts *counts);
/* Whether this could be an answer to a recent request. */
bool sequence_expects(const sequence *self, const frame *response);
/* Judges the PSNs that are still in the window, and leaves it empty. */
void sequence_finish(sequence *self, sequence_counts *counts);
