/* A partition of one member: submitting, restarting, snapshots and recovery. */
#include <glob.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/cpu.h"
#include "base/random.h"
#include "bus/fixture.h"

static member one;

static int prepare(void **unused)
{
    (void)unused;
    member_prepare(&one);
    return 0;
}

static bus_read_summary read_all(bus_read_mode mode, tally *state)
{
    bus_read_summary summary;
    *state = (tally){0};
    bus_app app = tally_app(state);
    assert_ok(bus_read(one.config.folder, mode, &app, &summary));
    assert_int_equal(state->faults, 0);
    return summary;
}

static void takes_only_the_next_number_and_applies_it_inline(void **unused)
{
    (void)unused;
    static uint8_t big[BUS_DATA_MAX + 1];
    member_open(&one);
    assert_true(bus_ready(one.bus));
    assert_int_equal(one.state.epoch, 1);
    assert_int_equal(member_submit(&one, 3), 0);
    assert_int_equal(one.state.numbers[3], 1);
    assert_int_equal(bus_committed(one.bus, 3), 1);
    assert_int_equal(bus_submit(one.bus, 3, 1, TALLY_TYPE, 1, NULL, 0, 0), BUS_DUPLICATE);
    assert_int_equal(bus_submit(one.bus, 3, 3, TALLY_TYPE, 1, NULL, 0, 0), BUS_GAP);
    assert_int_equal(bus_submit(one.bus, TALLY_PRODUCERS, 1, TALLY_TYPE, 1, NULL, 0, 0), -EINVAL);
    assert_int_equal(bus_submit(one.bus, 0, 0, 0, 1, NULL, 0, 0), -EINVAL);
    assert_int_equal(bus_submit(one.bus, 0, 0, BUS_TYPE_EPOCH, 1, NULL, 0, 0), -EINVAL);
    assert_int_equal(bus_submit(one.bus, 0, 0, TALLY_TYPE, 1, big, sizeof big, 0), -EINVAL);
    assert_int_equal(bus_submit(one.bus, 0, 0, TALLY_TYPE, 1, big, BUS_DATA_MAX, 0), 0);
    assert_int_equal(bus_submit(one.bus, 0, 0, TALLY_TYPE, 1, NULL, 0, 0), 0);
    assert_int_equal(one.state.records, 3);
    member_close(&one);
}

static void apply_and_submit(void *context, const bus_record *record)
{
    static int depth;
    assert_int_equal(depth++, 0);
    if (record->producer == 1 && bus_ready(one.bus)) {
        assert_int_equal(member_submit(&one, 2), 0);
        assert_int_equal(member_submit(&one, 2), 0);
    }
    tally_apply(context, record);
    depth--;
}

static void a_record_submitted_from_apply_follows_it(void **unused)
{
    (void)unused;
    one.config.app.apply = apply_and_submit;
    member_open(&one);
    assert_int_equal(member_submit(&one, 1), 0);
    assert_int_equal(one.state.numbers[2], 2);
    member_close(&one);
    member_open(&one);
    assert_int_equal(one.state.records, 3);
    member_close(&one);
}

static void a_clean_close_keeps_everything_and_leaves_no_memory(void **unused)
{
    (void)unused;
    one.config.segment_bytes = 300000;
    member_open(&one);
    member_feed(&one, 50000); /* four laps of the ring */
    member_close(&one);
    assert_false(member_has_live_journal(&one));
    member_open(&one);
    assert_true(bus_ready(one.bus));
    assert_int_equal(one.state.epoch, 2);
    assert_int_equal(one.state.digest, digest_of(50000));
    assert_int_equal(bus_submit(one.bus, 1, 50000, TALLY_TYPE, 1, NULL, 0, 0), BUS_DUPLICATE);
    member_close(&one);
    tally state;
    bus_read_summary summary = read_all(BUS_READ_ALL, &state);
    assert_int_equal(summary.records, 50002);
    assert_true(summary.segments > 10 && !summary.live && !summary.tail_lost && !summary.torn_bytes);
}

static void a_killed_member_comes_back_with_the_same_state(void **unused)
{
    (void)unused;
    one.config.archive_interval_ns = 3600 * NS_PER_S;
    member_feed_and_kill(&one, 500);
    tally state;
    assert_true(read_all(BUS_READ_ALL, &state).live);
    assert_int_equal(state.digest, digest_of(500));
    member_feed_and_kill(&one, 30000);
    member_open(&one);
    assert_true(bus_ready(one.bus));
    assert_int_equal(one.state.epoch, 3);
    assert_int_equal(one.state.digest, digest_of(30500));
    member_close(&one);
}

/* The child reports each record's commit through shared memory, and is killed at any instruction. */
static void no_kill_loses_a_committed_record(void **unused)
{
    (void)unused;
    one.config.segment_bytes = 100000;
    one.config.snapshot_records = 3000;
    one.config.retain_bytes = 1;
    _Atomic uint64_t *committed = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    random_source source = {7};
    for (int round = 0; round < 25; round++) {
        one.config.durability = round % 4 == 3 ? BUS_DURABILITY_DISK : BUS_DURABILITY_MEMORY;
        pid_t child = fork();
        if (child == 0) {
            if (member_try_open(&one) < 0 || one.state.faults || one.state.numbers[1] < *committed)
                _exit(1);
            for (;; *committed = one.state.numbers[1]) {
                member_submit(&one, 1);
                bus_poll(one.bus, clock_now_ns());
            }
        }
        clock_sleep_ns((int64_t)random_below(&source, 30 * NS_PER_MS));
        int status;
        kill(child, SIGKILL);
        waitpid(child, &status, 0);
        assert_true(WIFSIGNALED(status));
    }
    member_open(&one);
    assert_true(bus_ready(one.bus) && one.state.numbers[1] >= *committed);
    assert_int_equal(one.state.digest, digest_of(one.state.numbers[1]));
    member_close(&one);
    assert_null(member_file(&one, "*.draft", 0));
    assert_null(member_file(&one, "*.tmp", 0));
}

static void salvage_archives_what_a_killed_member_left(void **unused)
{
    (void)unused;
    assert_ok(bus_salvage(one.config.folder));
    one.config.archive_interval_ns = 3600 * NS_PER_S;
    member_feed_and_kill(&one, 700);
    assert_ok(bus_salvage(one.config.folder));
    assert_false(member_has_live_journal(&one));
    assert_ok(bus_salvage(one.config.folder));
    member_open(&one);
    assert_true(bus_ready(one.bus));
    assert_int_equal(one.state.digest, digest_of(700));
    assert_int_equal(bus_salvage(one.config.folder), -EBUSY);
    bus *second;
    assert_int_equal(bus_open(&one.config, &second), -EBUSY);
    member_close(&one);
}

static void assert_halted_until_recovered(uint64_t records)
{
    for (int round = 0; round < 2; round++) {
        member_open(&one);
        assert_int_equal(member_status(&one).role, BUS_ROLE_HALTED);
        assert_int_equal(member_submit(&one, 1), BUS_NOT_PRIMARY);
        if (round == 0)
            member_close(&one);
    }
    uint32_t epoch = one.state.epoch;
    assert_ok(bus_recover(one.bus));
    MEMBER_UNTIL(&one, bus_ready(one.bus));
    assert_true(one.state.epoch > epoch);
    assert_int_equal(one.state.digest, digest_of(records));
    assert_int_equal(bus_recover(one.bus), -EALREADY);
    member_close(&one);
    member_open(&one);
    assert_true(bus_ready(one.bus));
    assert_int_equal(one.state.recoveries, 1);
    member_close(&one);
}

static void a_lost_live_journal_halts_the_partition(void **unused)
{
    (void)unused;
    one.config.archive_interval_ns = 3600 * NS_PER_S;
    member_open(&one);
    member_feed(&one, 100);
    member_close(&one);
    member_feed_and_kill(&one, 50);
    member_lose_live_journal(&one);
    tally state;
    assert_true(read_all(BUS_READ_ALL, &state).tail_lost);
    assert_halted_until_recovered(100);
    assert_true(one.state.epoch > 1000); /* Neither the lost epoch 2 is used again, nor any that a backup forgot. */
}

static void a_lost_membership_halts_the_partition(void **unused)
{
    (void)unused;
    member_open(&one);
    member_feed(&one, 100);
    member_close(&one);
    assert_int_equal(unlink(member_file(&one, "membership", 0)), 0);
    assert_halted_until_recovered(100);
}

static void disk_durability_survives_a_power_cut(void **unused)
{
    (void)unused;
    one.config.durability = BUS_DURABILITY_DISK;
    one.config.archive_interval_ns = 3600 * NS_PER_S;
    member_open(&one);
    assert_int_equal(member_submit(&one, 1), 0);
    assert_int_equal(one.state.records, 0);
    member_close(&one);
    for (int round = 0; round < 3; round++) {
        member_feed_and_kill(&one, 9000);
        member_lose_live_journal(&one);
    }
    member_open(&one);
    assert_true(bus_ready(one.bus));
    assert_int_equal(one.state.digest, digest_of(27001));
    member_close(&one);
}

static void snapshots_shorten_a_restart_and_let_old_files_go(void **unused)
{
    (void)unused;
    one.config.segment_bytes = 50000;
    one.config.snapshot_records = 5000;
    member_open(&one);
    member_feed(&one, 6000);
    MEMBER_UNTIL(&one, member_status(&one).snapshot >= 5000);
    member_feed(&one, 100);
    member_close(&one);
    tally whole, quick;
    assert_int_equal(read_all(BUS_READ_ALL, &whole).first, 1);
    assert_true(read_all(BUS_READ_STATE, &quick).records <= 1101);
    assert_memory_equal(&whole, &quick, sizeof whole);

    one.config.retain_bytes = 100000;
    member_open(&one);
    assert_int_equal(bus_committed(one.bus, 1), 6100);
    member_feed(&one, 6000);
    MEMBER_UNTIL(&one, member_status(&one).snapshot >= 10000);
    member_close(&one);
    assert_null(member_file(&one, "journal-*00001.log", 0));
    assert_null(member_file(&one, "journal-*", 6));
    assert_null(member_file(&one, "snapshot*", 1));
    assert_true(read_all(BUS_READ_ALL, &whole).snapshot >= 10000);
    assert_int_equal(whole.digest, digest_of(12100));
}

static void retention_needs_no_segment_size(void **unused)
{
    (void)unused;
    one.config.retain_bytes = 100000;
    one.config.snapshot_records = 100;
    member_open(&one);
    member_feed(&one, 6000);
    MEMBER_UNTIL(&one, member_status(&one).snapshot > 5900);
    member_close(&one);
    assert_null(member_file(&one, "journal-*00001.log", 0));
    assert_null(member_file(&one, "journal-*", 6));
}

static void *read_while_running(void *stop)
{
    uintptr_t failures = 0;
    for (uint64_t last = 0; !atomic_load((atomic_bool *)stop);) {
        tally state = {0};
        bus_app app = tally_app(&state);
        bus_read_summary summary;
        failures += bus_read(one.config.folder, BUS_READ_STATE, &app, &summary) < 0 || state.faults ||
                    state.sequence < last || summary.torn_bytes || summary.tail_lost;
        last = state.sequence;
    }
    return (void *)failures;
}

static void the_reader_follows_a_running_member(void **unused)
{
    (void)unused;
    one.config.segment_bytes = 1 << 20;
    one.config.snapshot_records = 20000;
    member_open(&one);
    pthread_t reader;
    atomic_bool stop = false;
    void *failures;
    pthread_create(&reader, NULL, read_while_running, &stop);
    member_feed(&one, 400000);
    stop = true;
    pthread_join(reader, &failures);
    assert_null(failures);
    member_close(&one);
}

static void background_threads_keep_off_the_pinned_core(void **unused)
{
    (void)unused;
    int cores[2];
    cpu_set_t before, allowed;
    if (cpu_allowed(cores, 2) < 2)
        skip();
    sched_getaffinity(0, sizeof before, &before);
    assert_ok(cpu_pin(cores[0]));
    member_open(&one);
    sched_setaffinity(0, sizeof before, &before);
    glob_t threads;
    int checked = 0;
    assert_int_equal(glob("/proc/self/task/*/comm", 0, NULL, &threads), 0);
    for (size_t at = 0; at < threads.gl_pathc; at++) {
        char *name;
        size_t size;
        assert_ok(file_read(threads.gl_pathv[at], 64, &name, &size));
        pid_t thread = (pid_t)strtol(threads.gl_pathv[at] + strlen("/proc/self/task/"), NULL, 10);
        if (strncmp(name, "bus-", 4) == 0 && sched_getaffinity(thread, sizeof allowed, &allowed) == 0)
            checked += !CPU_ISSET(cores[0], &allowed);
        free(name);
    }
    globfree(&threads);
    assert_int_equal(checked, 2);
    member_close(&one);
}

static void bad_settings_are_named(void **unused)
{
    (void)unused;
    const char *path = one.config.folder;
    const struct {
        bus_config config;
        const char *sentence;
    } cases[] = {
        {{.node = "a"}, "needs a folder"},
        {{.folder = path, .cluster = "a/b\""}, "the cluster's name 'a/b\"'"},
        {{.folder = path, .node = "c", .members = {{"a", NULL}}, .member_count = 1}, "'c' is not a member"},
        {{.folder = path, .node = "a", .members = {{"a", "shm://a"}, {"a", "shm://b"}}, .member_count = 2},
         "listed twice"},
        {{.folder = path, .node = "a", .members = {{"a", "shm://a"}, {"b", NULL}}, .member_count = 2}, "b has no URL"},
        {{.folder = path, .min_insync = 2}, "only 1 members"},
        {{.folder = path, .producers = 70000}, "at most 65536"},
        {{.folder = path, .membership.etcd_endpoints = "ftp://127.0.0.1"}, "http:// or https://"},
        {{.folder = path, .partition = 1}, "partition 1"},
        {{.folder = path, .node = "other"}, "belongs to node core"},
    };
    member_open(&one);
    member_close(&one);
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        assert_true(bus_open(&cases[at].config, &one.bus) < 0);
        assert_error_has(cases[at].sentence);
    }
}

int main(void)
{
    tally_ballast = 200000;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(takes_only_the_next_number_and_applies_it_inline, prepare),
        cmocka_unit_test_setup(a_record_submitted_from_apply_follows_it, prepare),
        cmocka_unit_test_setup(a_clean_close_keeps_everything_and_leaves_no_memory, prepare),
        cmocka_unit_test_setup(a_killed_member_comes_back_with_the_same_state, prepare),
        cmocka_unit_test_setup(no_kill_loses_a_committed_record, prepare),
        cmocka_unit_test_setup(salvage_archives_what_a_killed_member_left, prepare),
        cmocka_unit_test_setup(a_lost_live_journal_halts_the_partition, prepare),
        cmocka_unit_test_setup(a_lost_membership_halts_the_partition, prepare),
        cmocka_unit_test_setup(disk_durability_survives_a_power_cut, prepare),
        cmocka_unit_test_setup(snapshots_shorten_a_restart_and_let_old_files_go, prepare),
        cmocka_unit_test_setup(retention_needs_no_segment_size, prepare),
        cmocka_unit_test_setup(the_reader_follows_a_running_member, prepare),
        cmocka_unit_test_setup(background_threads_keep_off_the_pinned_core, prepare),
        cmocka_unit_test_setup(bad_settings_are_named, prepare),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
