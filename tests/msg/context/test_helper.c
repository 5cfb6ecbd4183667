/* A context with a helper thread. The tests hold that thread at a gate, to see what waits for it and what does not. */
#include <semaphore.h>

#include "msg/helper.h"
#include "msg/named.h"
#include "msg/support/links.h"

enum { PLENTY_OF_TURNS = 20 };

static tw_ctx *server, *clients;
static tw_link *listener;
static char url[256];
static int refusals, descriptors_before;
static sem_t reached, opened;

static const char *secret_of(link_keyring *keyring, const char *name)
{
    (void)keyring, (void)name;
    return "right";
}

static void count_refusal(link_keyring *keyring, const char *name, const char *peer)
{
    (void)keyring, (void)name, (void)peer;
    refusals++;
}

static void wait_at_gate(helper_job *job)
{
    (void)job;
    sem_post(&reached);
    sem_wait(&opened);
}

/* Returns once the helper has done all that came before. */
static void shut_gate(void)
{
    static helper_job gate = {.work = wait_at_gate};
    helper_post(server, &gate);
    sem_wait(&reached);
}

static void let_helper_catch_up(void)
{
    sem_post(&opened);
    shut_gate();
}

static void turn(void)
{
    for (int i = 0; i < PLENTY_OF_TURNS; i++) {
        assert_ok(tw_poll(clients, NULL, 0, NS_PER_MS / 10));
        assert_ok(tw_poll(server, NULL, 0, NS_PER_MS / 10));
    }
}

static tw_link *log_in(const char *secret)
{
    uint8_t key[KEY_SIZE];
    tw_link *link;
    link_hash_secret(secret, key);
    assert_ok(link_connect_named(clients, url, "A1", key, &link));
    return link;
}

static tw_link *admit(tw_link *near)
{
    tw_link *far = NULL;
    WHILE_PATIENT(!far || !stat_of(near, "up"))
    {
        let_helper_catch_up();
        turn();
        if (!far)
            tw_accept(listener, &far, 0);
    }
    return far;
}

static void assert_carries(tw_link *from, tw_link *to)
{
    tw_msg message;
    assert_ok(tw_send(from, "order", 5, 0));
    WHILE_PATIENT(tw_recv(to, &message, 0) != 0)
    turn();
    assert_memory_equal(message.data, "order", 5);
}

static void a_login_waits_for_the_helper_and_other_links_do_not(void **state)
{
    (void)state;
    tw_link *near = log_in("right"), *far = admit(near);
    int mappings = shared_mappings();
    tw_link *newcomer = log_in("right");
    turn();
    assert_carries(near, far);
    assert_int_equal(stat_of(listener, "accepted") + stat_of(listener, "queued"), 1);
    assert_int_equal(shared_mappings(), mappings);
    tw_link *admitted = admit(newcomer);
    assert_carries(newcomer, admitted);
    assert_carries(admitted, newcomer);
}

static void the_helper_unmaps_a_closed_link(void **state)
{
    (void)state;
    tw_link *near = log_in("right"), *far = admit(near);
    tw_close(near);
    turn();
    tw_close(far);
    turn();
    assert_true(shared_mappings() > 0);
    WHILE_PATIENT(shared_mappings() > 0)
    {
        let_helper_catch_up();
        turn();
    }
}

static void a_wrong_secret_is_refused_and_gets_no_memory(void **state)
{
    (void)state;
    tw_link *near = log_in("wrong");
    int result;
    WHILE_PATIENT((result = tw_send(near, "", 1, 0)) == -EAGAIN)
    {
        let_helper_catch_up();
        assert_int_equal(shared_mappings(), 0);
        turn();
    }
    assert_int_equal(result, -EACCES);
    assert_true(refusals > 0);
}

/* Each login is left at another step, with its job waiting or done. The teardown looks for what they leak. */
static void a_listener_may_close_while_the_helper_has_its_logins(void **state)
{
    (void)state;
    for (int i = 0; i < 5; i++) {
        log_in("right");
        let_helper_catch_up();
        turn();
    }
    assert_true(stat_of(listener, "half_open") > 0);
    tw_close(listener);
}

static int set_up(void **state)
{
    static link_keyring keyring = {secret_of, count_refusal};
    bool is_shm = *(const int *)*state == TW_SHM;
    refusals = 0;
    descriptors_before = test_count_descriptors();
    assert_ok(tw_open("linger=0&handshake_timeout=60s", &server));
    assert_ok(tw_open("linger=0&handshake_timeout=60s&connect_timeout=forever", &clients));
    assert_ok(helper_start(server, NULL));
    snprintf(url, sizeof url, is_shm ? "shm://helper.%d" : "tcp://127.0.0.1:%d", is_shm ? getpid() : 0);
    assert_ok(link_listen_named(server, url, &keyring, &listener));
    if (!is_shm)
        snprintf(url, sizeof url, "tcp://127.0.0.1:%d", (int)stat_of(listener, "port"));
    shut_gate();
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    sem_post(&opened);
    tw_destroy(server);
    tw_destroy(clients);
    assert_int_equal(shared_mappings(), 0);
    assert_int_equal(test_count_descriptors(), descriptors_before);
    return 0;
}

#define ON_BOTH(test)                                                                                                  \
    cmocka_unit_test_prestate_setup_teardown(test, set_up, tear_down, &(int){TW_SHM}),                                 \
        cmocka_unit_test_prestate_setup_teardown(test, set_up, tear_down, &(int){TW_TCP})

int main(void)
{
    sem_init(&reached, 0, 0);
    sem_init(&opened, 0, 0);
    const struct CMUnitTest tests[] = {
        ON_BOTH(a_login_waits_for_the_helper_and_other_links_do_not),
        ON_BOTH(the_helper_unmaps_a_closed_link),
        ON_BOTH(a_wrong_secret_is_refused_and_gets_no_memory),
        ON_BOTH(a_listener_may_close_while_the_helper_has_its_logins),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
