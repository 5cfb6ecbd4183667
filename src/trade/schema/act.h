/*
 * An operator's act: any number of records that take effect together, or not at all. Its members follow a record_act in
 * one log record. Those that would not fit go before it, in RECORD_PART records.
 */
#pragma once

#include "trade/schema/records.h"

enum { ACT_BYTES_MAX = 64 << 20 };

enum {
    ACT_AT_LAST_PRICE = 1, /* a held contract that is given no price settles at its last */
    ACT_FORCE = 2,         /* allows an unlikely day or price */
    ACT_AMEND = 4,         /* corrects the last settlement */
    ACT_FLAGS = 7,
};

typedef struct {
    uint64_t staged_bytes;     /* of members that came before, in parts; in a part, the first has 0 */
    uint64_t revision;         /* of the reference data that an apply was worked out from */
    uint32_t next_trading_day; /* of a settlement; 0 is the calendar's next, or in an amendment no change */
    uint32_t flags;
} record_act;
ASSERT_SIZE(record_act, 24);

/* `length` bytes follow. Every core record is a multiple of 8 bytes long. */
typedef struct {
    uint16_t type, length;
    uint32_t reserved;
} record_member;
ASSERT_SIZE(record_member, 8);

/* Steps through `length` bytes of members, with *offset starting at 0. NULL at the end. */
static inline const record_member *record_group_next(const void *group, size_t length, size_t *offset)
{
    if (!group || length - *offset < sizeof(record_member))
        return NULL;
    const record_member *member = (const record_member *)(const void *)((const char *)group + *offset);
    if (length - *offset - sizeof *member < member->length || member->length % 8)
        return NULL;
    *offset += sizeof *member + member->length;
    return member;
}
