#include "bus/fixture.h"

#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bus/disk/ring_file.h"

void member_prepare(member *self)
{
    *self = (member){.config = {.folder = test_folder(), .journal_bytes = 1, .archive_interval_ns = NS_PER_MS}};
    self->config.producers = TALLY_PRODUCERS;
    self->config.app = tally_app(&self->state);
}

int member_try_open(member *self)
{
    self->state = (tally){0};
    return bus_open(&self->config, &self->bus);
}

void member_open(member *self)
{
    assert_ok(member_try_open(self));
}

void member_close(member *self)
{
    assert_int_equal(self->state.faults, 0);
    assert_ok(bus_close(self->bus));
    self->bus = NULL;
}

bus_status member_status(const member *self)
{
    bus_status status;
    bus_get_status(self->bus, &status);
    return status;
}

int member_submit(member *self, uint32_t producer)
{
    uint8_t data[TALLY_DATA_MAX];
    uint64_t number = bus_accepted(self->bus, producer) + 1;
    return bus_submit(self->bus, producer, number, TALLY_TYPE, 1, data, tally_data(producer, number, data),
                      (int64_t)number);
}

void member_feed(member *self, uint64_t count)
{
    uint64_t last = bus_accepted(self->bus, 1) + count;
    while (bus_accepted(self->bus, 1) < last)
        if (member_submit(self, 1) != 0)
            MEMBER_UNTIL(self, member_submit(self, 1) == 0);
    MEMBER_UNTIL(self, self->state.numbers[1] == last);
}

void member_feed_and_kill(member *self, uint64_t count)
{
    pid_t child = fork();
    if (child == 0) {
        setenv("CMOCKA_TEST_ABORT", "1", 1);
        member_open(self);
        member_feed(self, count);
        raise(SIGKILL);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
}

static void find_live_journal(const member *self, char path[PATH_MAX])
{
    folder files;
    assert_ok(folder_open(&files, self->config.folder));
    assert_ok(live_path(&files, path));
    folder_close(&files);
}

void member_lose_live_journal(const member *self)
{
    char path[PATH_MAX];
    find_live_journal(self, path);
    assert_int_equal(unlink(path), 0);
}

bool member_has_live_journal(const member *self)
{
    char path[PATH_MAX];
    find_live_journal(self, path);
    return access(path, F_OK) == 0;
}

uint64_t digest_of(uint64_t count)
{
    tally state = {0};
    struct {
        bus_record head;
        uint8_t data[TALLY_DATA_MAX];
    } record = {.head = {.producer = 1, .type = TALLY_TYPE}};
    while (record.head.number++ < count) {
        record.head.length = (uint16_t)tally_data(1, record.head.number, record.data);
        tally_apply(&state, &record.head);
    }
    return state.digest;
}

const char *member_file(const member *self, const char *pattern, size_t nth)
{
    static char path[PATH_MAX];
    glob_t found = {0};
    assert_ok(path_format(path, "%s/%s", self->config.folder, pattern));
    bool exists = glob(path, 0, NULL, &found) == 0 && nth < found.gl_pathc;
    if (exists)
        assert_ok(path_format(path, "%s", found.gl_pathv[nth]));
    globfree(&found);
    return exists ? path : NULL;
}

void keep_waiting(int64_t since_ns, const char *condition)
{
    if (clock_now_ns() - since_ns > 60 * NS_PER_S)
        fail_msg("this never came true: %s", condition);
    clock_sleep_ns(50 * NS_PER_US);
}

void copy_files(const char *from, const char *to, const char *except)
{
    assert_ok(folder_create(to));
    const member source = {.config.folder = from};
    const char *path;
    for (size_t i = 0; (path = member_file(&source, "*", i)); i++) {
        char target[PATH_MAX], *data = NULL;
        size_t size = 0;
        if (except && strcmp(basename(path), except) == 0)
            continue;
        assert_ok(path_format(target, "%s/%s", to, basename(path)));
        assert_ok(file_read(path, 1 << 30, &data, &size));
        FILE *out = fopen(target, "we");
        assert_non_null(out);
        assert_true(fwrite(data, 1, size, out) == size && fclose(out) == 0);
        free(data);
    }
}
