/* Behind tw_listen and tw_connect. */
#pragma once

#include "msg/link.h"

int endpoint_listen(tw_ctx *ctx, const msg_url *url, tw_link **out);
int endpoint_connect(tw_ctx *ctx, const msg_url *url, tw_link **out);
