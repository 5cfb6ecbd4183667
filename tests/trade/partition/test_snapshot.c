/* A partition's snapshot, followed by the rest of the log, must give the same state as the whole log. */
#include <stdlib.h>

#include "rig.h"

static void a_snapshot_at_any_record_leads_to_the_same_state(void **unused)
{
    (void)unused;
    for (uint64_t seed = 1; seed <= 4; seed++) {
        rig *desk = rig_open((rig_options){.seed = seed, .disorder_percent = 20, .nonsense_percent = 2});
        record_login login = {.session = seed, .account = 1};
        record_settle settle = {.next_trading_day = 20181015, .flags = SETTLE_AT_LAST_PRICE};
        record_tick tick = {.time_ns = 1, .mark = {.symbol = "ru1901", .last = 1000000, .trading_day = 20181012}};
        assert_ok(rig_submit(desk, PRODUCER_FEED, RECORD_TICK, &tick, sizeof tick));
        assert_ok(rig_submit(desk, PRODUCER_PRIMARY, RECORD_LOGIN, &login, sizeof login));
        rig_trade(desk, 60);
        assert_ok(rig_submit(desk, PRODUCER_PRIMARY, RECORD_SETTLE, &settle, sizeof settle));
        rig_trade(desk, 40);
        rig_lose_power(desk, desk->count - 20);
        rig_recover(desk);
        assert_ok(rig_submit(desk, PRODUCER_PRIMARY, RECORD_LOGIN, &login, sizeof login));
        for (size_t count = desk->setup_count + seed % 2; count <= desk->count; count += 2)
            rig_check_replay(desk, count);
        rig_close(desk);
    }
}

static void a_snapshot_that_is_cut_short_is_refused(void **unused)
{
    (void)unused;
    rig *desk = rig_open((rig_options){.seed = 1});
    rig_trade(desk, 50);
    rig_snapshot whole = rig_save(desk->state);
    assert_int_equal(rig_load(desk->state, (rig_snapshot){whole.bytes, whole.size / 2}), -EBADMSG);
    assert_ok(rig_load(desk->state, whole));
    rig_check_replay(desk, desk->setup_count);
    free(whole.bytes);
    rig_close(desk);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_snapshot_at_any_record_leads_to_the_same_state),
        cmocka_unit_test(a_snapshot_that_is_cut_short_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
