/* The contracts that can be traded: from a file such as a CTP export, or built in. */
#pragma once

#include "base/text/table.h"
#include "trade/schema/instrument.h"

enum { INSTRUMENTS_MAX = 16384 };

/* In the file's order. No symbol is there twice. */
typedef struct {
    instrument *items;
    instrument_listing *listings; /* one for each item */
    size_t count;
    size_t skipped; /* rows that are not futures: options and spreads */
    /* Sentences for the user, or "". */
    char unknown_fees[TABLE_NOTE_MAX]; /* the file does not give some contract's fee, so 0 stands in */
    char unread[TABLE_NOTE_MAX];
} instrument_list;

/* `mapping` is the user's --columns, or NULL. After either call succeeds, free the list. */
int instruments_load(const char *path, const char *mapping, instrument_list *out);
/* As that, where the user gives the mapping under another name. */
int instruments_load_as(const char *path, const char *option, const char *mapping, instrument_list *out);
/* A few contracts with made-up margins and fees, for a run with no files. */
int instruments_builtin(instrument_list *out);
void instruments_free(instrument_list *list);
/* Logs the list's sentences. Whoever books money by it calls this once. */
void instruments_warn(const instrument_list *list);

/* Looks through the whole list, so it is not for the order path. NULL if the symbol is not there. */
const instrument *instruments_find(const instrument_list *list, const char *symbol);
/* The same for a symbol as another file may spell it: RU1901, SHFE.ru1901, or SA2509 for SA509. */
const instrument *instruments_match(const instrument_list *list, const char *text);

/* "SHFE", "INE" and so on. */
const char *exchange_name(exchange_id exchange);
/* Takes any letter case, and Chinese names. Returns an exchange_id, or -EINVAL with a sentence. */
int exchange_parse(const char *text);
