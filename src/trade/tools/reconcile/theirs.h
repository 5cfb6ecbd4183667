/* The main counter's side of a pairing. `path` must outlast it. */
#pragma once

#include "base/text/table.h"
#include "trade/cluster/cluster.h"
#include "trade/tools/reconcile/pairing.h"

/* counter.c. Makes the accounts of each login at the broker one, under the investor's id too. */
int theirs_alias_logins(pairing *self, const cluster *layout);
/* Asks the broker through each [venue] with `plugin = ctp`. */
int theirs_fetch(pairing *self, const cluster *layout);

/* statements.c. A file of statements in CTP's layout, or else a table. */
int theirs_read_file(pairing *self, const char *path);

/* tables.c */
int theirs_read_table(pairing *self, const char *path);
/* For a table inside a statement. */
int theirs_open_rows(const char *path, const char *header, table **out);
int theirs_take_row(pairing *self, table *rows, books_part part, uint32_t account);
