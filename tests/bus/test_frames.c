/* How long the frames are that carry one record to a backup. The simulator checks that they arrive as that record. */
#include "bus/replica/internal.h"
#include "support/test.h"

enum { ORDER_BYTES = 32, CIPHER_TAG_BYTES = 16, COMPLETION_BYTES = 64 };

static size_t sent_size;

static bool note_size(void *context, unsigned peer, const void *head, size_t head_size, const void *body,
                      size_t body_size)
{
    (void)context, (void)peer, (void)head, (void)body;
    sent_size = head_size + body_size;
    return true;
}

static size_t size_of_frame(replica *primary, int64_t after_ns)
{
    bus_record *record = journal_at(&primary->journal, 0);
    *record =
        (bus_record){.length = ORDER_BYTES, .type = BUS_TYPE_APP_MAX, .version = 1, .time_ns = NS_PER_S + after_ns};
    supply_send_newest(primary, 1, 0, NS_PER_S);
    return sent_size;
}

static void an_order_fits_a_completion_even_when_encrypted(void **state)
{
    (void)state;
    static uint64_t ring[32];
    static replica primary = {.io.send = note_size};
    primary.journal.ring = (void *)ring;
    assert_int_equal(size_of_frame(&primary, 0), sizeof(record_frame) + ORDER_BYTES);
    assert_int_equal(size_of_frame(&primary, 0) + CIPHER_TAG_BYTES, COMPLETION_BYTES);
    assert_int_equal(size_of_frame(&primary, 4 * NS_PER_S) + CIPHER_TAG_BYTES, COMPLETION_BYTES);
    assert_int_equal(size_of_frame(&primary, 5 * NS_PER_S), sizeof(record_frame) + ORDER_BYTES);
    assert_int_equal(size_of_frame(&primary, -1), sizeof(record_frame) + ORDER_BYTES);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(an_order_fits_a_completion_even_when_encrypted)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
