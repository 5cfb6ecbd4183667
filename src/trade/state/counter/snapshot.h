/*
 * The state as bytes: a header, the core's own fields, the holidays, the charges, then instruments, accounts, holdings
 * with today's lots, the kept fields of all those, and orders with their trades. Lists are written in their own order
 * and never by slot, so equal states give equal bytes. A running CRC-32 follows each piece, so that no damaged value is
 * ever used.
 *
 * Version 1 has shorter kept structs, and stores the groups' counts, which version 2 adds up from their accounts.
 */
#pragma once

#include <zlib.h>

#include "base/error.h"
#include "trade/state/counter/orders.h"

#define SNAPSHOT_MAGIC UINT32_C(0x43435754) /* "TWCC" */
enum { SNAPSHOT_VERSION = 2 };

typedef struct {
    uint32_t magic, version;
} snapshot_format;

typedef struct {
    core_capacity capacity;
    uint32_t instruments, accounts, holdings, orders;
} snapshot_counts;
ASSERT_SIZE(snapshot_counts, 40);

typedef struct {
    uint32_t rates, message_fees;
} saved_charges;

typedef struct {
    uint32_t account, instrument;
    uint32_t open_lots[SIDES];
} saved_holding;

typedef struct {
    int64_t price, lots;
} saved_lots;

/* A count of 0 ends a window. */
typedef struct {
    int64_t time_ns, count;
} saved_moment;

typedef struct {
    order_kept kept;
    int64_t frozen; /* at the rates of its last change */
    uint32_t holding, trades;
    int32_t undone, reserved; /* from version 2 */
    order_labels labels;
} saved_order;
ASSERT_SIZE(saved_order, 120);

/* Bytes that never leave this process carry no checksum. */
typedef struct {
    core_read_fn *move; /* reads, or writes */
    void *stream;
    uint32_t crc, version;
    bool is_private;
} snapshot;

static inline int snapshot_damaged(const char *what)
{
    return error_set(-EBADMSG, "the core's snapshot is damaged: %s", what);
}

static inline int snapshot_move(snapshot *file, void *data, size_t size)
{
    TRY(file->move(file->stream, data, size));
    if (file->is_private)
        return 0;
    file->crc = (uint32_t)crc32(file->crc, data, (unsigned)size);
    uint32_t crc = file->crc;
    TRY(file->move(file->stream, &crc, sizeof crc));
    return crc == file->crc ? 0 : snapshot_damaged("a checksum is wrong");
}

#define MOVE(object) TRY(snapshot_move(file, (void *)&(object), sizeof(object)))

/* Writes the state as if its tables had these sizes. */
int core_write_state(const core *self, snapshot *file, core_capacity capacity, repack_choice choice);
