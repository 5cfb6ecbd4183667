/* A firing that the log never hears of has moved every later message one number up on the wire. */
#include <stdio.h>

#include "base/clock.h"
#include "desk.h"
#include "trade/fix/wire.h"

enum { ARMED_ORDER = 1, SETTLED_ORDER, WORKING_ORDER };

static unsigned cancels[WORKING_ORDER + 1];

static void count_cancel(void *context, const venue_output *output)
{
    (void)context;
    if (output->stamp.type == FIX_CANCEL)
        cancels[output->command.order_id]++;
}

static void ignore_alarm(void *context, const char *sentence, bool is_doubt)
{
    (void)context, (void)sentence, (void)is_doubt;
}

static rules_id newest_rules(void *context)
{
    (void)context;
    return RULES_NEWEST;
}

static bool look_up(void *context, uint64_t order_id, order_standing *out)
{
    (void)context;
    *out = (order_standing){.terms.order_id = order_id, .state = TW_SENT, .is_cancelling = true};
    return order_id != SETTLED_ORDER;
}

static bool is_patient(void *context)
{
    (void)context;
    return false;
}

static void hear(venue_machine *machine, venue_clocks now, unsigned seq, char type, const char *fields)
{
    char text[512], data[WIRE_MAX];
    snprintf(text, sizeof text, "8=FIX.4.4|35=%c|49=SHFE|56=TW0|34=%u|52=<TIME>|%s", type, seq, fields);
    venue_receive(machine, data, wire_compose(data, text, now.wall_ns), now);
}

static void a_cancel_that_nobody_would_ask_about_goes_again(void **state)
{
    (void)state;
    const venue_clocks now = {1700000000 * NS_PER_S, 1700000000 * NS_PER_S};
    const venue_books books = {.rules = newest_rules, .look_up = look_up, .is_patient = is_patient};
    venue_settings settings = venue_settings_default(0, EXCHANGE_SHFE);
    venue_machine *machine;
    assert_ok(venue_open(&settings, &(venue_hooks){.output = count_cancel, .alarm = ignore_alarm, .books = &books},
                         &machine));
    venue_connected(machine, now);
    hear(machine, now, 1, FIX_LOGON, "98=0|108=30|");
    venue_grant(machine, &(venue_command){.order_id = ARMED_ORDER}, &(tw_condition){.expires_ns = TW_NEVER});
    venue_submit(machine, &(venue_command){.kind = VENUE_CANCEL, .order_id = WORKING_ORDER, .cancel_id = 4}, now);
    venue_submit(machine, &(venue_command){.kind = VENUE_CANCEL, .order_id = SETTLED_ORDER, .cancel_id = 5}, now);

    /* The firing took 2, so the cancels left as 3 and 4, and the second was lost. */
    venue_connected(machine, now);
    hear(machine, now, 2, FIX_LOGON, "98=0|108=30|");
    hear(machine, now, 3, FIX_RESEND_REQUEST, "7=4|16=4|");
    assert_int_equal(cancels[SETTLED_ORDER], 2);
    assert_int_equal(cancels[WORKING_ORDER], 1);
    venue_close(machine);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_cancel_that_nobody_would_ask_about_goes_again)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
