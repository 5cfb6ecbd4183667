/* The rig's timed account, as a CTP client of the drop-in library. */
#pragma once

#include "bench/rig.h"

typedef struct ctp_client ctp_client;

/* Returns once it has logged in. Close it whatever the result. */
int ctp_client_open(rig *bed, ctp_client **out);
void ctp_client_close(ctp_client *self);
/* As rig_send_order and rig_await_order together. */
int ctp_client_trade(ctp_client *self);
