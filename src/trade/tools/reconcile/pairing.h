/* One trading day in our books and in the main counter's, side by side. The main counter's side is filled in first. */
#pragma once

#include "base/hash_map.h"
#include "trade/market/instruments.h"
#include "trade/schema/records.h"

typedef enum { OURS, THEIRS } whose;
typedef enum { PART_FUNDS, PART_POSITIONS, PART_TRADES, PARTS } books_part;
typedef enum {
    FIGURE_PREVIOUS_BALANCE,
    FIGURE_DEPOSITS,
    FIGURE_CLOSED_PROFIT,
    FIGURE_FEES,
    FIGURE_BALANCE,
    FIGURE_MARGIN,
    FIGURES
} funds_figure;
#define NOT_GIVEN INT64_MIN
#define FIGURE_FEN_MAX INT64_C(1000000000000000)

/* As the main counter sees it: our accounts that share a login there are one, under the first one's id. */
typedef struct {
    char id[ACCOUNT_ID_SIZE];
    bool is_ours;
    const char *sources[PARTS]; /* what gave each part of theirs, or NULL */
    int64_t fen[2][FIGURES];
} paired_account;

typedef struct {
    uint32_t account;
    char symbol[TW_SYMBOL_SIZE];
    uint32_t side;
} position_key;

typedef struct {
    position_key key;
    int64_t lots[2], today[2];      /* their second may be NOT_GIVEN */
    int64_t settle[2];              /* or TW_NO_PRICE */
    int64_t today_now, earlier_now; /* what the account with that very id holds at present */
} paired_position;

typedef struct {
    position_key key;
    char id[TW_TRADE_ID_SIZE], booked_to[ACCOUNT_ID_SIZE]; /* the first may be empty; only ours have the second */
    uint8_t offset, owner;
    bool is_matched;
    int64_t lots, price;
} listed_trade;

/* All zero is empty. */
typedef struct {
    instrument_list instruments;
    hash_map aliases, symbols, account_at, position_at, trade_ids;
    struct alias {
        char id[ACCOUNT_ID_SIZE];
    } * leaders;
    size_t leader_count, leader_room;

    uint32_t day;                                /* 0 while nothing has named it */
    bool is_loaded, is_settled, is_last_settled; /* our side */
    const char *tables[PARTS];                   /* a table of positions or of trades speaks for every account */
    paired_account *accounts;
    paired_position *positions;
    listed_trade *trades;
    size_t account_count, position_count, trade_count;
    size_t account_room, position_room, trade_room;
} pairing;

void pairing_free(pairing *self);

/* Makes that side's account `id` count as our `leader`. */
int pairing_alias(pairing *self, whose owner, const char *id, const char *leader);
int pairing_set_day(pairing *self, uint32_t day);

/* Each adds what is not there. The first gives an index. */
int pairing_account(pairing *self, whose owner, const char *id);
int pairing_position(pairing *self, const position_key *key, paired_position **out);
int pairing_add_trade(pairing *self, const listed_trade *trade);

/* The counter books an id once, even if that trade is then undone. */
int pairing_spend_id(pairing *self, const listed_trade *ours);
bool pairing_is_id_spent(const pairing *self, const listed_trade *theirs);

/* Notes where that part of the account's comes from, and refuses a second source. */
int pairing_claim(pairing *self, uint32_t account, books_part part, const char *source);
/* Puts a symbol into the key as we spell it. */
int pairing_spell(pairing *self, const char *symbol, position_key *key);

static inline bool pairing_covers(const pairing *self, uint32_t account, books_part part)
{
    return self->accounts[account].sources[part] || self->tables[part];
}
