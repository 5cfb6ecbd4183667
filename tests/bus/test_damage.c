/* A torn last record is dropped. Any other damage to a folder is an error that gives its place. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "bus/disk/ring_file.h"
#include "bus/fixture.h"

enum { RECORDS = 24, SEGMENTS = 3 };

static member one;
static bus_read_summary summary;

static int read_folder(void)
{
    return bus_read(one.config.folder, BUS_READ_ALL, &(bus_app){0}, &summary);
}

static int prepare(void **unused)
{
    (void)unused;
    member_prepare(&one);
    one.config.segment_bytes = 800;
    one.config.snapshot_records = 10;
    member_open(&one);
    member_feed(&one, 10);
    MEMBER_UNTIL(&one, member_status(&one).snapshot > 0);
    member_close(&one);
    one.config.snapshot_records = 1000;
    member_open(&one);
    member_feed(&one, RECORDS - 10);
    member_close(&one);
    assert_ok(read_folder());
    assert_int_equal(summary.segments, SEGMENTS);
    return 0;
}

static off_t size_of(const char *path)
{
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    return status.st_size;
}

static void flip(const char *path, off_t offset)
{
    int fd = open(path, O_RDWR);
    uint8_t byte;
    assert_int_equal(pread(fd, &byte, 1, offset), 1);
    byte ^= (uint8_t)(1 << offset % 8);
    assert_int_equal(pwrite(fd, &byte, 1, offset), 1);
    close(fd);
}

/* Gives the offset in the sentence. */
static long long assert_damage_in(const char *path)
{
    int result = read_folder();
    assert_true(result == -EBADMSG || result == -EPROTONOSUPPORT);
    assert_error_has(strrchr(path, '/'));
    assert_error_has("sequence ");
    assert_error_has("offset ");
    return strtoll(strstr(error_text(), "offset ") + strlen("offset "), NULL, 10);
}

static void sweep_flips(const char *path, off_t size)
{
    for (off_t offset = 0; offset < size; offset++) {
        flip(path, offset);
        long long reported = assert_damage_in(path);
        if (strstr(path, "/journal-"))
            assert_in_range(offset - reported + 8, 0, 8 + record_size_for(TALLY_DATA_MAX));
        flip(path, offset);
    }
}

static void every_flipped_byte_is_found(void **unused)
{
    (void)unused;
    const char *const patterns[] = {"journal-*", "snapshot-*", "member"};
    for (size_t kind = 0; kind < COUNT_OF(patterns); kind++) {
        assert_non_null(member_file(&one, patterns[kind], 0));
        const char *path;
        for (size_t nth = 0; (path = member_file(&one, patterns[kind], nth)); nth++)
            sweep_flips(path, size_of(path));
    }
    sweep_flips(member_file(&one, "tail", 0), sizeof(journal_header));
    assert_ok(read_folder());
}

static void every_cut_is_found_and_only_the_last_record_is_torn(void **unused)
{
    (void)unused;
    uint8_t data[TALLY_DATA_MAX];
    off_t last_record = (off_t)record_size_for(tally_data(1, RECORDS, data));
    for (size_t nth = 0; nth < SEGMENTS; nth++) {
        const char *path = member_file(&one, "journal-*", nth);
        char *whole;
        size_t size;
        assert_ok(file_read(path, 1 << 20, &whole, &size));
        for (off_t cut = 1; cut <= (off_t)size; cut++) {
            assert_int_equal(truncate(path, (off_t)size - cut), 0);
            if (nth < SEGMENTS - 1 || cut >= last_record) {
                assert_damage_in(path);
                continue;
            }
            assert_ok(read_folder());
            assert_int_equal(summary.torn_bytes, last_record - cut);
            assert_int_equal(summary.records, RECORDS + 2 - 1);
        }
        assert_ok(file_replace(path, whole, size, 0666));
        free(whole);
    }
}

static void a_missing_file_is_found(void **unused)
{
    (void)unused;
    char path[PATH_MAX], aside[PATH_MAX];
    assert_ok(path_format(aside, "%s/aside", one.config.folder));
    for (size_t nth = 0; nth <= SEGMENTS; nth++) {
        assert_ok(path_format(
            path, "%s", nth < SEGMENTS ? member_file(&one, "journal-*", nth) : member_file(&one, "snapshot-*", 0)));
        assert_int_equal(rename(path, aside), 0);
        assert_int_equal(read_folder(), -EBADMSG);
        assert_error_has("missing");
        assert_int_equal(rename(aside, path), 0);
    }
    assert_int_equal(unlink(member_file(&one, "member", 0)), 0);
    assert_int_equal(read_folder(), -ENOENT);
    assert_int_equal(member_try_open(&one), -EBADMSG);
}

static void a_newer_format_is_refused(void **unused)
{
    (void)unused;
    flip(member_file(&one, "journal-*", SEGMENTS - 1), 9);
    assert_int_equal(read_folder(), -EPROTONOSUPPORT);
    assert_int_equal(member_try_open(&one), -EPROTONOSUPPORT);
    assert_error_has("format version 513 is newer");
}

static void a_member_refuses_damage_and_changes_nothing(void **unused)
{
    (void)unused;
    const char *path = member_file(&one, "journal-*", SEGMENTS - 1);
    off_t size = size_of(path);
    flip(path, size - 9);
    assert_int_equal(member_try_open(&one), -EBADMSG);
    assert_error_has("sequence 26");
    flip(path, size - 9);
    member_open(&one);
    assert_true(bus_ready(one.bus));
    assert_int_equal(one.state.digest, digest_of(RECORDS));
    member_close(&one);
}

static void a_damaged_snapshot_gives_way_to_the_whole_journal(void **unused)
{
    (void)unused;
    flip(member_file(&one, "snapshot-*", 0), 120);
    member_open(&one);
    assert_int_equal(one.state.digest, digest_of(RECORDS));
    member_close(&one);
}

static void a_half_archived_record_is_written_again(void **unused)
{
    (void)unused;
    one.config.archive_interval_ns = 3600 * NS_PER_S;
    member_feed_and_kill(&one, 5);
    int fd = open(member_file(&one, "journal-*", SEGMENTS - 1), O_WRONLY | O_APPEND);
    assert_int_equal(write(fd, "half a record", 13), 13);
    close(fd);
    member_open(&one);
    assert_true(bus_ready(one.bus));
    assert_int_equal(one.state.digest, digest_of(RECORDS + 5));
    member_close(&one);
    assert_ok(read_folder());
    assert_int_equal(summary.torn_bytes, 0);
}

static void losing_a_committed_last_record_needs_a_recovery(void **unused)
{
    (void)unused;
    const char *path = member_file(&one, "journal-*", SEGMENTS - 1);
    assert_int_equal(truncate(path, size_of(path) - 3), 0);
    member_open(&one);
    assert_int_equal(one.state.digest, digest_of(RECORDS - 1));
    assert_int_equal(member_status(&one).role, BUS_ROLE_HALTED);
    member_close(&one);
    assert_ok(read_folder());
}

static void the_live_journal_is_checked_too(void **unused)
{
    (void)unused;
    one.config.archive_interval_ns = 3600 * NS_PER_S;
    member_feed_and_kill(&one, 5);
    folder files;
    journal live;
    char path[PATH_MAX];
    assert_ok(folder_open(&files, one.config.folder));
    assert_ok(live_path(&files, path));
    assert_ok(ring_file_map(path, true, &live));

    journal_at(&live, files.manifest.synced.position)->time_ns ^= 1;
    assert_damage_in(path);
    assert_int_equal(member_try_open(&one), -EBADMSG);
    assert_error_has("sequence 27");
    journal_at(&live, files.manifest.synced.position)->time_ns ^= 1;

    *journal_at(&live, live.header->end) = (bus_record){.sequence = RECORDS + 3 + 5 + 1, .length = 32};
    assert_ok(read_folder());
    assert_int_equal(summary.torn_bytes, 72);
    member_open(&one);
    assert_int_equal(one.state.digest, digest_of(RECORDS + 5));
    member_close(&one);
    ring_file_unmap(&live);
    folder_close(&files);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(every_flipped_byte_is_found, prepare),
        cmocka_unit_test_setup(every_cut_is_found_and_only_the_last_record_is_torn, prepare),
        cmocka_unit_test_setup(a_missing_file_is_found, prepare),
        cmocka_unit_test_setup(a_newer_format_is_refused, prepare),
        cmocka_unit_test_setup(a_member_refuses_damage_and_changes_nothing, prepare),
        cmocka_unit_test_setup(a_damaged_snapshot_gives_way_to_the_whole_journal, prepare),
        cmocka_unit_test_setup(a_half_archived_record_is_written_again, prepare),
        cmocka_unit_test_setup(losing_a_committed_last_record_needs_a_recovery, prepare),
        cmocka_unit_test_setup(the_live_journal_is_checked_too, prepare),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
