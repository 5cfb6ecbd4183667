/* The files of what the broker charges: each client's rates, and the fee for messages. */
#pragma once

#include "trade/cluster/accounts.h"

/* All zero is empty. */
typedef struct {
    record_rates *rates; /* in the order of rates_compare */
    size_t rate_count;
    record_message_fees *message_fees; /* by what they cover */
    size_t message_fee_count;
    /* Sentences for the user, or "". */
    char rates_unread[TABLE_NOTE_MAX], fees_unread[TABLE_NOTE_MAX], low_margin[TABLE_NOTE_MAX];
} charge_list;

/* Reads those that the cluster names. Free the list whatever the result. */
int charges_load(const cluster *layout, const account_list *accounts, const instrument_list *instruments,
                 charge_list *out);
void charges_free(charge_list *list);
/* Logs the list's sentences. */
void charges_warn(const charge_list *list);

/* By account, then by what they cover: the log's order. */
int rates_compare(const void *a, const void *b);

/* message_fees.c */
int message_fees_load(const char *path, const instrument_list *instruments, charge_list *out);
