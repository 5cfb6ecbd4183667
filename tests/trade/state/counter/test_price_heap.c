#include "base/random.h"
#include "support/test.h"
#include "trade/state/counter/price_heap.h"

enum { KEYS = 200 };

/* The last shape is the worst: keys that differ only in their high bits. */
static void the_root_is_always_the_least_key(void **state)
{
    (void)state;
    const int32_t strides[] = {1, -1, 3, 1 << 23};
    for (size_t shape = 0; shape < COUNT_OF(strides); shape++) {
        price_node nodes[KEYS + 1];
        price_pool pool = {.nodes = nodes};
        uint32_t root = 0;
        int32_t keys[KEYS];
        size_t count = 0;
        random_source random = {shape};
        for (int round = 0; round < 20000; round++) {
            if (count == 0 || (count < KEYS && random_percent(&random, round / 1000 % 2 ? 30 : 70))) {
                keys[count] = (int32_t)random_below(&random, 250) * strides[shape];
                price_heap_add(&pool, &root, keys[count++]);
            } else {
                size_t at = random_below(&random, count);
                price_heap_remove(&pool, &root, keys[at]);
                keys[at] = keys[--count];
            }
            int32_t least = INT32_MAX;
            for (size_t i = 0; i < count; i++)
                least = MIN(least, keys[i]);
            assert_int_equal(root ? nodes[root].key : INT32_MAX, least);
            assert_true(pool.used <= KEYS);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_root_is_always_the_least_key)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
