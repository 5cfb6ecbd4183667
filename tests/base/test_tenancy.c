/* A thread spins only on a core that nobody else has claimed or is using. */
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/tenancy.h"
#include "support/test.h"

typedef struct {
    tenancy core;
    tenancy_usage usage;
} thread;

static int allow_spinning(void **state)
{
    (void)state;
    return unsetenv(TENANCY_VARIABLE);
}

/* Runs until its next look, with this share of the core. Returns whether it may then spin. */
static bool run_for_a_look(thread *self, int percent, int sleeps, int preemptions)
{
    self->usage.used_ns += (self->core.look_at_ns - self->usage.now_ns) * percent / 100;
    self->usage.now_ns = self->core.look_at_ns;
    self->usage.sleeps += sleeps;
    self->usage.preemptions += preemptions;
    tenancy_judge(&self->core, self->usage, false);
    return self->core.is_alone;
}

static thread start(void)
{
    thread self = {.usage = {.now_ns = 0}};
    tenancy_open(&self.core, -1);
    assert_true(run_for_a_look(&self, 0, 1, 0));
    return self;
}

static int64_t crowd_out(thread *self)
{
    assert_true(run_for_a_look(self, 50, 0, 30));
    assert_false(run_for_a_look(self, 50, 0, 30));
    int64_t absence_ns = self->core.look_at_ns - self->usage.now_ns;
    assert_true(run_for_a_look(self, 0, 5, 0));
    return absence_ns;
}

static void it_gives_way_to_a_rival_for_ever_longer_and_forgets_one_that_has_gone(void **state)
{
    (void)state;
    thread self = start();
    for (int64_t seconds = 1; seconds <= 256; seconds *= 2)
        assert_int_equal(crowd_out(&self), MIN(seconds, 64) * NS_PER_S);
    for (int look = 0; look < 40; look++)
        assert_true(run_for_a_look(&self, 100, 0, 0));
    assert_int_equal(crowd_out(&self), NS_PER_S);
}

static void a_passing_job_a_pause_or_a_hypervisor_is_no_rival(void **state)
{
    (void)state;
    thread self = start();
    for (int look = 0; look < 10; look++)
        assert_true(run_for_a_look(&self, look % 2 ? 40 : 95, 0, 9));
    for (int look = 0; look < 10; look++)
        assert_true(run_for_a_look(&self, 10, 1, 9));
    for (int look = 0; look < 10; look++)
        assert_true(run_for_a_look(&self, 50, 0, 0));
}

static void two_that_claim_one_core_both_stand_back_until_one_leaves(void **state)
{
    (void)state;
    int core = 10000 + 2 * getpid(); /* which no real process has */
    tenancy first, second, beside;
    tenancy_open(&first, core);
    tenancy_open(&beside, core + 1);
    assert_true(tenancy_holds(&first, NS_PER_S));
    tenancy_open(&second, core);
    assert_false(tenancy_holds(&first, 2 * NS_PER_S));
    assert_false(tenancy_holds(&second, 2 * NS_PER_S));
    assert_true(tenancy_holds(&beside, 2 * NS_PER_S));
    tenancy_close(&first);
    assert_true(tenancy_holds(&second, 3 * NS_PER_S));
    tenancy_close(&second);
    tenancy_close(&beside);
}

static void the_environment_can_say_that_every_core_is_shared(void **state)
{
    (void)state;
    tenancy core;
    setenv(TENANCY_VARIABLE, "1", 1);
    tenancy_open(&core, -1);
    assert_false(tenancy_holds(&core, NS_PER_S));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_gives_way_to_a_rival_for_ever_longer_and_forgets_one_that_has_gone),
        cmocka_unit_test(a_passing_job_a_pause_or_a_hypervisor_is_no_rival),
        cmocka_unit_test(two_that_claim_one_core_both_stand_back_until_one_leaves),
        cmocka_unit_test(the_environment_can_say_that_every_core_is_shared),
    };
    return cmocka_run_group_tests(tests, allow_spinning, NULL);
}
