/* The fake provider's shared state, and the controls of fake.h. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "model.h"

const fake_limits fake_tiny = {.queue_depth = 8, .cq_entries = 48, .inline_max = 100};
const fake_limits fake_roomy = {.queue_depth = 32768, .cq_entries = 4194303, .inline_max = INLINE_MAX};

fake_world world;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local int calls_to_failure;
static _Thread_local bool failure_reached;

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
    close(world.context.async_fd);
    world.context.async_fd = signal_open();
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
                         .context = {.device = &device, .ops = fake_ops, .async_fd = signal_open()},
                         .fabric = strtol(inherited ? inherited : fabric, NULL, 10)};
    list_init(&world.ids);
    list_init(&world.regions);
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

void fake_set_limits(fake_limits limits)
{
    LOCKED;
    world.limits = limits;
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
    if (!calls_to_failure || --calls_to_failure)
        return false;
    return failure_reached = true;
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

void fake_break_device(void)
{
    signal_raise(world.context.async_fd);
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
