/* One direction of a link with resume=: two real sessions, over a byte stream that is chopped up and cut by seed. */
#pragma once

#include <stddef.h>

#include "base/random.h"

enum { RESUMED_MESSAGE_MAX = 128 };

/* There is one such link at a time. */
void resumed_link_start(int64_t now_ns);
bool resumed_link_send(const void *data, size_t size);
/* NULL if there is no message. */
const void *resumed_link_receive(size_t *size);
/* Moves some bytes each way, and cuts the stream now and then. Gives false if a session has ended. */
bool resumed_link_turn(random_source *random, bool may_cut, int64_t now_ns);
