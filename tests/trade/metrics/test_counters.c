/* The page of counters, against a writer that races, freezes, or scribbles on it. */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/random.h"
#include "base/text/json.h"
#include "support/test.h"
#include "trade/tools/watch/exposition.h"
#include "trade/tools/watch/screen.h"
#include "trade/tools/watch/summary.h"

static void each_duration_is_in_the_first_bucket_that_reaches_it(void **unused)
{
    (void)unused;
    for (unsigned bucket = 1; bucket < DURATION_BUCKETS - 1; bucket++) {
        uint64_t below = duration_bucket_top(bucket - 1), top = duration_bucket_top(bucket);
        assert_int_equal(duration_bucket(below + 1), bucket);
        assert_int_equal(duration_bucket(top), bucket);
        assert_true(top - below == 1 || (top - below) * 40 <= below);
    }
    assert_int_equal(duration_bucket_top(DURATION_BUCKETS - 2), 100 * NS_PER_S);
    assert_int_equal(duration_bucket(UINT64_MAX), DURATION_BUCKETS - 1);
}

typedef struct {
    counters_file file;
    survey *cluster_now;
    latency_window window;
    uint64_t id;
} rig;

static void start_process(rig *self)
{
    assert_ok(counters_open(&self->file, self->id, "engine", "/", 64));
    counters_add_role(self->file.page, COUNTED_CORE, "core", 0);
    counters_add_role(self->file.page, COUNTED_GATEWAY, "gateway", 0);
    counters_publish(self->file.page, COUNTERS_RUNNING);
    self->file.page->alive_ns = COUNTERS_WAITING;
}

static int open_rig(void **state)
{
    char text[512];
    rig *self = *state = calloc(1, sizeof *self);
    assert_non_null(self);
    int size =
        snprintf(text, sizeof text,
                 "[cluster]\nkey_file = k\naccounts = a\ndir = .\n[front]\nprocess = engine\nlisten = shm://f%d-%lld\n"
                 "[core]\nprocess = engine\nlisten = shm://c\n[gateway]\nprocess = engine\n"
                 "[process engine]\n[venue]\naddress = 127.0.0.1:1\n",
                 getpid(), (long long)clock_wall_ns());
    assert_ok(survey_open(test_file("cluster.ini", text, (size_t)size), &(text_list){.count = 0}, &self->cluster_now));
    self->id = self->cluster_now->ids.items[0];
    start_process(self);
    return window_open(&self->window, 2);
}

static int close_rig(void **state)
{
    rig *self = *state;
    counters_close(&self->file);
    survey_close(self->cluster_now);
    window_close(&self->window);
    free(self);
    return 0;
}

static process_state look(rig *self)
{
    assert_ok(survey_refresh(self->cluster_now));
    window_add(&self->window, self->cluster_now);
    return self->cluster_now->processes[0]->state;
}

_Noreturn static void write_for_ever(counters_page *page)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (uint64_t round = 1;; round++) {
        for (unsigned i = 0; i < 2 * COUNTERS_VALUES; i++)
            counters_draft(page)->roles[i % 2].values[i / 2] = round;
        counters_publish(page, COUNTERS_RUNNING);
    }
}

static void a_racing_or_frozen_writer_leaves_whole_snapshots(void **state)
{
    static counters_snapshot seen;
    counters_page *page = ((rig *)*state)->file.page;
    pid_t writer = fork();
    assert_true(writer >= 0);
    if (writer == 0)
        write_for_ever(page);
    uint64_t last = 0, torn = 0, unread_while_frozen = 0;
    for (unsigned changes = 0; changes < 100;) {
        bool freezes = changes % 10 == 0 && kill(writer, SIGSTOP) == 0 && waitpid(writer, NULL, WUNTRACED) == writer;
        for (int reads = 0; reads < 200; reads++) {
            if (!counters_read(page, &seen)) {
                unread_while_frozen += freezes;
                continue;
            }
            for (unsigned i = 0; i < 2 * COUNTERS_VALUES; i++)
                torn += seen.roles[i % 2].values[i / 2] != seen.roles[0].values[0];
            torn += seen.roles[0].values[0] < last;
            changes += seen.roles[0].values[0] > last;
            last = seen.roles[0].values[0];
        }
        kill(writer, SIGCONT);
        while (freezes && page->published <= last + 2)
            clock_sleep_ns(NS_PER_MS);
        changes += freezes;
    }
    kill(writer, SIGKILL);
    waitpid(writer, NULL, 0);
    assert_int_equal(torn, 0);
    assert_int_equal(unread_while_frozen, 0);
}

static void a_process_whose_loop_has_stopped_is_frozen(void **state)
{
    rig *self = *state;
    assert_int_equal(look(self), PROCESS_RUNNING);
    self->file.page->alive_ns = clock_now_ns() - 4 * NS_PER_S;
    assert_int_equal(look(self), PROCESS_FROZEN);
    counters_close(&self->file);
    assert_int_equal(look(self), PROCESS_DOWN);
}

static json_int_t order_path(rig *self, const char *table, const char *key)
{
    json_t *summary = summary_json(self->cluster_now, &self->window);
    json_int_t value =
        json_integer_value(json_object_get(json_object_get(json_object_get(summary, table), "order_path"), key));
    json_decref(summary);
    return value;
}

static void add_orders(rig *self, unsigned count, uint64_t ns)
{
    while (count--)
        durations_add(&self->file.page->spans[SPAN_ORDER_PATH], 1, 1 + ns, 1);
}

static void the_window_forgets_and_outlasts_a_restart(void **state)
{
    rig *self = *state;
    add_orders(self, 5, 90000);
    look(self);
    add_orders(self, 990, 630);
    add_orders(self, 9, 2000);
    add_orders(self, 1, 7000);
    look(self);
    assert_int_equal(order_path(self, "latency_ns", "p50"), 630);
    assert_int_equal(order_path(self, "latency_ns", "p99"), 630);
    assert_int_equal(order_path(self, "latency_ns", "p99_9"), 2000);
    assert_int_equal(order_path(self, "latency_ns", "max"), 7000);
    assert_int_equal(order_path(self, "latency_since_start_ns", "max"), 90000);
    counters_close(&self->file);
    start_process(self);
    add_orders(self, 3, 500);
    assert_int_equal(look(self), PROCESS_RUNNING);
    assert_int_equal(order_path(self, "latency_ns", "samples"), 1003);
    look(self);
    assert_int_equal(order_path(self, "latency_ns", "samples"), 3);
}

static void a_page_of_another_version_is_named_and_not_read(void **state)
{
    rig *self = *state;
    self->file.page->version++;
    assert_int_equal(look(self), PROCESS_DOWN);
    assert_contains(self->cluster_now->obstacle, "version 2");
}

static void a_page_that_could_shrink_is_not_mapped(void **state)
{
    rig *self = *state;
    int unsealed = memfd_create(COUNTERS_FILE_NAME, 0);
    assert_int_equal(write(unsealed, self->file.page, sizeof(counters_page)), sizeof(counters_page));
    dup2(unsealed, self->file.page_fd);
    close(unsealed);
    assert_int_equal(look(self), PROCESS_DOWN);
    assert_contains(self->cluster_now->obstacle, "damaged");
}

static void show_everything(rig *self)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    json_t *summary = summary_json(self->cluster_now, &self->window);
    assert_non_null(summary);
    screen_write(out, summary, (screen_shape){.columns = 120, .problems = 3});
    exposition_write(out, self->cluster_now);
    fclose(out);
    json_decref(summary);
    for (size_t i = 0; i < size; i++)
        assert_true((unsigned char)text[i] >= ' ' || text[i] == '\n');
    free(text);
}

static void any_bytes_are_shown_as_text_or_as_damage(void **state)
{
    rig *self = *state;
    counters_page *page = self->file.page;
    random_source source = {1};
    look(self);
    for (unsigned round = 0; round < 40; round++) {
        for (size_t at = offsetof(counters_page, started_ns) + 8; at < sizeof *page; at++)
            ((uint8_t *)page)[at] = round == 1 ? 0xff : (uint8_t)random_next(&source);
        bool is_plausible = round % 4 != 0;
        for (counters_snapshot *each = page->snapshots; is_plausible && each < page->snapshots + 2; each++) {
            each->stage = COUNTERS_RUNNING;
            each->role_count = 12;
            for (unsigned i = 0; i < each->role_count; i++)
                each->roles[i].kind = i % COUNTED_KINDS;
            page->alive_ns = round % 4 == 3 ? page->alive_ns : COUNTERS_WAITING;
        }
        assert_int_equal(look(self) == PROCESS_DAMAGED, !is_plausible);
        show_everything(self);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_duration_is_in_the_first_bucket_that_reaches_it),
        cmocka_unit_test_setup_teardown(a_racing_or_frozen_writer_leaves_whole_snapshots, open_rig, close_rig),
        cmocka_unit_test_setup_teardown(a_process_whose_loop_has_stopped_is_frozen, open_rig, close_rig),
        cmocka_unit_test_setup_teardown(the_window_forgets_and_outlasts_a_restart, open_rig, close_rig),
        cmocka_unit_test_setup_teardown(a_page_of_another_version_is_named_and_not_read, open_rig, close_rig),
        cmocka_unit_test_setup_teardown(a_page_that_could_shrink_is_not_mapped, open_rig, close_rig),
        cmocka_unit_test_setup_teardown(any_bytes_are_shown_as_text_or_as_damage, open_rig, close_rig),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
