#include "base/hash_map.h"
#include "support/test.h"

static void keys_survive_growth_and_a_clear_keeps_the_memory(void **state)
{
    (void)state;
    enum { KEYS = 5000 };
    hash_map map = {0};
    size_t capacity = 0, keys_capacity = 0;
    for (int round = 0; round < 2; round++) {
        /* One maker's GUIDs differ only in a few middle bits. */
        for (uint64_t i = 0; i < KEYS; i++) {
            assert_true(hash_map_get_index(&map, HASH_NUMBER(i << 24)) == HASH_ABSENT);
            assert_ok(hash_map_put_index(&map, HASH_NUMBER(i << 24), i));
        }
        for (uint64_t i = 0; i < KEYS; i++)
            assert_int_equal(hash_map_get_index(&map, HASH_NUMBER(i << 24)), i);
        assert_true(round == 0 || (map.capacity == capacity && map.keys_capacity == keys_capacity));
        capacity = map.capacity;
        keys_capacity = map.keys_capacity;
        hash_map_clear(&map);
    }
    hash_map_free(&map);
}

static void a_text_is_copied_and_matches_only_itself(void **state)
{
    (void)state;
    hash_map map = {0};
    char text[] = "leaf01-long";
    assert_ok(hash_map_put(&map, hash_text(""), "empty"));
    assert_ok(hash_map_put(&map, hash_text(text), "first"));
    assert_ok(hash_map_put(&map, hash_text(text), "second"));
    text[6] = '\0';
    assert_null(hash_map_get(&map, hash_text(text)));
    assert_string_equal(hash_map_get(&map, hash_text("leaf01-long")), "second");
    assert_string_equal(hash_map_get(&map, hash_text("")), "empty");
    assert_int_equal(map.count, 2);
    hash_map_free(&map);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_survive_growth_and_a_clear_keeps_the_memory),
        cmocka_unit_test(a_text_is_copied_and_matches_only_itself),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
