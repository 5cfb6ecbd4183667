/* The fake provider's shared state, and the controls of fake.h. */
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "model.h"

fake_world world;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_int calls_to_failure, control_us;
static atomic_bool failure_reached;
static _Thread_local int control_calls;

int fake_lock(void)
{
    return pthread_mutex_lock(&lock);
}

void fake_unlock(const int *locked)
{
    (void)locked;
    pthread_mutex_unlock(&lock);
}

void fake_breach(const char *rule)
{
    fprintf(stderr, "The fake RDMA provider's rule was broken: %s\n", rule);
    abort();
}

void fake_wait_for_firmware(void)
{
    control_calls++;
    if (control_us)
        usleep((useconds_t)control_us);
}

int fake_control_calls_here(void)
{
    return control_calls;
}

void *fake_allocate(size_t size)
{
    void *memory = calloc(1, size);
    REQUIRE(memory, "there is memory for the test");
    return memory;
}

void *fake_object_new(size_t size)
{
    world.counts.objects++;
    return fake_allocate(size);
}

void fake_object_free(void *object)
{
    world.counts.objects--;
    free(object);
}

int signal_open(void)
{
    return eventfd(0, EFD_SEMAPHORE | EFD_CLOEXEC);
}

void signal_raise(int fd)
{
    eventfd_write(fd, 1);
}

bool signal_take(int fd)
{
    eventfd_t one;
    REQUIRE(fcntl(fd, F_GETFL) & O_NONBLOCK, "events are read from non-blocking descriptors");
    return eventfd_read(fd, &one) == 0;
}

static void before_fork(void)
{
    fake_lock();
}

static void after_fork_in_parent(void)
{
    fake_unlock(NULL);
}

/* A child inherits none of the card. */
static void after_fork_in_child(void)
{
    card_forget();
    close(world.device.context.async_fd);
    world.device.context.async_fd = signal_open();
    fake_unlock(NULL);
}

__attribute__((constructor)) static void world_start(void)
{
    static struct ibv_device device = {.name = "fake0"};
    char fabric[24];
    snprintf(fabric, sizeof fabric, "%d", getpid());
    setenv("TICKWIRE_FAKE_FABRIC", fabric, 0);
    const char *inherited = getenv("TICKWIRE_FAKE_FABRIC");
    world = (fake_world){.limits = fake_tiny,
                         .rate = 100,
                         .device.context = {.device = &device, .ops = fake_ops, .async_fd = signal_open()},
                         .fabric = strtol(inherited ? inherited : fabric, NULL, 10)};
    extended_install(&world.device);
    const char *card = getenv("TICKWIRE_FAKE_CARD");
    if (card)
        fake_set_limits(fake_card(card));
    list_init(&world.ids);
    list_init(&world.regions);
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

void fake_set_limits(fake_limits limits)
{
    LOCKED;
    world.limits = limits;
    control_us = limits.control_us;
}

fake_counts fake_count(void)
{
    LOCKED;
    return world.counts;
}

bool fake_fail_call(int nth)
{
    bool reached = failure_reached;
    calls_to_failure = nth;
    failure_reached = false;
    return reached;
}

bool fake_call_fails(void)
{
    int left = calls_to_failure;
    while (left && !atomic_compare_exchange_weak(&calls_to_failure, &left, left - 1))
        continue;
    if (left == 1)
        failure_reached = true;
    return left == 1;
}

void fake_hold(bool held)
{
    LOCKED;
    world.held = held;
    card_kick();
}

void fake_cut(bool cut)
{
    LOCKED;
    world.cut = cut;
}

void fake_break_pairs(void)
{
    LOCKED;
    LIST_EACH(node, &world.ids)
    {
        qp_fail((fake_qp *)CONTAINER_OF(node, fake_id, node)->base.qp);
    }
}

static void report_fault(enum ibv_event_type fault)
{
    LOCKED;
    world.fault = fault;
    signal_raise(world.device.context.async_fd);
}

void fake_break_device(void)
{
    report_fault(IBV_EVENT_DEVICE_FATAL);
}

void fake_lose_port(void)
{
    report_fault(IBV_EVENT_PORT_ERR);
}

static void tell_bound_ids(enum rdma_cm_event_type type)
{
    LIST_EACH(node, &world.ids)
    {
        fake_id *id = CONTAINER_OF(node, fake_id, node);
        id->deaf = id->listening;
        if (id->base.verbs && !id->listener)
            id_report(id, type, 0);
    }
}

void fake_remove_device(bool removed)
{
    LOCKED;
    world.removed = removed;
    if (removed)
        tell_bound_ids(RDMA_CM_EVENT_DEVICE_REMOVAL);
}

void fake_change_address(void)
{
    LOCKED;
    tell_bound_ids(RDMA_CM_EVENT_ADDR_CHANGE);
}

void fake_stall_routes(bool stalled)
{
    LOCKED;
    world.routes_stalled = stalled;
}

bool fake_tear(bool torn)
{
    LOCKED;
    bool has_stopped = world.unplaced.size;
    world.tearing = torn;
    if (!torn)
        qp_place_the_rest();
    card_kick();
    return has_stopped;
}

void fake_set_rate(int rate)
{
    LOCKED;
    world.rate = rate;
}

void fake_forget_members(void)
{
    LOCKED;
    LIST_EACH(node, &world.ids)
    {
        fake_id *id = CONTAINER_OF(node, fake_id, node);
        if (id->member)
            id_report(id, RDMA_CM_EVENT_MULTICAST_ERROR, -ENETRESET);
        id->member = false;
    }
}
