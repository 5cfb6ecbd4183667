/*
 * Records of any bytes, applied to a partition: the core, both kinds of venue session, and recovery. A second
 * partition starts from a snapshot taken half-way, and must end in the same state byte for byte.
 */
#include "bus/log/record.h"
#include "fuzz/support/books.h"
#include "fuzz/support/desk.h"
#include "fuzz/support/fix_text.h"

/* A step's kind is the record's type, but for these. Its bytes are the producer, seconds that pass, and the data. */
enum { STEP_EPOCH = 200, STEP_SNAPSHOT, STEP_HEAD = 2 };

static void seed_record(void *context, unsigned producer, unsigned type, const void *data, size_t length)
{
    (void)context;
    uint8_t bytes[STEP_HEAD + BUS_DATA_MAX] = {(uint8_t)producer};
    memcpy(bytes + STEP_HEAD, data, length);
    if (type == RECORD_CANCEL)
        fuzz_seed_step(STEP_SNAPSHOT, "", 0);
    fuzz_seed_step(type == BUS_TYPE_EPOCH ? STEP_EPOCH : (uint8_t)type, bytes, STEP_HEAD + length);
}

void fuzz_write_seeds(void)
{
    fuzz_seed("trading");
    desk_write_day(seed_record, NULL, false);
    fuzz_seed("everything");
    desk_write_day(seed_record, NULL, true);
    fuzz_seed("end-of-time");
    seed_record(NULL, 0, RECORD_CLOCK, &(record_clock){INT64_MAX - 1}, sizeof(record_clock));
    desk_write_day(seed_record, NULL, true);
    fuzz_seed("holidays");
    seed_record(NULL, 0, RECORD_HOLIDAYS, &(holiday_list){2, {20181015, 20181016}}, sizeof(holiday_list));
    desk_write_day(seed_record, NULL, true);
}

/* Mends the checksum of a FIX message, so that a change to one of its values gets through. */
static void mend_checksum(char *message, size_t size)
{
    char digits[4];
    if (size < 8 || memcmp(message + size - 8, "\00110=", 4) != 0)
        return;
    snprintf(digits, sizeof digits, "%03u", fix_checksum(message, size - 7));
    memcpy(message + size - 4, digits, 3);
}

static void take_snapshot(const partition_state *from, partition_state **copy)
{
    fuzz_input bytes = desk_save(from);
    *copy = desk_open();
    REQUIRE_OK(desk_load(*copy, bytes));
    free((void *)bytes.data);
}

static void require_equal(const partition_state *a, const partition_state *b)
{
    fuzz_input first = desk_save(a), second = desk_save(b);
    REQUIRE(first.size == second.size && memcmp(first.data, second.data, first.size) == 0);
    free((void *)first.data);
    free((void *)second.data);
}

void fuzz_one(fuzz_input input)
{
    partition_state *state = desk_open(), *copy = NULL;
    uint64_t numbers[UINT8_MAX + 1] = {0};
    record_fields head = {.epoch = 1, .time_ns = FUZZ_FIX_TIME_NS};
    for (fuzz_step step = {0}; fuzz_next_step(&input, &step);) {
        if (step.kind == STEP_SNAPSHOT && !copy && !partition_fault(state))
            take_snapshot(state, &copy);
        if (step.size < STEP_HEAD || step.kind == STEP_SNAPSHOT)
            continue;
        size_t length = step.size - STEP_HEAD;
        uint8_t producer = step.data[0];
        head.epoch += step.kind == STEP_EPOCH;
        head.kind = record_kind(length, producer, step.kind == STEP_EPOCH ? BUS_TYPE_EPOCH : step.kind, RECORD_VERSION);
        head.sequence++;
        head.time_ns += (int8_t)step.data[1] * NS_PER_S;
        head.number = producer ? ++numbers[producer] : 0;
        mend_checksum((char *)step.data + STEP_HEAD, length);
        bus_record *record = malloc(record_size_for(length));
        REQUIRE(record);
        record_write(record, head, step.data + STEP_HEAD, length, 0);
        desk_apply(state, record);
        if (copy)
            partition_apply(copy, record);
        free(record);
    }
    fuzz_check_books(partition_core(state));
    if (!partition_fault(state)) {
        if (!copy)
            take_snapshot(state, &copy);
        require_equal(state, copy);
    }
    partition_destroy(state);
    partition_destroy(copy);
}
