/*
 * The built-in strategy. It rests one lot at the best price on the heavier side of each book, and cancels when the
 * market moves away. It uses the public API alone. It is there to exercise the platform, and it loses money.
 */
#pragma once

#include <stdbool.h>

#include "tickwire/trader.h"

enum { QUOTER_SYMBOLS_MAX = 64 };

typedef struct {
    char symbol[TW_SYMBOL_SIZE];
    int64_t order, price; /* of the quote; the order is 0 if there is none */
    int side;
    int ticks_left; /* until the quote is cancelled, or with no quote, until the next */
    bool is_cancelling;
} quoter_book;

/* All zero is new. */
typedef struct {
    quoter_book books[QUOTER_SYMBOLS_MAX];
    unsigned count;
} quoter;

void quoter_take(quoter *self, tw_trader *trader, const tw_trader_event *event);
