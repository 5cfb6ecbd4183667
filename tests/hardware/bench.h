/*
 * The RTL beside the software trigger. Every cycle moves frames in and out, also while software uses the registers.
 * It fails the test at a firing that no good frame called for, and at any byte that software would not have sent.
 */
#pragma once

#include "hardware/frames.h"

enum { SENT_KEPT = 128, BENCH_CYCLES_PER_MS = 200 };

typedef struct {
    size_t size;
    uint64_t began_at;
    uint8_t bytes[512];
} sent_frame;

typedef struct {
    const rtl_module *module;
    void *model;
    card_bus bus;
    random_source random;
    rtl_outputs out;
    uint64_t cycle;
    unsigned gap_percent, stall_percent, flaw_percent;
    uint64_t frames_wanted; /* it draws frames until it has had so many */

    test_frame frame; /* that is coming in */
    size_t frame_at;
    uint64_t frames, bad_frames, decided_at;

    fix_writer writer;
    trigger software;
    tcp_frame head; /* of the next segment */
    int64_t clock_ns;
    uint64_t clock_set_at;
    uint64_t armed, hit, owed; /* as the hardware has them now */
    uint64_t owed_since[ARMED_SLOTS], may_fire_until[ARMED_SLOTS];

    sent_frame sent[SENT_KEPT], spoiled;
    uint64_t firings, sent_count, compared, spoiled_count, late_revocations;
} bench;

void bench_open(bench *self, uint64_t seed, bool is_fixt);
void bench_close(bench *self);
void bench_wait(bench *self, uint64_t cycles);
/* Starts this frame in the next cycle. No other may be coming in. */
void bench_give(bench *self, const test_frame *frame);

/* The slot must be free. */
void bench_grant(bench *self, uint64_t slot, const tw_condition *when);
void bench_revoke(bench *self, uint64_t slot);
/* Reads the firings, and compares each one's frame with software's. */
void bench_compare(bench *self);
/* Takes the connection back, moves all its numbers and the clock as software's own sending would, and lends it again.
 */
void bench_send_by_software(bench *self, unsigned credit);
/* Lets all that is owed go out, and checks that it has. */
void bench_drain(bench *self);
