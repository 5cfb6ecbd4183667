/* What carries the acceptance cases' connections: memory, or the TCP of tests/net. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { CARRIER_LINKS = 3 };

void carrier_start(void);
void carrier_stop(void);
void carrier_connect(size_t link);
/* Sends the bytes one way, and replaces them with those that arrive. */
void carrier_move(size_t link, bool to_session, char *bytes, size_t size);
/* Ends it on one side, and checks that the other hears of that. */
void carrier_hang_up(size_t link, bool by_session);
