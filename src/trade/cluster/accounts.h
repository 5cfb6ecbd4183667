/* The accounts file and the opening positions file. */
#pragma once

#include "trade/cluster/cluster.h"
#include "trade/market/instruments.h"

enum { PARTITION_ACCOUNT_ROWS_MAX = 60000, SECRET_MIN = 8, SECRET_MAX = 128 };

typedef struct {
    record_account record;
    uint32_t partition;
    int64_t line;
    record_account_terms
        terms; /* a limit that the file does not set is LIMIT_INHERIT; accounts_mark fills in the mark */
    char secret[SECRET_MAX + 1];
} account_row;

/* Sorted by id. */
typedef struct {
    account_row *rows;
    size_t count;
    char unread[TABLE_NOTE_MAX]; /* a sentence for the user, or "" */
} account_list;

/* Checks that no id repeats, and that each owner group is in one partition. Free the list whatever the result. */
int accounts_load(const char *path, uint32_t partitions, account_list *out);
/* Gives each account its secret's mark, under the cluster's key. */
int accounts_mark(account_list *list, const char *key_file);
/* What an open account adds to a partition's sum, by which a front tells whether its file has the log's secrets. */
uint64_t account_digest(const record_account_terms *terms);
void accounts_free(account_list *list);
const account_row *accounts_find(const account_list *list, const char *id);
/* NULL comes with a sentence. */
const account_row *accounts_of_strategy(const account_list *list, const cluster *layout,
                                        const strategy_section *strategy);

typedef struct {
    record_position *rows;
    size_t count;
    char unread[TABLE_NOTE_MAX];
} position_list;

/* The caller frees `rows` whatever the result. */
int positions_load(const char *path, const account_list *accounts, const instrument_list *instruments,
                   position_list *out);

/* Logs what the files left unread or unknown. Whoever books by them calls this once. */
void accounts_warn(const account_list *accounts, const position_list *positions, const instrument_list *instruments);

/* The cluster's instruments and holidays: from its files, or the built-in ones and none. */
int cluster_load_market(const cluster *self, instrument_list *instruments, holiday_list *holidays);
