/* What session.c shares with session_input.c. */
#pragma once

#include "trade/fix/session.h"

enum { HEARTBEAT_MAX_S = 86400 };

/* In `early`, before each message. */
typedef struct {
    uint32_t seq, size;
} early_header;

PRINTF_LIKE(2, 3) COLD void fix_trouble(fix_session *self, const char *format, ...);
void fix_send_admin(fix_session *self, uint8_t type, const fix_admin *admin, const fix_message *cause);
void fix_send_text(fix_session *self, uint8_t type, const char *text);
void fix_send_logon(fix_session *self, bool reset);
void fix_hang_up(fix_session *self);
void fix_give_up(fix_session *self, const char *why);
void fix_reset_sequences(fix_session *self);
void fix_ask_for_gap(fix_session *self);
