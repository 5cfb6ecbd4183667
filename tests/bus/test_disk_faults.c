/* A disk that is low, full or failing raises an alarm and pressure, and loses nothing. */
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "bus/fixture.h"

static member one;
static atomic_long calls, failing_call;
static atomic_bool disk_is_full;

static bool fails_now(void)
{
    errno = disk_is_full ? ENOSPC : EIO;
    return ++calls == failing_call || disk_is_full;
}

ssize_t __real_pwrite(int fd, const void *data, size_t size, off_t offset);
int __real_rename(const char *from, const char *to);

/* A write that fails may have stored a part. The manifest and the membership are single sectors, which do not tear. */
ssize_t __wrap_pwrite(int fd, const void *data, size_t size, off_t offset)
{
    if (!fails_now())
        return __real_pwrite(fd, data, size, offset);
    if (offset > 0)
        __real_pwrite(fd, data, size / 2, offset);
    errno = ENOSPC;
    return -1;
}

/* No power is cut here, so a sync that works need not take its time. */
int __wrap_fdatasync(int fd)
{
    (void)fd;
    return fails_now() ? -1 : 0;
}

int __wrap_fsync(int fd)
{
    return __wrap_fdatasync(fd);
}

int __wrap_rename(const char *from, const char *to)
{
    return fails_now() ? -1 : __real_rename(from, to);
}

static void assert_folder_holds(uint64_t count)
{
    member_open(&one);
    assert_true(bus_ready(one.bus));
    assert_int_equal(one.state.digest, digest_of(count));
    member_close(&one);
    bus_read_summary summary;
    assert_ok(bus_read(one.config.folder, BUS_READ_ALL, &(bus_app){0}, &summary));
    assert_int_equal(summary.torn_bytes, 0);
}

static void low_space_is_pressure_while_records_are_still_taken(void **unused)
{
    (void)unused;
    member_prepare(&one);
    one.config.disk_reserve_bytes = UINT64_MAX;
    member_open(&one);
    assert_true(bus_pressure(one.bus));
    assert_int_equal(member_status(&one).alarms, BUS_ALARM_DISK_LOW);
    member_feed(&one, 10);
    member_close(&one);
}

static void a_full_disk_leaves_room_to_finish_and_then_refuses(void **unused)
{
    (void)unused;
    member_prepare(&one);
    one.config.disk_reserve_bytes = 1;
    member_open(&one);
    assert_false(bus_pressure(one.bus));
    disk_is_full = true;
    member_feed(&one, 10);
    MEMBER_UNTIL(&one, bus_pressure(one.bus));
    assert_int_equal(member_status(&one).alarms, BUS_ALARM_DISK_FAILING);
    while (member_submit(&one, 1) == 0)
        continue;
    assert_int_equal(member_submit(&one, 1), BUS_FULL);
    assert_true(member_status(&one).alarms & BUS_ALARM_JOURNAL_FILLING);
    uint64_t count = one.state.numbers[1];
    assert_true(count > 10000);

    disk_is_full = false;
    MEMBER_UNTIL(&one, !bus_pressure(one.bus) && member_status(&one).alarms == 0);
    disk_is_full = true;
    member_feed(&one, 10);
    assert_int_equal(bus_close(one.bus), -ENOSPC);
    assert_true(member_has_live_journal(&one));
    disk_is_full = false;
    assert_folder_holds(count + 10);
}

static void pressure_rises_at_half_a_ring_though_nobody_polls(void **unused)
{
    (void)unused;
    member_prepare(&one);
    one.config.archive_interval_ns = 3600 * NS_PER_S;
    one.config.disk_reserve_bytes = 1;
    member_open(&one);
    while (!bus_pressure(one.bus))
        assert_int_equal(member_submit(&one, 1), 0);
    uint64_t before = one.state.records;
    while (member_submit(&one, 1) == 0)
        continue;
    assert_in_range(100 * before / one.state.records, 50, 62);
    MEMBER_UNTIL(&one, !bus_pressure(one.bus));
    member_close(&one);
}

static void with_disk_durability_nothing_commits_until_the_sync_works(void **unused)
{
    (void)unused;
    member_prepare(&one);
    one.config.durability = BUS_DURABILITY_DISK;
    member_open(&one);
    disk_is_full = true;
    assert_int_equal(member_submit(&one, 1), 0);
    for (long since = calls; calls < since + 5;)
        MEMBER_UNTIL(&one, member_status(&one).alarms & BUS_ALARM_DISK_FAILING);
    assert_int_equal(one.state.records, 0);
    disk_is_full = false;
    MEMBER_UNTIL(&one, one.state.records == 1 && member_status(&one).alarms == 0);
    member_close(&one);
}

static void live_through_one_failure(void)
{
    if (member_try_open(&one) < 0)
        member_open(&one);
    MEMBER_UNTIL(&one, bus_ready(one.bus));
    member_feed(&one, 30);
    MEMBER_UNTIL(&one, member_status(&one).snapshot > one.state.sequence - 12 ||
                           member_status(&one).alarms & BUS_ALARM_SNAPSHOT);
    if (bus_close(one.bus) < 0)
        assert_true(member_has_live_journal(&one));
}

/* Fails the first call to the disk, then the second, and so on through two lives of a member. */
static void any_one_failed_call_loses_nothing(void **unused)
{
    (void)unused;
    for (int durability = 0; durability < 2; durability++)
        for (long nth = 1, made = 1; nth <= made; nth++) {
            member_prepare(&one);
            one.config.durability = (bus_durability)durability;
            one.config.failure_timeout_ns = 4 * NS_PER_MS;
            one.config.segment_bytes = 1500;
            one.config.snapshot_records = 10;
            one.config.retain_bytes = 1;
            calls = 0;
            failing_call = nth;
            live_through_one_failure();
            live_through_one_failure();
            made = calls;
            failing_call = 0;
            assert_folder_holds(60);
            assert_true(made > 30);
            assert_ok(folder_remove(one.config.folder));
        }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(low_space_is_pressure_while_records_are_still_taken),
        cmocka_unit_test(a_full_disk_leaves_room_to_finish_and_then_refuses),
        cmocka_unit_test(pressure_rises_at_half_a_ring_though_nobody_polls),
        cmocka_unit_test(with_disk_durability_nothing_commits_until_the_sync_works),
        cmocka_unit_test(any_one_failed_call_loses_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
