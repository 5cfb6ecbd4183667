/*
 * A member's folder, read into a partition. The steps write records and a snapshot of any bytes, with true checksums,
 * and then damage the files. Sound files give every record, and damaged ones never give a record that was not written.
 */
#include "bus/log/journal.h"
#include "bus/disk/folder.h"
#include "bus/log/stream.h"
#include "bus/reader.h"
#include "fuzz/support/desk.h"
#include "fuzz/support/fix_text.h"
#include "trade/tools/journal/statement.h"

typedef enum {
    STEP_RECORD,   /* its producer, its type and its data */
    STEP_SEGMENT,  /* begins the next */
    STEP_TAIL,     /* later records are not archived */
    STEP_SNAPSHOT, /* the partition's state */
    STEP_RETAIN,   /* the segments so far are no longer counted */
    STEP_DAMAGE,   /* a file, a 16-bit offset, and bytes to put there; with none, the file ends there */
    STEP_FORGE,    /* the same, and the head then gets a true checksum */
    STEP_KINDS,
} step_kind;

enum { MANIFEST, TAIL, SNAPSHOT, SEGMENTS, FILES = SEGMENTS + 4, RING_BYTES = 16384, RECORDS_MAX = 256 };

typedef struct {
    char path[PATH_MAX];
    size_t size; /* 0 if there is no such file */
    _Alignas(8) uint8_t bytes[JOURNAL_HEADER_BYTES + RING_BYTES + RECORD_SIZE_MAX];
} image;

static struct {
    folder folder;
    image files[FILES];
    unsigned segments;
    log_mark end, segment_start;
    bool is_sealed, is_damaged, is_forged;
    uint32_t checksums[RECORDS_MAX];
    uint64_t last_given;
} world;

/* The core's snapshot has a checksum after each piece. Here they are all 0, so that a changed piece gets through. */
unsigned long __wrap_crc32(unsigned long crc, const void *data, unsigned size)
{
    (void)crc, (void)data, (void)size;
    return 0;
}

static int append(void *context, void *data, size_t size)
{
    image *file = context;
    REQUIRE(file->size + size <= sizeof file->bytes);
    memcpy(file->bytes + file->size, data, size);
    file->size += size;
    return 0;
}

static void begin_file(image *file, file_kind kind)
{
    marked_head head = folder_make_head(&world.folder, kind, &world.end);
    REQUIRE_OK(folder_file_path(&world.folder, kind, world.end.sequence, file->path));
    append(file, &head, sizeof head);
}

static void begin_segment(void)
{
    world.segment_start = world.end;
    begin_file(&world.files[SEGMENTS + world.segments++], FILE_SEGMENT);
}

static void add_record(fuzz_input bytes)
{
    static union {
        bus_record record;
        uint8_t room[RECORD_SIZE_MAX];
    } made;
    uint8_t producer = fuzz_byte(&bytes), type = fuzz_byte(&bytes);
    if (world.end.sequence + 1 == RECORDS_MAX || world.end.position + record_size_for(bytes.size) > RING_BYTES)
        return;
    record_fields head = {1, record_kind(bytes.size, producer, type, RECORD_VERSION), world.end.sequence + 1,
                          FUZZ_FIX_TIME_NS, producer ? world.end.sequence + 1 : 0};
    world.checksums[head.sequence] = record_write(&made.record, head, bytes.data, bytes.size, world.end.crc);
    if (world.files[TAIL].size)
        memcpy(world.files[TAIL].bytes + JOURNAL_HEADER_BYTES + world.end.position, &made, record_size(&made.record));
    else
        append(&world.files[SEGMENTS + world.segments - 1], &made, record_size(&made.record));
    mark_advance(&world.end, &made.record);
    if (!world.files[TAIL].size)
        world.folder.manifest.synced = world.end;
}

static void add_snapshot(fuzz_input state)
{
    static bus_stream stream;
    image *file = &world.files[SNAPSHOT];
    begin_file(file, FILE_SNAPSHOT);
    stream_start(&stream, append, file);
    bus_stream_write(&stream, &(uint32_t){0}, sizeof(uint32_t)); /* no producers */
    bus_stream_write(&stream, state.data, MIN(state.size, RING_BYTES));
    stream_finish_writing(&stream);
    world.folder.manifest.snapshot = world.end;
}

static void mend_head(unsigned index)
{
    uint8_t *bytes = world.files[index].bytes;
    size_t start = offsetof(file_head, cluster);
    size_t end = index == MANIFEST ? sizeof(manifest) : index == TAIL ? sizeof(journal_header) : sizeof(marked_head);
    ((file_head *)bytes)->crc = crc32c(0, bytes + start, end - start);
}

static void seal(void)
{
    if (world.is_sealed)
        return;
    world.is_sealed = true;
    append(&world.files[MANIFEST], &world.folder.manifest, sizeof(manifest));
    mend_head(MANIFEST);
    *(journal_header *)world.files[TAIL].bytes = (journal_header){
        "TWRING", BUS_FORMAT, 0, RING_BYTES, .incarnation = 1, .end = world.end.position, .commit = world.end.position};
    mend_head(TAIL);
}

static void damage(fuzz_input bytes, bool is_forged)
{
    unsigned index = fuzz_byte(&bytes) % FILES;
    image *file = &world.files[index];
    uint16_t offset;
    seal();
    fuzz_fill(&bytes, &offset, sizeof offset);
    if (offset >= file->size)
        return;
    if (!bytes.size)
        file->size = offset;
    fuzz_fill(&bytes, file->bytes + offset, MIN(bytes.size, file->size - offset));
    if (is_forged)
        mend_head(index);
    world.is_damaged = true;
    world.is_forged |= is_forged;
}

static void take_step(step_kind kind, fuzz_input bytes)
{
    manifest *listed = &world.folder.manifest;
    bool archives = !world.files[TAIL].size;
    if (kind >= STEP_DAMAGE)
        damage(bytes, kind == STEP_FORGE);
    else if (world.is_sealed)
        return;
    else if (kind == STEP_RECORD)
        add_record(bytes);
    else if (kind == STEP_TAIL)
        world.files[TAIL].size = journal_bytes(RING_BYTES);
    else if (kind == STEP_SEGMENT && archives && world.end.sequence > world.segment_start.sequence &&
             SEGMENTS + world.segments < FILES)
        begin_segment();
    else if (kind == STEP_SNAPSHOT && archives && world.end.sequence && !listed->snapshot.sequence)
        add_snapshot(bytes);
    else if (kind == STEP_RETAIN && world.segment_start.sequence <= listed->snapshot.sequence)
        listed->start = world.segment_start;
}

static void apply(void *context, const bus_record *record)
{
    fuzz_touch(record, record_size(record));
    REQUIRE(world.is_forged || !world.last_given || record->sequence == world.last_given + 1);
    REQUIRE(world.is_forged || (record->sequence < RECORDS_MAX && record->crc == world.checksums[record->sequence]));
    world.last_given = record->sequence;
    if (context)
        desk_apply(context, record);
}

static void read_folder(partition_state *state)
{
    bus_read_summary summary;
    bus_app app = state ? partition_app(state) : (bus_app){0};
    app.apply = apply;
    world.last_given = 0;
    bool is_read = SUCCEEDS(bus_read("core", state ? BUS_READ_STATE : BUS_READ_ALL, &app, &summary), "core");
    REQUIRE(summary.last == world.last_given);
    if (!world.is_damaged && !state)
        REQUIRE(is_read && summary.records == world.end.sequence - world.folder.manifest.start.sequence);
    if (is_read && state)
        REQUIRE_OK(statement_print(fuzz_sink(), STATEMENT_TEXT, &(const core *){partition_core(state)}, 1));
}

void fuzz_one(fuzz_input input)
{
    memset(&world, 0, sizeof world);
    world.folder = (folder){"core", .manifest = {{"TWMEMBER", BUS_FORMAT, .cluster = "desk"}, "core", .token = 1}};
    snprintf(world.files[MANIFEST].path, PATH_MAX, "core/" MANIFEST_NAME);
    snprintf(world.files[TAIL].path, PATH_MAX, "core/" TAIL_NAME);
    begin_segment();
    for (fuzz_step step = {0}; fuzz_next_step(&input, &step);)
        take_step(step.kind % STEP_KINDS, (fuzz_input){step.data, step.size});
    seal();
    for (const image *file = world.files; file < world.files + FILES; file++)
        if (file->size)
            fuzz_file(file->path, (fuzz_input){file->bytes, file->size});
    read_folder(NULL);
    partition_state *state = desk_open();
    read_folder(state);
    partition_destroy(state);
}

static void seed_record(void *context, unsigned producer, unsigned type, const void *data, size_t length)
{
    uint8_t bytes[2 + BUS_DATA_MAX] = {(uint8_t)producer, (uint8_t)type};
    memcpy(bytes + 2, data, length);
    bool *is_on = context;
    if (type != BUS_TYPE_EPOCH && type != RECORD_CAPACITY && (*is_on |= type == RECORD_CANCEL))
        fuzz_seed_step(STEP_RECORD, bytes, 2 + length);
}

static void apply_record(void *context, unsigned producer, unsigned type, const void *data, size_t length)
{
    static uint64_t numbers[UINT8_MAX];
    bus_record *record = malloc(record_size_for(length));
    REQUIRE(record);
    record_fields head = {1, record_kind(length, producer, (uint16_t)type, RECORD_VERSION), 1, FUZZ_FIX_TIME_NS,
                          ++numbers[producer]};
    record_write(record, head, data, length, 0);
    if (partition_apply(context, record) < 0)
        fuzz_fail(partition_result(context), __FILE__, __LINE__);
    free(record);
}

void fuzz_write_seeds(void)
{
    partition_state *state = desk_open();
    desk_write_day(apply_record, state, false);
    fuzz_input saved = desk_save(state);
    fuzz_seed("snapshot");
    fuzz_seed_step(STEP_RECORD, "\0\1", 2);
    fuzz_seed_step(STEP_SEGMENT, "", 0);
    fuzz_seed_step(STEP_SNAPSHOT, saved.data, saved.size);
    fuzz_seed_step(STEP_RETAIN, "", 0);
    desk_write_day(seed_record, &(bool){false}, true);
    free((void *)saved.data);

    desk_write_upgrade(apply_record, state);
    saved = desk_save(state);
    fuzz_seed("snapshot-under-the-newest-rules");
    fuzz_seed_step(STEP_RECORD, "\0\1", 2);
    fuzz_seed_step(STEP_SNAPSHOT, saved.data, saved.size);
    desk_write_acts(seed_record, &(bool){true});
    desk_write_acts(apply_record, state);
    free((void *)saved.data);
    partition_destroy(state);

    for (int file = 0; file < 2 * (SEGMENTS + 1); file++) {
        fuzz_seed((char[]){(char)('0' + file), 0});
        for (step_kind kind = STEP_SEGMENT; kind <= STEP_TAIL; kind++) {
            fuzz_seed_step(STEP_RECORD, "\0\1data", 6);
            fuzz_seed_step(STEP_SNAPSHOT, "\1\0\0\0", 4);
            fuzz_seed_step(kind, "", 0);
        }
        fuzz_seed_step(STEP_RECORD, "\0\1data", 6);
        fuzz_seed_step(STEP_DAMAGE + file % 2, (uint8_t[]){file / 2, file / 2 == TAIL ? 64 : 104, 0, 1}, 4);
    }
}
