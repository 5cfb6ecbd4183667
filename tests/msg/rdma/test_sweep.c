/*
 * Fails the first verbs call or allocation of a whole exchange, then the second, and so on until none is left. Each run
 * must deliver everything or end with a sentence, and leave nothing behind. The linker wraps the allocating calls.
 */
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "await.h"
#include "fake/fake.h"

enum { MESSAGES = 12, MESSAGE_STEP = 80 };

static atomic_int allocations;
static _Atomic int64_t mapped_bytes;

#define WRAP(type, name, ...)                                                                                          \
    type __real_##name(__VA_ARGS__);                                                                                   \
    type __wrap_##name(__VA_ARGS__)

static bool allocation_fails(void)
{
    bool fails = fake_call_fails();
    allocations += !fails;
    errno = fails ? ENOMEM : errno;
    return fails;
}

WRAP(void *, malloc, size_t size)
{
    return allocation_fails() ? NULL : __real_malloc(size);
}

WRAP(void *, calloc, size_t count, size_t size)
{
    return allocation_fails() ? NULL : __real_calloc(count, size);
}

WRAP(void *, realloc, void *memory, size_t size)
{
    allocations += !memory;
    return __real_realloc(memory, size);
}

WRAP(void *, aligned_alloc, size_t alignment, size_t size)
{
    return allocation_fails() ? NULL : __real_aligned_alloc(alignment, size);
}

WRAP(void, free, void *memory)
{
    allocations -= memory != NULL;
    __real_free(memory);
}

WRAP(void *, mmap, void *at, size_t size, int protection, int flags, int fd, off_t offset)
{
    if (fake_call_fails())
        return errno = ENOMEM, MAP_FAILED;
    mapped_bytes += flags & MAP_FIXED ? 0 : (int64_t)size;
    return __real_mmap(at, size, protection, flags, fd, offset);
}

WRAP(int, munmap, void *at, size_t size)
{
    mapped_bytes -= (int64_t)size;
    return __real_munmap(at, size);
}

typedef struct {
    tw_link *listener, *sender, *reader;
    size_t sent, received;
    int error;
} exchange;

static bool exchange_notes(exchange *self, int result)
{
    if (result < 0 && result != -EAGAIN && !self->error) {
        self->error = result;
        assert_true(tw_last_error()[0]);
    }
    return result == 0;
}

/* Gives true once it is over. */
static bool exchange_step(exchange *self)
{
    char bytes[MESSAGES * MESSAGE_STEP];
    tw_msg message;
    if (!self->reader)
        exchange_notes(self, tw_accept(self->listener, &self->reader, 0));
    memset(bytes, (int)self->sent, sizeof bytes);
    if (self->sent < MESSAGES)
        self->sent += exchange_notes(self, tw_send(self->sender, bytes, self->sent * MESSAGE_STEP, 0));
    if (self->reader && exchange_notes(self, tw_recv(self->reader, &message, 0))) {
        memset(bytes, (int)self->received, sizeof bytes);
        assert_int_equal(message.len, self->received++ * MESSAGE_STEP);
        assert_memory_equal(message.data, bytes, message.len);
    }
    return self->error || self->received == MESSAGES;
}

static int open_link(tw_ctx *ctx, exchange *self)
{
    TRY(tw_listen(ctx, "rdma://192.0.2.1:7000", &self->listener));
    return tw_connect(ctx, "rdma://192.0.2.1:7000", &self->sender);
}

static int open_feed(tw_ctx *ctx, exchange *self)
{
    TRY(tw_subscribe(ctx, "rdma://239.1.1.1:7000?from=192.0.2.1", &self->reader));
    return tw_publish(ctx, "rdma://239.1.1.1:7000?from=192.0.2.1&history=64KiB", &self->sender);
}

static int run_exchange(const char *options, int (*open)(tw_ctx *, exchange *))
{
    tw_ctx *ctx;
    exchange self = {0};
    error_write("%s", "");
    if (exchange_notes(&self, tw_open(options, &ctx)) && exchange_notes(&self, open(ctx, &self)))
        AWAIT(exchange_step(&self));
    tw_destroy(ctx);
    return self.error;
}

static void sweep(const char *options, int (*open)(tw_ctx *, exchange *))
{
    assert_ok(run_exchange(options, open));
    int descriptors = test_count_descriptors(), ended = 0, nth = 0, result;
    bool reached;
    do {
        allocations = 0;
        mapped_bytes = 0;
        fake_fail_call(++nth);
        result = run_exchange(options, open);
        reached = fake_fail_call(0);
        ended += result < 0;
        if (fake_count().objects || allocations || mapped_bytes || test_count_descriptors() != descriptors)
            fail_msg("failing call %d gave %d (%s), and left %d objects, %d allocations and %lld mapped bytes", nth,
                     result, tw_last_error(), fake_count().objects, allocations, (long long)mapped_bytes);
    } while (reached);
    print_message("%d calls failed in turn, and %d of them ended the exchange\n", nth - 1, ended);
    assert_ok(result);
    assert_in_range(ended, 5, nth - 2);
}

static void a_link_survives_or_ends_cleanly(void **state)
{
    (void)state;
    sweep("wait=sleep&linger=10ms&class=order", open_link);
}

static void a_resuming_link_survives_or_ends_cleanly(void **state)
{
    (void)state;
    sweep("wait=sleep&linger=10ms&resume=30s", open_link);
}

static void a_one_sided_encrypted_link_survives_or_ends_cleanly(void **state)
{
    (void)state;
    fake_limits card = fake_card("mlx5");
    card.control_us = 0;
    fake_set_limits(card);
    sweep("wait=sleep&linger=10ms&delivery=write&key_file=" TEST_KEY_FILE, open_link);
    fake_set_limits(fake_tiny);
}

static void a_feed_survives_or_ends_cleanly(void **state)
{
    (void)state;
    sweep("wait=sleep&linger=10ms", open_feed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_link_survives_or_ends_cleanly),
        cmocka_unit_test(a_resuming_link_survives_or_ends_cleanly),
        cmocka_unit_test(a_one_sided_encrypted_link_survives_or_ends_cleanly),
        cmocka_unit_test(a_feed_survives_or_ends_cleanly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
