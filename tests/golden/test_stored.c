/*
 * Each release's journals and membership, read by the library. For a new release this program writes the journal
 * called `records`, with kept_records.c. kept_day.py writes `day`.
 */
#include <stdio.h>
#include <stdlib.h>
#include <zlib.h>

#include "bus/fixture.h"
#include "bus/log/record.h"
#include "bus/log/stream.h"
#include "bus/membership/store.h"
#include "golden/golden.h"
#include "golden/kept_records.h"
#include "trade/state/partition/partition.h"
#include "trade/state/partition/rig.h"

enum { TYPES_MAX = BUS_TYPE_EPOCH + 1 };

static void compare_record(void *context, const bus_record *record)
{
    (void)context;
    char name[64];
    _Alignas(bus_record) uint8_t copy[RECORD_SIZE_MAX];
    bus_record *again = memcpy(copy, record, record_size(record));
    /* The EPOCH record bears the wall time, and every later checksum follows from it. */
    again->time_ns = record->type == BUS_TYPE_EPOCH ? 0 : record->time_ns;
    again->crc = record_crc(again, 0);
    snprintf(name, sizeof name, "%02u_%s", (unsigned)record->sequence, partition_record_name(record->type));
    golden_bytes(name, again, record_size(again));
}

static void records_read_as_they_were_written(void **state)
{
    (void)state;
    bus_read_summary summary;
    if (golden_is_writing())
        kept_records_write(golden_path("records"), kept_records_write(test_folder(), UINT32_MAX));
    golden_open("records");
    assert_ok(bus_read(golden_path("records"), BUS_READ_ALL, &(bus_app){.apply = compare_record}, &summary));
    golden_close();
}

static bool seen[TYPES_MAX];
static uint32_t last_crc;

/* Writing the record again, with the processor's CRC and without it, must give the stored bytes. */
static void rewrite_and_apply(void *partition, const bus_record *record)
{
    _Alignas(bus_record) uint8_t again[RECORD_SIZE_MAX];
    record_fields fields = {record->epoch, record_kind(record->length, record->producer, record->type, record->version),
                            record->sequence, record->time_ns, record->number};
    bool has_instruction = crc32c_has_instruction;
    for (int portable = 0; portable < 2; portable++) {
        crc32c_has_instruction = has_instruction && !portable;
        memset(again, 0xee, record_size(record));
        record_write((bus_record *)again, fields, bus_record_data(record), record->length, last_crc);
        assert_memory_equal(again, record, record_size(record));
    }
    crc32c_has_instruction = has_instruction;
    last_crc = record->crc;
    seen[record->type] = true;
    partition_apply(partition, record);
    assert_ok(partition_fault(partition));
}

/* Gives the final state, saved by this version. */
static rig_snapshot read_journal(const char *name, bus_read_mode mode, bus_read_summary *summary)
{
    partition_state *partition;
    assert_ok(partition_create(NULL, &partition));
    bus_app app = partition_app(partition);
    app.apply = mode == BUS_READ_ALL ? rewrite_and_apply : app.apply;
    last_crc = 0;
    assert_ok(bus_read(golden_path(name), mode, &app, summary));
    rig_snapshot saved = rig_save(partition);
    partition_destroy(partition);
    return saved;
}

static void a_snapshot_holds_what_its_records_give(void **state)
{
    (void)state;
    static const char *const journals[] = {"records", "day/cores/core"};
    memset(seen, 0, sizeof seen);
    for (size_t i = 0; i < COUNT_OF(journals); i++) {
        bus_read_summary whole, quick;
        rig_snapshot replayed = read_journal(journals[i], BUS_READ_ALL, &whole);
        rig_snapshot loaded = read_journal(journals[i], BUS_READ_STATE, &quick);
        assert_true(whole.first == 1 && quick.snapshot > 0 && (i > 0 || whole.segments > 1));
        assert_int_equal(loaded.size, replayed.size);
        assert_memory_equal(loaded.bytes, replayed.bytes, replayed.size);
        free(loaded.bytes);
        free(replayed.bytes);
    }
    /* A later version may know more types than an earlier release's journals hold. */
    for (unsigned type = 0; golden_is_writing() && type < TYPES_MAX; type++)
        if (partition_record_name(type) && !seen[type])
            fail_msg("no golden journal holds a record of type %s: add one to kept_records.c",
                     partition_record_name(type));
}

static int write_to_file(void *file, void *data, size_t size)
{
    return fwrite(data, 1, size, file) == size ? 0 : -EIO;
}

/* A state in one block: the block's head, the partition's version, and later the core's magic and version. */
static void a_later_state_is_refused(void **state)
{
    (void)state;
    static bus_stream stream;
    bus_read_summary summary;
    partition_state *partition;
    assert_ok(partition_create(NULL, &partition));
    for (int part = 0; part < 2; part++) {
        rig_snapshot saved = read_journal("records", BUS_READ_STATE, &summary);
        assert_ok(rig_load(partition, saved));
        uint32_t size;
        memcpy(&size, saved.bytes + sizeof(uint32_t), sizeof size);
        uint8_t *bytes = (uint8_t *)saved.bytes + 2 * sizeof(uint32_t), *core = memmem(bytes, size, "TWCC", 4);
        assert_non_null(core);
        *(part == 0 ? bytes : core + 4) = 99;
        memcpy(core + 8, &(uint32_t){(uint32_t)crc32(0, core, 8)}, sizeof(uint32_t));

        rig_snapshot later;
        FILE *file = open_memstream(&later.bytes, &later.size);
        stream_start(&stream, write_to_file, file);
        assert_ok(bus_stream_write(&stream, bytes, size));
        assert_ok(stream_finish_writing(&stream));
        fclose(file);
        assert_int_equal(rig_load(partition, later), -EPROTONOSUPPORT);
        assert_error_has("state has version 99: it needs a later release");
        free(later.bytes);
        free(saved.bytes);
    }
    partition_destroy(partition);
}

static int exchange_membership(const char *path, const view *value, view *found)
{
    static const roster members = {"golden", .partition = 2, .count = 2, .names = {"a", "b"}};
    store keeper;
    assert_ok(store_open(&keeper, &(bus_membership){.file = path, .etcd_timeout_ns = 60 * NS_PER_S}, &members));
    int result = store_exchange(&keeper, &(view){0}, value, found);
    store_stop(&keeper);
    return result;
}

/* etcd holds the same text without the spaces that fill the sector. */
static void a_membership_is_read_and_a_later_one_refused(void **state)
{
    (void)state;
    view value = {0xfedcba9876543210, .version = 9, .epoch = 4, .recovered = 2, .primary = 1, .in_sync = {0xaa, 0xbb}};
    view found;
    char *text;
    size_t size;
    const char *path = test_file("membership", "", 0);
    assert_ok(exchange_membership(path, &value, &found));
    assert_ok(file_read(path, 1 << 16, &text, &size));
    golden_open("membership");
    tw_msg kept = golden_is_writing() ? golden_bytes("locked_file", text, size) : golden_kept("locked_file");
    assert_ok(exchange_membership(test_file("membership", kept.data, kept.len), NULL, &found));
    assert_memory_equal(&found, &value, sizeof value);
    golden_close();

    text[strlen("{\"format\":")] = '9';
    assert_int_equal(exchange_membership(test_file("membership", text, size), NULL, &found), -EPROTONOSUPPORT);
    assert_error_has("format version 9, newer than this program's");
    free(text);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(records_read_as_they_were_written),
        cmocka_unit_test(a_membership_is_read_and_a_later_one_refused),
        cmocka_unit_test(a_snapshot_holds_what_its_records_give),
        cmocka_unit_test(a_later_state_is_refused),
    };
    return golden_main(argc, argv, tests, COUNT_OF(tests));
}
