/* Moves records between our structs and a version's layout. */
#include "ctp/table/table.h"

#include <string.h>

#define RECORD(name, Name, ...) {__VA_ARGS__},
const int16_t ctp_sizes[CTP_RECORDS][CTP_VERSIONS] = {
#include "ctp/table/records.inc"
};

#define FIELD(record, name, type, ...) {__VA_ARGS__},
#define TEXT FIELD
const int16_t ctp_offsets[CTP_FIELDS][CTP_VERSIONS] = {
#include "ctp/table/records.inc"
};

#define SLOT(name, ...) {__VA_ARGS__},
const int16_t ctp_slots[CTP_SLOTS][CTP_VERSIONS] = {
#include "ctp/table/slots.inc"
};

/* Where our own struct keeps a field. */
struct member {
    uint16_t offset, size;
    bool is_text;
};

#define FIELD(record, name, type, ...) {offsetof(struct ctp_##record, name), sizeof(type), false},
#define TEXT(record, name, size, ...) {offsetof(struct ctp_##record, name), size, true},
static const struct member members[CTP_FIELDS] = {
#include "ctp/table/records.inc"
};

/* Counts along with enum ctp_field, so that FIRST_order is the order's first field. */
#define RECORD(name, ...) FIRST_##name, BEFORE_##name = FIRST_##name - 1,
#define FIELD(record, name, ...) COUNTED_##record##_##name,
#define TEXT FIELD
enum {
#include "ctp/table/records.inc"
};

#define RECORD(name, ...) {FIRST_##name, sizeof(struct ctp_##name)},
static const struct {
    uint16_t first_field, size;
} plains[CTP_RECORDS + 1] = {
#include "ctp/table/records.inc"
    {CTP_FIELDS, 0},
};

static const struct {
    const char *name;
    enum ctp_version version;
} releases[] = {
    {"6.3.15", CTP_6_3_15}, {"6.6.9", CTP_6_6_9}, {"6.7.2", CTP_6_7_2}, {"6.7.8", CTP_6_7_8},
    {"6.7.11", CTP_6_7_11}, {"6.7.0", CTP_6_6_9}, {"6.7.7", CTP_6_7_8},
};

const char *ctp_version_name(enum ctp_version version)
{
    return releases[version].name;
}

int ctp_version_find(const char *text)
{
    text += strcspn(text, "0123456789");
    size_t length = strspn(text, "0123456789.");
    for (size_t i = 0; i < sizeof releases / sizeof *releases; i++)
        if (strlen(releases[i].name) == length && memcmp(releases[i].name, text, length) == 0)
            return (int)releases[i].version;
    return -1;
}

/* `to` holds zeros. */
static inline void copy(char *to, const char *from, const struct member *member)
{
    if (member->is_text)
        memcpy(to, from, strnlen(from, member->size - 1u));
    else if (member->size == sizeof(double))
        memcpy(to, from, sizeof(double));
    else if (member->size == sizeof(int))
        memcpy(to, from, sizeof(int));
    else
        *to = *from;
}

void *ctp_pack(enum ctp_version version, enum ctp_record record, const void *plain, void *packed)
{
    if (ctp_sizes[record][version] > 0)
        memset(packed, 0, (size_t)ctp_sizes[record][version]);
    for (unsigned i = plains[record].first_field; i < plains[record + 1].first_field; i++)
        if (ctp_offsets[i][version] >= 0)
            copy((char *)packed + ctp_offsets[i][version], (const char *)plain + members[i].offset, &members[i]);
    return packed;
}

void ctp_unpack(enum ctp_version version, enum ctp_record record, const void *packed, void *plain)
{
    memset(plain, 0, plains[record].size);
    for (unsigned i = plains[record].first_field; packed && i < plains[record + 1].first_field; i++)
        if (ctp_offsets[i][version] >= 0)
            copy((char *)plain + members[i].offset, (const char *)packed + ctp_offsets[i][version], &members[i]);
}
