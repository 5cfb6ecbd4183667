/* What the broker's own counter holds, fetched through each [venue] with `plugin = ctp`. Nothing here trades. */
#pragma once

#include "trade/cluster/cluster.h"

enum { BROKER_FUNDS = 1, BROKER_POSITIONS = 2, BROKER_TRADES = 4 };
enum { BROKER_ID_SIZE = 16, BROKER_MEMBERS_MAX = 64 };

/* One login. Its rows go under `id`, the first of our accounts that trade through it. Money is in fen. */
typedef struct {
    char id[BROKER_ID_SIZE];
    char members[BROKER_MEMBERS_MAX][BROKER_ID_SIZE]; /* all of those, whose books add up to the broker's */
    size_t member_count;
    int64_t pre_balance, deposit, withdraw, balance, available, margin, fees, closed_profit, open_profit;
} broker_account;

/* One for each account, symbol and side. */
typedef struct {
    char account[BROKER_ID_SIZE], symbol[TW_SYMBOL_SIZE];
    uint8_t side;
    int32_t today, yesterday; /* the lots now */
    int32_t opening;          /* as the trading day began */
    int64_t pre_settle;
} broker_position;

typedef struct {
    char account[BROKER_ID_SIZE], symbol[TW_SYMBOL_SIZE], exchange[TW_NAME_SIZE];
    uint8_t side, offset;
    int32_t lots;
    int64_t price;
    char trade_id[TW_TRADE_ID_SIZE], venue_order_id[TW_VENUE_ID_SIZE]; /* each as the books have it */
} broker_trade;

typedef struct {
    uint32_t trading_day;
    broker_account *accounts;
    broker_position *positions;
    broker_trade *trades;
    size_t account_count, position_count, trade_count;
    size_t account_room, position_room, trade_room;
} broker_books;

/* The first such [venue], or NULL. */
const venue_section *broker_venue(const cluster *layout);

/*
 * Adds those of one [venue], which need belong to no cluster yet. It takes about a second for each part and login.
 * Free the books whatever the result.
 */
int broker_fetch_venue(const venue_section *venue, unsigned parts, broker_books *out);
void broker_books_free(broker_books *self);
