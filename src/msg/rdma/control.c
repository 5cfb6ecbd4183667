#include "msg/rdma/control.h"

#include <fcntl.h>
#include <semaphore.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/thread.h"
#include "msg/forks.h"
#include "msg/rdma/cm.h"

enum { WATCHED_MAX = 64, RETRY_MS = 20 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static struct {
    /* Under the lock. */
    int users;
    bool confined, watches_forks;
    cpu_set_t cores;
    pthread_t thread;

    errand_box errands;
    struct rdma_event_channel *channel;
    list_node nics, retries;
    int64_t retry_ns;
    bool stopping;
} control;

struct rdma_event_channel *control_channel(void)
{
    return control.channel;
}

list_node *control_nics(void)
{
    return &control.nics;
}

void control_retry_later(control_retry *retry)
{
    if (list_empty(&control.retries))
        control.retry_ns = clock_now_ns() + RETRY_MS * NS_PER_MS;
    list_remove(&retry->node);
    list_append(&control.retries, &retry->node);
}

static void run_retries(void)
{
    list_node due, *node;
    list_init(&due);
    list_move_all(&due, &control.retries);
    while ((node = list_pop(&due))) {
        control_retry *retry = CONTAINER_OF(node, control_retry, node);
        retry->run(retry);
    }
}

/* A device's faults come first, so that nothing is made on one that has gone. */
static void *control_run(void *unused)
{
    while (!control.stopping) {
        struct pollfd watched[WATCHED_MAX] = {{.fd = control.errands.fd, .events = POLLIN},
                                              {.fd = control.channel->fd, .events = POLLIN}};
        nfds_t count = 2 + nics_list_faults(watched + 2, WATCHED_MAX - 2);
        if (poll(watched, count, list_empty(&control.retries) ? -1 : RETRY_MS) < 0)
            continue;
        for (nfds_t at = 2; at < count; at++)
            if (watched[at].revents)
                nics_read_faults(watched[at].fd);
        if (watched[1].revents)
            cm_read_events();
        if (watched[0].revents)
            errand_box_answer(&control.errands);
        if (!list_empty(&control.retries) && clock_now_ns() >= control.retry_ns)
            run_retries();
    }
    return unused;
}

static int channel_error(void)
{
    if (errno == EACCES || errno == EPERM || errno == ENOMEM || errno == EMFILE || errno == ENFILE)
        return error_errno("cannot open /dev/infiniband/rdma_cm");
    return error_set(-ENODEV, "this host has no RDMA device, or its rdma_ucm module is not loaded. ibv_devices lists "
                              "the devices; without one, use tcp:// or the RDMA lab");
}

static void control_free(void)
{
    errand_box_close(&control.errands);
    if (control.channel) {
        forks_forget(control.channel->fd);
        rdma_destroy_event_channel(control.channel);
    }
    control.channel = NULL;
}

/* A child has no control thread. */
static void after_fork_in_child(void)
{
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    control.users = 0;
    control.channel = NULL;
}

static int control_start(void)
{
    /* Before Linux 5.12 a fork would move queues from under the card. It fails if the program has registered memory
     * itself, which makes that the program's affair. */
    ibv_fork_init();
    if (!control.watches_forks)
        control.watches_forks = pthread_atfork(NULL, NULL, after_fork_in_child) == 0;
    control.stopping = false;
    list_init(&control.nics);
    list_init(&control.retries);
    TRY(errand_box_open(&control.errands));
    if (!(control.channel = rdma_create_event_channel()))
        return channel_error();
    forks_withhold(control.channel->fd);
    TRY(nic_unblock(control.channel->fd));
    if (!control.confined)
        TRY(worker_choose_cores(NULL, 0, &control.cores));
    return worker_start(&control.thread, "rdma-control", &control.cores, control_run, NULL);
}

void control_confine(const int *cores, unsigned count)
{
    pthread_mutex_lock(&lock);
    control.confined = count > 0 && worker_choose_cores(cores, count, &control.cores) == 0;
    pthread_mutex_unlock(&lock);
}

int control_retain(void)
{
    pthread_mutex_lock(&lock);
    int result = control.users ? 0 : control_start();
    if (result < 0)
        control_free();
    else
        control.users++;
    pthread_mutex_unlock(&lock);
    return result;
}

static void stop(errand *job)
{
    (void)job;
    control.stopping = true;
}

void control_release(void)
{
    pthread_mutex_lock(&lock);
    if (--control.users == 0) {
        errand last;
        control_post(&last, stop);
        pthread_join(control.thread, NULL);
        control_free();
    }
    pthread_mutex_unlock(&lock);
}

void control_post(errand *job, void (*run)(errand *job))
{
    errand_post(&control.errands, job, run);
}

typedef struct {
    errand job;
    int (*call)(void *argument);
    void *argument;
    saved_error result;
    sem_t done;
} awaited_call;

static void run_call(errand *job)
{
    awaited_call *self = CONTAINER_OF(job, awaited_call, job);
    self->result = error_save(self->call(self->argument));
    sem_post(&self->done);
}

int control_call(int (*call)(void *argument), void *argument)
{
    awaited_call self = {.call = call, .argument = argument};
    sem_init(&self.done, 0, 0);
    control_post(&self.job, run_call);
    while (sem_wait(&self.done) != 0)
        continue;
    sem_destroy(&self.done);
    return error_restore(&self.result);
}
