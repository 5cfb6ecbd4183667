/* Copies of a member's folder: made by bus_copy or file by file, and put back later. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "bus/copy.h"
#include "bus/fixture.h"

static member one;

static int prepare(void **unused)
{
    (void)unused;
    member_prepare(&one);
    return 0;
}

static void run_until(uint64_t last)
{
    member_open(&one);
    member_feed(&one, last - one.state.records);
    member_close(&one);
}

/* Gives the role that the member starts in. */
static bus_role role_on_opening(void)
{
    member_open(&one);
    bus_role role = member_status(&one).role;
    member_close(&one);
    return role;
}

static uint32_t recover(uint64_t records)
{
    member_open(&one);
    assert_int_equal(member_status(&one).role, BUS_ROLE_HALTED);
    assert_int_equal(member_submit(&one, 1), BUS_NOT_PRIMARY);
    assert_ok(bus_recover(one.bus));
    MEMBER_UNTIL(&one, bus_ready(one.bus));
    assert_true(one.state.recoveries == 1 && one.state.digest == digest_of(records));
    member_close(&one);
    return one.state.epoch;
}

static void a_folder_that_was_put_back_halts_and_uses_no_epoch_again(void **unused)
{
    for (int way = 0; way < 16; way++) {
        bool keeps_tail = way & 1, is_in_place = way & 2, was_killed = way & 4;
        prepare(unused);
        one.config.durability = way & 8 ? BUS_DURABILITY_DISK : BUS_DURABILITY_MEMORY;
        run_until(100);
        const char *backup = test_folder();
        copy_files(one.config.folder, backup, keeps_tail ? NULL : "tail");
        run_until(200);
        run_until(300);
        if (was_killed)
            member_feed_and_kill(&one, 50);
        if (was_killed && !is_in_place)
            member_lose_live_journal(&one);
        if (!is_in_place)
            assert_ok(folder_remove(one.config.folder));
        copy_files(backup, one.config.folder, NULL);
        assert_int_equal(role_on_opening(), BUS_ROLE_HALTED);
        assert_true(recover(100) > 4);
        assert_int_equal(role_on_opening(), BUS_ROLE_PRIMARY);
    }
}

static void a_moved_folder_goes_on_and_so_does_a_copy_while_its_original_is_unchanged(void **unused)
{
    (void)unused;
    run_until(100);
    const char *moved = test_folder(), *early = test_folder(), *late = test_folder();
    assert_ok(rename(one.config.folder, moved));
    one.config.folder = moved;
    assert_int_equal(role_on_opening(), BUS_ROLE_PRIMARY);
    copy_files(moved, early, NULL);
    copy_files(moved, late, NULL);
    one.config.folder = early;
    assert_int_equal(role_on_opening(), BUS_ROLE_PRIMARY);
    one.config.folder = moved;
    run_until(200);
    one.config.folder = late;
    assert_int_equal(role_on_opening(), BUS_ROLE_HALTED);
}

static void a_copy_has_what_is_committed_and_not_yet_archived(void **unused)
{
    (void)unused;
    one.config.archive_interval_ns = 3600 * NS_PER_S;
    run_until(100);
    member_open(&one);
    member_feed(&one, 50);
    bus_read_summary copied;
    const char *backup = test_folder();
    assert_ok(bus_copy(one.config.folder, backup, "other", &copied));
    assert_true(copied.last == 152 && !copied.tail_lost);
    assert_int_equal(bus_copy(one.config.folder, backup, NULL, &copied), -EEXIST);
    member_close(&one);
    one.config.folder = backup;
    one.config.node = "other";
    recover(150);
}

typedef struct {
    const char *from, *to;
    int result;
    bus_read_summary summary;
    atomic_bool is_done;
} copy_job;

static void *copy_meanwhile(void *argument)
{
    copy_job *job = argument;
    job->result = bus_copy(job->from, job->to, NULL, &job->summary);
    job->is_done = true;
    return NULL;
}

static void a_copy_is_whole_while_snapshots_and_retention_go_on(void **unused)
{
    (void)unused;
    one.config.archive_interval_ns = NS_PER_MS;
    one.config.snapshot_records = 500;
    one.config.retain_bytes = 64 << 10;
    member_open(&one);
    member_feed(&one, 5000);
    MEMBER_UNTIL(&one, member_status(&one).snapshot && !member_file(&one, "journal-*00000001.log", 0));
    copy_job job = {.from = one.config.folder, .to = test_folder()};
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, copy_meanwhile, &job), 0);
    /* Few enough snapshots that the copy's attempts outlast them. */
    for (int round = 0; round < 10 && !job.is_done; round++) {
        member_feed(&one, 100);
        MEMBER_UNTIL(&one, member_status(&one).archived == member_status(&one).commit);
    }
    pthread_join(thread, NULL);
    member_close(&one);
    assert_ok(job.result);
    one.config.folder = job.to;
    member_open(&one);
    uint64_t records = one.state.records;
    member_close(&one);
    assert_true(records >= 5000 && job.summary.first != 1);
    recover(records);
}

static void damage_is_not_copied(void **unused)
{
    (void)unused;
    run_until(100);
    assert_ok(truncate(member_file(&one, "journal-*", 0), 1000));
    bus_read_summary summary;
    const char *backup = test_folder();
    assert_int_equal(bus_copy(one.config.folder, backup, NULL, &summary), -EBADMSG);
    assert_ok(rmdir(backup));
}

static void assert_private(void)
{
    struct stat file;
    assert_true(stat(one.config.folder, &file) == 0 && (file.st_mode & 0777) == 0700);
    size_t count = 0;
    for (const char *path; (path = member_file(&one, "*", count)); count++)
        assert_true(stat(path, &file) == 0 && (file.st_mode & 0777) == 0600);
    assert_int_equal(count, 5);
}

static void files_are_private_whatever_the_umask_and_old_ones_become_so(void **unused)
{
    (void)unused;
    mode_t usual = umask(0);
    assert_ok(rmdir(one.config.folder));
    one.config.durability = BUS_DURABILITY_DISK;
    one.config.snapshot_records = 50;
    member_open(&one);
    member_feed(&one, 60);
    MEMBER_UNTIL(&one, member_status(&one).snapshot > 0);
    member_close(&one);
    assert_private();
    assert_ok(chmod(one.config.folder, 0755));
    for (size_t i = 0; member_file(&one, "*", i); i++)
        assert_ok(chmod(member_file(&one, "*", i), 0644));
    one.config.snapshot_records = 0;
    member_open(&one);
    assert_true(bus_ready(one.bus));
    assert_private();
    member_close(&one);
    umask(usual);
}

#define MEMBER_TEST(name) cmocka_unit_test_setup(name, prepare)

int main(void)
{
    const struct CMUnitTest tests[] = {
        MEMBER_TEST(a_folder_that_was_put_back_halts_and_uses_no_epoch_again),
        MEMBER_TEST(a_moved_folder_goes_on_and_so_does_a_copy_while_its_original_is_unchanged),
        MEMBER_TEST(a_copy_has_what_is_committed_and_not_yet_archived),
        MEMBER_TEST(a_copy_is_whole_while_snapshots_and_retention_go_on),
        MEMBER_TEST(damage_is_not_copied),
        MEMBER_TEST(files_are_private_whatever_the_umask_and_old_ones_become_so),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
