/* FIX messages as tests write and read them, with nothing taken from the code under test. */
#pragma once

#include "support/test.h"

enum { WIRE_MAX = 4400 };

/*
 * Turns '|' into the delimiter, fills in <TIME>, <TIME+N> and <TIME-N>, and adds BodyLength and CheckSum where they
 * are absent. Returns the size.
 */
size_t wire_compose(char out[WIRE_MAX], const char *text, int64_t now_ns);

/* The message with '|' for the delimiter, until the next call. Fails the test if its length or checksum is wrong. */
const char *wire_show(const char *data, size_t size);
