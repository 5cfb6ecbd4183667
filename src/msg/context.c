/* A context's life, its timers and tasks, and the housekeeping that runs them. */
#include <sodium.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/error.h"
#include "msg/loop.h"

enum { STRIDE_MAX = 64, SKIPS_MAX = 15 };

/* A thread whose calls come closer together than this is busy. */
#define BUSY_GAP_NS (50 * NS_PER_US)
#define NEARLY_DUE_NS (200 * NS_PER_US)
#define DESCRIPTORS_INTERVAL_NS (4 * NS_PER_MS)

static ctx_timer *timer_of(list_node *node)
{
    return CONTAINER_OF(node, ctx_timer, node);
}

/* Timers are few and short, or many with one period, so a search from the nearer end is brief. */
void ctx_timer_set(tw_ctx *ctx, ctx_timer *timer, int64_t deadline_ns)
{
    list_node *head = &ctx->timers, *place = head;
    list_remove(&timer->node);
    timer->deadline_ns = deadline_ns;
    if (deadline_ns == INT64_MAX)
        return;
    if (!list_empty(head) &&
        deadline_ns < timer_of(head->next)->deadline_ns / 2 + timer_of(head->previous)->deadline_ns / 2) {
        for (place = head->next; timer_of(place)->deadline_ns <= deadline_ns;)
            place = place->next;
    } else {
        while (place->previous != head && timer_of(place->previous)->deadline_ns > deadline_ns)
            place = place->previous;
    }
    list_append(place, &timer->node);
}

/* Timers and tasks are first moved aside, so that one which renews itself waits for the next round. */
static void timers_fire(tw_ctx *ctx)
{
    list_node due, *node;
    list_init(&due);
    while (!list_empty(&ctx->timers) && timer_of(ctx->timers.next)->deadline_ns <= ctx->now_ns)
        list_append(&due, list_pop(&ctx->timers));
    while ((node = list_pop(&due)))
        timer_of(node)->fire(timer_of(node), ctx->now_ns);
}

static void tasks_run(tw_ctx *ctx)
{
    list_node due, *node;
    list_init(&due);
    list_move_all(&due, &ctx->tasks);
    while ((node = list_pop(&due))) {
        ctx_task *task = CONTAINER_OF(node, ctx_task, node);
        task->run(task);
    }
}

static void modules_poll(tw_ctx *ctx)
{
    for (int id = 0; id < MODULE_COUNT; id++)
        if (ctx->modules[id] && ctx->modules[id]->poll)
            ctx->modules[id]->poll(ctx->modules[id]);
}

/* Input comes before timers, so that a thread which was paused does not take its peer for silent. */
static void run_due_work(tw_ctx *ctx)
{
    modules_poll(ctx);
    if (!list_empty(&ctx->tasks))
        tasks_run(ctx);
    if (!list_empty(&ctx->timers) && timer_of(ctx->timers.next)->deadline_ns <= ctx->now_ns)
        timers_fire(ctx);
}

void ctx_flush(tw_ctx *ctx)
{
    for (list_node *node; (node = list_pop(&ctx->unflushed));) {
        tw_link *link = CONTAINER_OF(node, tw_link, unflushed);
        if (link->ops->flush)
            link->ops->flush(link);
    }
}

static void check_descriptors(tw_ctx *ctx, int64_t deadline_ns)
{
    int64_t waited_ns = ctx->descriptors_interval_ns + MAX((ctx->now_ns - ctx->descriptors_checked_ns) / 2, NS_PER_US);
    ctx->descriptors_interval_ns = MIN(waited_ns, DESCRIPTORS_INTERVAL_NS);
    ctx->descriptors_checked_ns = ctx->now_ns;
    ctx_flush(ctx);
    descriptors_check(ctx, deadline_ns);
}

void ctx_hurry(tw_ctx *ctx)
{
    ctx->descriptors_interval_ns = 0;
    ctx->descriptors_checked_ns = clock_now_ns();
    ctx->countdown = 0;
    ctx->stride = 1;
}

void ctx_housekeep(tw_ctx *ctx)
{
    int64_t now_ns = clock_now_ns();
    ctx->stride =
        now_ns - ctx->now_ns < BUSY_GAP_NS * ctx->stride * (ctx->skips + 1) ? MIN(ctx->stride * 2, STRIDE_MAX) : 1;
    ctx->countdown = ctx->stride - 1;
    ctx->now_ns = now_ns;
    ctx->skips = 0;
    if (UNLIKELY(now_ns - ctx->descriptors_checked_ns >= ctx->descriptors_interval_ns))
        check_descriptors(ctx, 0);
    run_due_work(ctx);
}

/* The coarse clock costs a fraction of the exact one, and is enough to notice that a busy thread has slowed down. */
void ctx_housekeep_lightly(tw_ctx *ctx)
{
    int64_t coarse_ns = clock_read_ns(CLOCK_MONOTONIC_COARSE);
    int64_t work_ns = list_empty(&ctx->timers) ? INT64_MAX : timer_of(ctx->timers.next)->deadline_ns;
    work_ns = MIN(work_ns, ctx->descriptors_checked_ns + ctx->descriptors_interval_ns);
    if (coarse_ns == ctx->coarse_ns && ctx->stride == STRIDE_MAX && ctx->skips < SKIPS_MAX && list_empty(&ctx->tasks) &&
        work_ns - ctx->now_ns > NEARLY_DUE_NS) {
        ctx->skips++;
        ctx->countdown = STRIDE_MAX - 1;
        modules_poll(ctx);
        return;
    }
    ctx->coarse_ns = coarse_ns;
    ctx_housekeep(ctx);
}

void ctx_housekeep_all(tw_ctx *ctx)
{
    ctx->now_ns = clock_now_ns();
    check_descriptors(ctx, 0);
    run_due_work(ctx);
}

void ctx_arm_modules(tw_ctx *ctx)
{
    for (int id = 0; id < MODULE_COUNT; id++)
        if (ctx->modules[id] && ctx->modules[id]->arm)
            ctx->modules[id]->arm(ctx->modules[id]);
    modules_poll(ctx);
}

int64_t ctx_next_work_ns(const tw_ctx *ctx)
{
    if (!list_empty(&ctx->tasks) || !list_empty(&ctx->unflushed))
        return 0;
    return list_empty(&ctx->timers) ? INT64_MAX : timer_of(ctx->timers.next)->deadline_ns;
}

void ctx_sleep(tw_ctx *ctx, int64_t deadline_ns)
{
    int64_t work_ns = ctx_next_work_ns(ctx);
    check_descriptors(ctx, MIN(deadline_ns, work_ns));
    ctx->descriptors_checked_ns = ctx->now_ns = clock_now_ns();
    run_due_work(ctx);
}

int tw_open(const char *options, tw_ctx **out)
{
    if (!out)
        return error_set(-EINVAL, "tw_open needs somewhere to put the context");
    *out = NULL;
    if (sodium_init() < 0)
        return error_set(-EIO, "cannot start libsodium");
    msg_options defaults = options_default;
    TRY(options_parse(options ? options : "", USE_CONTEXT, 0, &defaults));
    tw_ctx *ctx = calloc(1, sizeof *ctx);
    if (!ctx)
        return error_set(-ENOMEM, "not enough memory for a context");
    list_node *lists[] = {&ctx->tasks,     &ctx->timers,    &ctx->sources, &ctx->links, &ctx->active,
                          &ctx->unflushed, &ctx->lingering, &ctx->peers,   &ctx->aside};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        list_init(lists[i]);
    ctx->defaults = defaults;
    ctx->stride = 1;
    ctx->descriptors_checked_ns = ctx->now_ns = clock_now_ns();
    ctx->descriptors_interval_ns = DESCRIPTORS_INTERVAL_NS;
    int result = descriptors_open(ctx);
    if (result < 0)
        tw_destroy(ctx);
    else
        *out = ctx;
    return result;
}

/* A lingering link's `shutdown` says whether it still has something to send. Its own timer bounds the wait. */
static bool still_sending(tw_ctx *ctx)
{
    LIST_EACH(node, &ctx->lingering)
    {
        tw_link *link = CONTAINER_OF(node, tw_link, node);
        if (link->ops->shutdown(link) == -EAGAIN)
            return true;
    }
    return false;
}

static void close_all(list_node *links)
{
    for (list_node *node; (node = list_pop(links));)
        tw_close(CONTAINER_OF(node, tw_link, node));
}

void tw_destroy(tw_ctx *ctx)
{
    if (!ctx)
        return;
    char sentence[SENTENCE_SIZE];
    sentence_save(sentence);
    close_all(&ctx->links);
    while (still_sending(ctx)) {
        ctx_arm_modules(ctx);
        ctx_sleep(ctx, clock_now_ns() + NS_PER_MS);
    }
    close_all(&ctx->lingering);
    for (int id = MODULE_COUNT - 1; id >= 0; id--)
        if (ctx->modules[id] && ctx->modules[id]->destroy)
            ctx->modules[id]->destroy(ctx->modules[id]);
    descriptors_close(ctx);
    sodium_memzero(ctx->defaults.key, KEY_SIZE);
    free(ctx);
    error_write("%s", sentence);
}

const char *tw_last_error(void)
{
    return error_text();
}

uint32_t tw_version(void)
{
    uint32_t version = 0;
    for (char *text = TICKWIRE_VERSION; *text; text += *text == '.')
        version = version << 8 | (uint32_t)strtoul(text, &text, 10);
    return version;
}
