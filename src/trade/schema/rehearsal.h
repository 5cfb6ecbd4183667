/*
 * A rehearsal is a made-up order that runs through the real code, so that the next real one finds that code in the
 * cache. It is never journaled, booked, reported or sent to an exchange. At each stage it bears REHEARSAL in place of
 * the number that a real order has there: the request's number, the order's id and the output's number.
 */
#pragma once

#include "base/common.h"

#define REHEARSAL UINT64_MAX

static inline bool is_rehearsal(uint64_t number)
{
    return number == REHEARSAL;
}
