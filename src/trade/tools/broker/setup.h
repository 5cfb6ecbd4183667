/* A cluster's files from the broker: all of them for `init --ctp`, and the next day's for `admin apply --ctp`. */
#pragma once

#include "trade/tools/broker/contracts.h"

/* Each text is as the user typed it, or NULL. */
typedef struct {
    const char *front, *market_front, *library, *logins, *contracts, *options;
} broker_request;

typedef struct broker_setup {
    broker_request request;
    char library[PATH_MAX], market_library[PATH_MAX], logins[PATH_MAX]; /* from the root */
    broker_books books;
    broker_contracts contracts;
    bool has_positions, has_rates;
    char written[3][PATH_MAX];
    size_t written_count;
} broker_setup;

/* Asks the broker, and writes the instruments, positions and rates files in `dir`. Close it whatever the result. */
int broker_setup_open(broker_setup *self, const broker_request *request, const char *dir);
/* Removes those files, unless they are kept. */
void broker_setup_close(broker_setup *self, bool keeps_files);

/* As the trading day began, with its deposits. Of the accounts that share a login, the first has it all. */
static inline int64_t broker_opening_cash(const broker_account *account, size_t member)
{
    return member ? 0 : account->pre_balance + account->deposit - account->withdraw;
}

/* Files that the broker's answers have made, and that stand in for a cluster's own until they are accepted. */
typedef struct {
    char instruments[PATH_MAX], rates[PATH_MAX]; /* empty if there is none */
} broker_drafts;

/* Drop them whatever the result. */
int broker_drafts_fetch(broker_drafts *self, const cluster *layout);
/* Puts them in the place of the cluster's files, each of which stays as NAME.before. */
int broker_drafts_accept(broker_drafts *self, const cluster *layout);
void broker_drafts_drop(broker_drafts *self);
