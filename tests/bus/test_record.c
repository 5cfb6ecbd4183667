/* Checksums and the record format. */
#include "base/random.h"
#include "bus/log/record.h"
#include "support/test.h"

static void crc32c_gives_the_standard_check_value(void **unused)
{
    (void)unused;
    assert_int_equal(crc32c(0, "123456789", 9), 0xe3069283);
    assert_int_equal(crc32c_portable(0, "123456789", 9), 0xe3069283);
    assert_int_equal(crc32c(crc32c(0, "1234", 4), "56789", 5), 0xe3069283);
}

static void a_record_is_the_same_with_and_without_the_instruction(void **unused)
{
    (void)unused;
    bool has_instruction = crc32c_has_instruction;
    random_source source = {1};
    uint8_t data[101];
    for (size_t at = 0; at < sizeof data; at++)
        data[at] = (uint8_t)random_next(&source);
    for (size_t length = 0; length < sizeof data; length++) {
        bus_record head = {.epoch = 3,
                           .length = length,
                           .producer = 9,
                           .type = 5,
                           .version = 2,
                           .sequence = 8,
                           .time_ns = -4,
                           .number = 6};
        bus_record made[2][5];
        memset(made, 0xff, sizeof made);
        for (int portable = 0; portable < 2; portable++) {
            crc32c_has_instruction = has_instruction && !portable;
            record_write(made[portable], (record_fields){3, record_kind(length, 9, 5, 2), 8, -4, 6}, data + 1, length,
                         77);
            assert_true(record_follows(made[portable], record_size(&head), &(log_mark){.sequence = 7, .crc = 77}));
            assert_false(record_follows(made[portable], record_size(&head), &(log_mark){.sequence = 7, .crc = 78}));
            assert_false(record_follows(made[portable], record_size(&head) - 1, &(log_mark){.sequence = 7, .crc = 77}));
        }
        assert_memory_equal(made[0], made[1], sizeof made[0]);
        assert_memory_equal(&made[0]->epoch, &head.epoch, sizeof head - sizeof head.crc);
        assert_memory_equal(bus_record_data(made[0]), data + 1, length);
        assert_int_equal(made[0]->crc, crc32c_portable(77, &made[0]->epoch, record_size(&head) - sizeof head.crc));
    }
    crc32c_has_instruction = has_instruction;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(crc32c_gives_the_standard_check_value),
        cmocka_unit_test(a_record_is_the_same_with_and_without_the_instruction),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
