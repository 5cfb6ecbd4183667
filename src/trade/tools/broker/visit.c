#include "trade/tools/broker/visit.h"

#include "base/clock.h"
#include "base/error.h"

#define CONNECT_WAIT_NS (10 * NS_PER_S)

static int take_login(void *visit, const void *row)
{
    ((broker_visit *)visit)->trading_day = ctp_day_read(((const struct ctp_rsp_user_login *)row)->TradingDay);
    return 0;
}

static int call(broker_visit *visit, const venue_section *venue, int (*ask)(const broker_visit *, void *),
                void *context)
{
    const char *fronts = visit->login->front[0] ? visit->login->front : venue->address;
    TRY(ctp_fronts_check(fronts));
    TRY(ctp_line_connect(visit->line, fronts, CONNECT_WAIT_NS));
    TRY(ctp_line_log_in(visit->line, visit->login, take_login, visit));
    return ask(visit, context);
}

int broker_visit_all(const venue_section *venue, int (*ask)(const broker_visit *visit, void *context), void *context)
{
    ctp_library library;
    ctp_logins logins;
    TRY(ctp_library_load(&library, venue->library, false, venue->plugin_options));
    int result = ctp_logins_load(venue->logins, &logins);
    for (size_t i = 0; i < logins.count && result == 0; i++) {
        ctp_line line;
        ctp_line_init(&line, &library);
        saved_error called = error_save(call(&(broker_visit){&line, &logins.items[i], i, 0}, venue, ask, context));
        ctp_line_destroy(&line);
        if ((result = error_restore(&called)) < 0)
            error_write_prefix("user %s", logins.items[i].user);
    }
    ctp_logins_free(&logins);
    return result;
}
