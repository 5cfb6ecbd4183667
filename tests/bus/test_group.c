/* Several members over real links, polled by one thread. Kills and pauses are in tests/system/test_etcd.py. */
#include <stdio.h>
#include <tickwire/msg.h>
#include <unistd.h>

#include "bus/disk/origin.h"
#include "bus/fixture.h"

enum { MEMBERS = 3 };

static member group[MEMBERS];

static void poll_all(void)
{
    for (int turn = 0, work = 1; work && turn < 100; turn++) {
        work = 0;
        for (member *each = group; each < group + MEMBERS; each++)
            work += each->bus ? bus_poll(each->bus, clock_now_ns()) : 0;
    }
}

#define GROUP_UNTIL(condition) POLL_UNTIL(poll_all(), condition)

static int prepare(void **unused)
{
    (void)unused;
    static const char *const names[MEMBERS] = {"a", "b", "c"};
    static char urls[MEMBERS][64], file[PATH_MAX];
    assert_ok(path_format(file, "%s/membership", test_folder()));
    for (member *each = group; each < group + MEMBERS; each++) {
        member_prepare(each);
        assert_ok(tw_open(NULL, &each->config.ctx));
        each->config.node = names[each - group];
        each->config.membership.file = file;
        /* Longer than any test, so that a loaded machine causes no failover. A close is noticed without it. */
        each->config.failure_timeout_ns = 100 * NS_PER_S;
        each->config.member_count = MEMBERS;
        for (int other = 0; other < MEMBERS; other++) {
            snprintf(urls[other], sizeof urls[other], "shm://bus-test-%d-%s", getpid(), names[other]);
            each->config.members[other] = (bus_member){names[other], urls[other]};
        }
    }
    return 0;
}

static int finish(void **unused)
{
    (void)unused;
    for (member *each = group; each < group + MEMBERS; each++) {
        if (each->bus)
            member_close(each);
        tw_destroy(each->config.ctx);
    }
    return 0;
}

static member *primary(void)
{
    member *newest = NULL;
    for (member *each = group; each < group + MEMBERS; each++)
        if (each->bus && bus_ready(each->bus) && (!newest || each->state.epoch > newest->state.epoch))
            newest = each;
    return newest;
}

/* The open members, and only they, are in sync and have the same state. */
static bool settled(void)
{
    if (!primary())
        return false;
    bus_status status = member_status(primary());
    for (int at = 0; at < MEMBERS; at++)
        if (status.members[at].in_sync != (group[at].bus != NULL) ||
            (group[at].bus && memcmp(&group[at].state, &primary()->state, sizeof(tally)) != 0))
            return false;
    return status.commit == status.sequence;
}

static void open_all(void)
{
    for (member *each = group; each < group + MEMBERS; each++)
        member_open(each);
    GROUP_UNTIL(settled());
}

static void feed_to(uint64_t last)
{
    member *leader = primary();
    while (bus_accepted(leader->bus, 1) < last)
        if (member_submit(leader, 1) != 0)
            GROUP_UNTIL(member_submit(leader, 1) == 0);
    GROUP_UNTIL(settled());
    assert_int_equal(leader->state.digest, digest_of(last));
}

static void a_record_is_applied_only_when_all_hold_it(void **unused)
{
    (void)unused;
    open_all();
    assert_ptr_equal(primary(), &group[0]);
    assert_int_equal(bus_primary(group[2].bus), 0);
    assert_int_equal(member_submit(&group[1], 1), BUS_NOT_PRIMARY);
    assert_int_equal(member_submit(&group[0], 1), 0);
    MEMBER_UNTIL(&group[1], member_status(&group[1]).sequence == 2);
    MEMBER_UNTIL(&group[0], member_status(&group[0]).members[1].lag == 0);
    assert_int_equal(member_status(&group[0]).members[2].lag, 1);
    assert_int_equal(bus_accepted(group[0].bus, 1), 1);
    assert_int_equal(group[0].state.records + group[1].state.records, 0);
    feed_to(60000);
}

static void a_sync_is_done_only_when_every_member_has_archived(void **unused)
{
    (void)unused;
    for (member *each = group; each < group + MEMBERS; each++)
        each->config.archive_interval_ns = 3600 * NS_PER_S;
    open_all();
    for (uint64_t records = 10; records <= 20; records += 10) {
        assert_int_equal(member_submit(&group[0], 1), 0);
        feed_to(records);
        uint64_t ticket = bus_sync_request(group[0].bus);
        MEMBER_UNTIL(&group[0], member_status(&group[0]).archived == records + 1);
        MEMBER_UNTIL(&group[1], member_status(&group[1]).archived == records + 1);
        bus_poll(group[0].bus, clock_now_ns());
        assert_false(bus_synced(group[0].bus, ticket));
        GROUP_UNTIL(bus_synced(group[0].bus, ticket));
        assert_int_equal(member_status(&group[2]).archived, records + 1);
        assert_false(bus_synced(group[1].bus, ticket));
    }
}

static void handover_loses_nothing_and_keeps_the_old_primary(void **unused)
{
    (void)unused;
    open_all();
    for (int at = 0; at < 500; at++)
        assert_int_equal(member_submit(&group[0], 1), 0);
    assert_int_equal(bus_handover(group[0].bus, "nobody"), -ENOENT);
    assert_int_equal(bus_handover(group[1].bus, "c"), -EPERM);
    assert_ok(bus_handover(group[0].bus, "c"));
    assert_int_equal(member_submit(&group[0], 1), BUS_NOT_PRIMARY);
    GROUP_UNTIL(primary() == &group[2] && settled());
    assert_int_equal(group[2].state.numbers[1], 500);
    assert_int_equal(group[2].state.epoch, 2);
    assert_false(bus_ready(group[0].bus));
    feed_to(1000);
}

static void a_member_that_was_away_catches_up_from_the_archive(void **unused)
{
    (void)unused;
    for (member *each = group; each < group + MEMBERS; each++)
        each->config.segment_bytes = 700000;
    open_all();
    feed_to(100);
    member_close(&group[0]);
    GROUP_UNTIL(settled());
    feed_to(50000);
    member_open(&group[0]);
    GROUP_UNTIL(settled());
    assert_int_equal(member_status(&group[0]).role, BUS_ROLE_BACKUP);
    assert_int_equal(member_status(&group[0]).snapshot, 0);
}

static void a_new_member_takes_a_snapshot_when_the_start_is_gone(void **unused)
{
    (void)unused;
    for (member *each = group; each < group + MEMBERS; each++) {
        each->config.segment_bytes = 100000;
        each->config.retain_bytes = 1;
        each->config.snapshot_records = each == &group[2] ? 1000000 : 10000;
    }
    open_all();
    feed_to(100);
    member_close(&group[2]);
    feed_to(40000);
    GROUP_UNTIL(member_status(&group[0]).snapshot > 30000);
    member_open(&group[2]);
    feed_to(41000);
    assert_true(member_status(&group[2]).snapshot > 30000);
    member_close(&group[2]);
    member_open(&group[2]);
    GROUP_UNTIL(bus_handover(group[0].bus, "c") == 0);
    GROUP_UNTIL(primary() == &group[2]);
    assert_int_equal(bus_accepted(group[2].bus, 1), 41000);
}

static void disk_durability_and_snapshots_work_together(void **unused)
{
    for (member *each = group; each < group + MEMBERS; each++)
        each->config.durability = BUS_DURABILITY_DISK;
    a_new_member_takes_a_snapshot_when_the_start_is_gone(unused);
}

static void too_few_members_commit_nothing(void **unused)
{
    (void)unused;
    open_all();
    member_close(&group[2]);
    feed_to(10);
    member_close(&group[1]);
    assert_int_equal(member_submit(&group[0], 1), 0);
    GROUP_UNTIL(member_status(&group[0]).alarms & BUS_ALARM_TOO_FEW);
    while (member_submit(&group[0], 1) == 0)
        poll_all();
    assert_int_equal(member_submit(&group[0], 1), BUS_FULL);
    assert_int_equal(group[0].state.numbers[1], 10);
    uint64_t accepted = bus_accepted(group[0].bus, 1);
    member_open(&group[2]);
    GROUP_UNTIL(settled());
    assert_int_equal(group[2].state.digest, digest_of(accepted));
}

static void a_member_gets_one_timeout_to_find_the_others(void **unused)
{
    (void)unused;
    member_open(&group[1]);
    poll_all();
    assert_int_equal(member_status(&group[1]).alarms & BUS_ALARM_TOO_FEW, 0);
    bus_poll(group[1].bus, clock_now_ns() + group[1].config.failure_timeout_ns);
    assert_true(member_status(&group[1]).alarms & BUS_ALARM_TOO_FEW);
}

static void an_uncommitted_tail_survives_a_clean_stop_of_all(void **unused)
{
    (void)unused;
    open_all();
    for (int at = 0; at < 300; at++)
        assert_int_equal(member_submit(&group[0], 1), 0);
    for (member *each = group; each < group + MEMBERS; each++)
        member_close(each);
    bus_read_summary summary;
    assert_ok(bus_read(group[0].config.folder, BUS_READ_ALL, &(bus_app){0}, &summary));
    assert_int_equal(summary.uncommitted, 300);
    open_all();
    assert_int_equal(group[1].state.digest, digest_of(300));
}

static void a_member_with_a_bad_disk_steps_aside_and_leaves_the_set(void **unused)
{
    (void)unused;
    group[0].config.disk_reserve_bytes = UINT64_MAX;
    for (member *each = group; each < group + MEMBERS; each++)
        member_open(each);
    GROUP_UNTIL(primary() && primary() != &group[0] && !member_status(primary()).members[0].in_sync);
    GROUP_UNTIL(!bus_pressure(primary()->bus));
    assert_true(member_status(&group[0]).alarms & BUS_ALARM_DISK_LOW);
}

static void a_folder_of_another_history_is_left_alone(void **unused)
{
    (void)unused;
    member stranger;
    member_prepare(&stranger);
    stranger.config.node = "c";
    member_open(&stranger);
    member_feed(&stranger, 5);
    member_close(&stranger);
    group[2].config.folder = stranger.config.folder;
    for (member *each = group; each < group + MEMBERS; each++)
        member_open(each);
    GROUP_UNTIL(primary() && member_status(&group[2]).alarms & BUS_ALARM_FOREIGN);
    assert_int_equal(bus_recover(group[2].bus), -EINVAL);
    assert_false(member_status(primary()).members[2].in_sync);
    assert_int_equal(group[2].state.digest, digest_of(5));
}

static void use_two(void)
{
    for (member *each = group; each < group + MEMBERS; each++)
        each->config.member_count = 2;
    member_open(&group[0]);
    member_open(&group[1]);
    GROUP_UNTIL(settled());
}

/* A parked tail with no origin is what a restored disk image has, for all that can be seen. */
static void erase_origin(const member *self)
{
    static const ring_origin none;
    FILE *tail = fopen(member_file(self, "tail", 0), "r+e");
    assert_non_null(tail);
    assert_true(fseek(tail, ORIGIN_OFFSET, SEEK_SET) == 0 && fwrite(&none, sizeof none, 1, tail) == 1);
    assert_ok(fclose(tail));
}

/* Both close with 200 records, with the first still listed as the primary. Its folder then goes back to 100. */
static void take_the_primary_back(void)
{
    use_two();
    feed_to(100);
    const char *backup = test_folder();
    member_close(&group[0]);
    member_close(&group[1]);
    copy_files(group[0].config.folder, backup, NULL);
    member_open(&group[0]);
    MEMBER_UNTIL(&group[0], member_status(&group[0]).role == BUS_ROLE_PRIMARY);
    member_open(&group[1]);
    GROUP_UNTIL(settled());
    feed_to(200);
    member_close(&group[0]);
    member_close(&group[1]);
    assert_ok(folder_remove(group[0].config.folder));
    copy_files(backup, group[0].config.folder, NULL);
}

static void a_restored_member_waits_for_its_peer_and_catches_up(void **unused)
{
    (void)unused;
    take_the_primary_back();
    member_open(&group[0]);
    MEMBER_UNTIL(&group[0], member_status(&group[0]).role != BUS_ROLE_STARTING);
    assert_int_equal(member_status(&group[0]).role, BUS_ROLE_JOINING);
    member_open(&group[1]);
    GROUP_UNTIL(settled());
    assert_int_equal(group[0].state.digest, digest_of(200));
}

static void a_primary_that_cannot_know_it_went_back_learns_it_from_its_peer(void **unused)
{
    (void)unused;
    take_the_primary_back();
    erase_origin(&group[0]);
    member_open(&group[0]);
    MEMBER_UNTIL(&group[0], member_status(&group[0]).role == BUS_ROLE_PRIMARY);
    member_open(&group[1]);
    GROUP_UNTIL(settled());
    assert_ptr_equal(primary(), &group[1]);
    assert_int_equal(group[0].state.digest, digest_of(200));
}

static void a_recovery_from_a_backup_cannot_overwrite_a_longer_history(void **unused)
{
    (void)unused;
    take_the_primary_back();
    group[0].config.snapshot_records = 1000;
    group[0].config.retain_bytes = 64 << 10;
    member_open(&group[0]);
    MEMBER_UNTIL(&group[0], bus_recover(group[0].bus) == 0);
    GROUP_UNTIL(settled());
    /* First the primary can compare the logs. Later it could only send a snapshot. */
    for (int round = 0; round < 2; round++) {
        member_open(&group[1]);
        GROUP_UNTIL(member_status(&group[1]).alarms & BUS_ALARM_FOREIGN);
        assert_true(group[1].state.digest == digest_of(200) && group[1].state.recoveries == 0);
        member_close(&group[1]);
        feed_to(60000);
        GROUP_UNTIL(!member_file(&group[0], "journal-*00000001.log", 0));
    }
}

static void a_caller_that_is_no_member_is_turned_away(void **unused)
{
    (void)unused;
    open_all();
    tw_link *link;
    tw_msg message;
    assert_ok(tw_connect(group[2].config.ctx, group[0].config.members[0].url, &link));
    waiter wait = {0};
    POLL_UNTIL((bus_prepare_wait(group[0].bus, &wait), poll_all()), tw_send(link, "hello", 5, 0) == 0);
    POLL_UNTIL((bus_prepare_wait(group[0].bus, &wait), poll_all()), tw_recv(link, &message, 0) == -EPIPE);
    assert_true(member_status(&group[0]).alarms & BUS_ALARM_FOREIGN);
    feed_to(10);
}

#define GROUP_TEST(name) cmocka_unit_test_setup_teardown(name, prepare, finish)

int main(void)
{
    tally_ballast = 200000;
    const struct CMUnitTest tests[] = {
        GROUP_TEST(a_record_is_applied_only_when_all_hold_it),
        GROUP_TEST(a_sync_is_done_only_when_every_member_has_archived),
        GROUP_TEST(handover_loses_nothing_and_keeps_the_old_primary),
        GROUP_TEST(a_member_that_was_away_catches_up_from_the_archive),
        GROUP_TEST(a_new_member_takes_a_snapshot_when_the_start_is_gone),
        GROUP_TEST(disk_durability_and_snapshots_work_together),
        GROUP_TEST(too_few_members_commit_nothing),
        GROUP_TEST(a_member_gets_one_timeout_to_find_the_others),
        GROUP_TEST(an_uncommitted_tail_survives_a_clean_stop_of_all),
        GROUP_TEST(a_member_with_a_bad_disk_steps_aside_and_leaves_the_set),
        GROUP_TEST(a_folder_of_another_history_is_left_alone),
        GROUP_TEST(a_restored_member_waits_for_its_peer_and_catches_up),
        GROUP_TEST(a_primary_that_cannot_know_it_went_back_learns_it_from_its_peer),
        GROUP_TEST(a_recovery_from_a_backup_cannot_overwrite_a_longer_history),
        GROUP_TEST(a_caller_that_is_no_member_is_turned_away),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
