/* Which contracts a row of the rates or of the message fees is for: a symbol, a product, an exchange, or all. */
#pragma once

#include "trade/market/charge_columns.h"
#include "trade/market/instruments.h"

/* A table that has them starts with these. */
enum { COVERS_SYMBOL, COVERS_PRODUCT, COVERS_EXCHANGE, COVERS_COLUMNS };
#define COVERS_COLUMN_ROWS                                                                                             \
    {"symbol", SYMBOL_NAMES, false}, {"product", PRODUCT_NAMES "|品种|产品", false},                                   \
    {                                                                                                                  \
        "exchange", EXCHANGE_NAMES, false                                                                              \
    }

typedef struct {
    const instrument_list *instruments;
    const instrument **by_symbol;
    const instrument **products; /* of each, the contract with the highest margin */
    size_t product_count;
} covers_index;

/* Also checks that the table has one of the three columns. Close it whatever the result. */
int covers_open(covers_index *self, const table *rows, const instrument_list *instruments);
void covers_close(covers_index *self);

/*
 * Gives the name as the log has it. A contract or a product that the cluster does not list is taken if the exchanges
 * have such a product. `listed` is the contract, or the product's with the highest margin, or else NULL.
 */
int covers_read(const covers_index *self, table *rows, char out[TW_SYMBOL_SIZE], const instrument **listed);

static inline const char *covers_text(const char *covers)
{
    return covers[0] ? covers : "*";
}
