/* The objects that the drop-in libraries' factories give. Each is NULL if there is no memory. */
#pragma once

#include "ctp/table/table.h"

/* A CThostFtdcTraderApi. `flow_path` starts the name of the file that THOST_TERT_RESUME continues from. */
void *ctp_trader_create(enum ctp_version version, const char *flow_path);
/* A CThostFtdcMdApi. */
void *ctp_market_create(enum ctp_version version);
