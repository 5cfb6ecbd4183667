/*
 * Records of any bytes, applied to a partition: the core, both kinds of venue session, and recovery. A second
 * partition starts from a snapshot taken half-way, and must end in the same state byte for byte. A dry run and an
 * operator's record that is refused leave the counter as it was.
 */
#include "bus/log/record.h"
#include "fuzz/support/books.h"
#include "fuzz/support/desk.h"
#include "fuzz/support/fix_text.h"

/* A step's kind is the record's type, but for these. Its bytes are the producer, seconds that pass, and the data. */
enum { STEP_EPOCH = 200, STEP_SNAPSHOT, STEP_HEAD = 2 };

static void seed_record(void *context, unsigned producer, unsigned type, const void *data, size_t length)
{
    uint8_t bytes[STEP_HEAD + BUS_DATA_MAX] = {(uint8_t)producer};
    memcpy(bytes + STEP_HEAD, data, length);
    if (type == (context ? *(unsigned *)context : RECORD_CANCEL))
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
    static unsigned snapshot_before[] = {RECORD_RULES, RECORD_APPLY, RECORD_BUST};
    for (size_t i = 0; i < COUNT_OF(snapshot_before); i++) {
        fuzz_seed(partition_record_name(snapshot_before[i]));
        desk_write_day(seed_record, &snapshot_before[i], false);
        desk_write_upgrade(seed_record, &snapshot_before[i]);
        desk_write_acts(seed_record, &snapshot_before[i]);
    }
    for (int sign = -1; sign <= 1; sign += 2) {
        fuzz_seed(sign < 0 ? "longest-step-back" : "longest-step");
        seed_record(NULL, 0, RECORD_RULES, &(record_rules){.rules = RULES_NEWEST}, sizeof(record_rules));
        desk_write_day(seed_record, NULL, true);
        seed_record(NULL, 0, RECORD_CLOCK_STEP, &(record_clock_step){sign * INT64_MAX}, sizeof(record_clock_step));
        desk_write_day(seed_record, NULL, true);
    }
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

static int add_to_checksum(void *checksum, const void *data, size_t size)
{
    *(uint32_t *)checksum = crc32c(*(uint32_t *)checksum, data, size);
    return 0;
}

static uint32_t counter_checksum(const partition_state *state)
{
    uint32_t checksum = 0;
    REQUIRE_OK(core_save(partition_core(state), add_to_checksum, &checksum));
    return checksum;
}

static void apply_checked(partition_state *state, const bus_record *record, bool time_goes_back)
{
    const record_act *head = bus_record_data(record);
    bool is_watched = record_is_operators(record->type) && !time_goes_back && !partition_fault(state);
    uint32_t before = is_watched ? counter_checksum(state) : 0;
    if (is_watched && record_is_act(record->type) && record->length >= sizeof *head) {
        partition_check_act(state, record->type, &(core_act){*head, head + 1, record->length - sizeof *head},
                            record->time_ns);
        REQUIRE(counter_checksum(state) == before);
    }
    if (desk_apply(state, record) == 0)
        return;
    /* Memory can run out here. But a state that the counter cannot pack again would stop every replica for good. */
    REQUIRE(!partition_fault(state) || !strstr(partition_result(state), "damaged"));
    REQUIRE(!is_watched || partition_fault(state) || counter_checksum(state) == before);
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
        bus_record *record = calloc(1, record_size_for(length));
        REQUIRE(record);
        record_write(record, head, step.data + STEP_HEAD, length, 0);
        apply_checked(state, record, (int8_t)step.data[1] < 0);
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
