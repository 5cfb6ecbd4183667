/* Compares the strategies', the cores' and the exchange's own records of orders, fills and positions. */
#pragma once

#include "trade/wire/replay.h"

/* All zero is empty. */
typedef struct {
    audit_entry *entries;
    size_t count, capacity;
} audit_list;

int audit_add(audit_list *self, const audit_entry *entries, size_t count);
/* Adds all the entries in the file. */
int audit_read(audit_list *self, int fd);
void audit_free(audit_list *self);

enum { DIFFERENCES_SHOWN = 10, DIFFERENCE_TEXT_SIZE = 200 };

typedef struct {
    uint64_t differences;
    uint64_t lost;       /* orders that a strategy placed, that no core refused, and that the exchange never got */
    uint64_t duplicated; /* orders that the exchange got twice */
    char shown[DIFFERENCES_SHOWN][DIFFERENCE_TEXT_SIZE];
} reconciliation;

/*
 * The exchange's record has no positions: they are worked out from its fills, on top of any AUDIT_POSITION entries
 * that the caller adds for the start. A strategy's record covers only the accounts that are in it. `exchange` is NULL
 * if there is no such record. The lists are changed.
 */
int reconcile(audit_list *strategies, audit_list *cores, audit_list *exchange, reconciliation *out);
