/*
 * The file in which a paper exchange outlives its process: a head, and then batches of entries. A batch counts whole or
 * not at all, and a later entry about a thing replaces an earlier one.
 */
#pragma once

#include "trade/roles/exchange/exchange.h"

#define KEEP_MAGIC UINT64_C(0x5245504150575754) /* "TWWPAPER" */
enum { KEEP_VERSION = 1 };

typedef struct {
    uint64_t magic;
    uint32_t version, reserved;
} keep_head;
ASSERT_SIZE(keep_head, 16);

/* `size` bytes follow: each entry is a keep_tag and its struct. */
typedef struct {
    uint64_t size;
    uint32_t checksum, size_checksum;
} keep_batch;
ASSERT_SIZE(keep_batch, 16);

typedef enum { KEEP_TOTALS = 1, KEEP_SESSION, KEEP_ORDER, KEEP_REPORT } keep_kind;

typedef struct {
    uint32_t kind;
    uint16_t partition, exchange; /* the session, except in KEEP_TOTALS */
} keep_tag;
ASSERT_SIZE(keep_tag, 8);

typedef struct {
    uint64_t forgotten, yesterdays_orders, yesterdays_last_report, reports, trades[8];
    uint32_t trading_day, reserved;
} keep_totals;
ASSERT_SIZE(keep_totals, 104);

typedef struct {
    uint32_t next_in, next_out;
    uint32_t forgets_reports, reserved; /* those of earlier entries */
} keep_session;
ASSERT_SIZE(keep_session, 16);

typedef struct {
    uint64_t index, request;
    char client_id[EXCHANGE_ID_SIZE], account[16], symbol[TW_SYMBOL_SIZE];
    int64_t price, ahead;
    double value;
    int32_t lots, filled_lots;
    uint8_t side, offset, flags, state;
    uint32_t reserved;
    int64_t quoted_prices[2], taken[2]; /* of its book */
} keep_order;
ASSERT_SIZE(keep_order, 160);

typedef struct {
    uint64_t order, number; /* the first is UINT64_MAX for none */
    char client_id[EXCHANGE_ID_SIZE], original_id[EXCHANGE_ID_SIZE], trade_id[TW_TRADE_ID_SIZE];
    int64_t sent_ns, price, average_price;
    uint32_t seq;
    int32_t lots, filled_lots;
    uint8_t type, event, status, reason, has_text, reserved[7];
} keep_report;
ASSERT_SIZE(keep_report, 168);
