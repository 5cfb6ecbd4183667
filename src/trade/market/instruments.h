/* The contracts that can be traded: from a file such as a CTP export, or built in. */
#pragma once

#include "trade/schema/instrument.h"

enum { INSTRUMENTS_MAX = 16384 };

/* In the file's order. No symbol is there twice. */
typedef struct {
    instrument *items;
    size_t count;
    size_t skipped; /* rows that are not futures: options and spreads */
    bool has_fees;  /* false if the file has no fee column, so that every fee is 0 */
} instrument_list;

/* `mapping` is the user's --columns, or NULL. After either call succeeds, free the list. */
int instruments_load(const char *path, const char *mapping, instrument_list *out);
/* A few contracts with made-up margins and fees, for a run with no files. */
int instruments_builtin(instrument_list *out);
void instruments_free(instrument_list *list);

/* Looks through the whole list, so it is not for the order path. NULL if the symbol is not there. */
const instrument *instruments_find(const instrument_list *list, const char *symbol);

/* "SHFE", "INE" and so on. */
const char *exchange_name(exchange_id exchange);
/* Takes any letter case, and Chinese names. Returns an exchange_id, or -EINVAL with a sentence. */
int exchange_parse(const char *text);
