/* Logs in to the broker for some questions, and out again. */
#pragma once

#include "ctp/upstream/line.h"
#include "trade/cluster/cluster.h"

typedef struct {
    ctp_line *line;
    const ctp_login *login;
    size_t index; /* of the login */
    uint32_t trading_day;
} broker_visit;

/* Calls `ask` for each of the venue's logins in turn. An error's sentence gains the user's name. */
int broker_visit_all(const venue_section *venue, int (*ask)(const broker_visit *visit, void *context), void *context);

/* Every query about an investor has these two fields. */
#define BROKER_ADDRESS(request, visit)                                                                                 \
    (CTP_PUT((request).BrokerID, (visit)->login->broker), CTP_PUT((request).InvestorID, (visit)->login->investor))
