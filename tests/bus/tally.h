/* A small state machine for tests: a digest of every record, which notices a lost, doubled or reordered one. */
#pragma once

#include "bus/app.h"

enum { TALLY_PRODUCERS = 8, TALLY_TYPE = 7, TALLY_DATA_MAX = 96 };

typedef struct {
    uint64_t sequence;
    uint64_t digest;  /* of the application's records, without their sequence and epoch */
    uint64_t records; /* the application's */
    uint64_t faults;  /* records out of order, or with other bytes than tally_data gives */
    uint64_t numbers[TALLY_PRODUCERS];
    uint32_t epoch, recoveries;
} tally;

/* Bytes of filler in each snapshot, so that it takes several blocks and frames. */
extern size_t tally_ballast;

bus_app tally_app(tally *self);
void tally_apply(void *context, const bus_record *record);

/* The data of a producer's record, whose length varies with its number. */
size_t tally_data(uint32_t producer, uint64_t number, uint8_t out[TALLY_DATA_MAX]);
