/* An operator's links to every core of a cluster. Its calls block, up to the timeout. */
#pragma once

#include "msg/url.h"
#include "trade/cluster/operators.h"
#include "trade/wire/admin.h"

typedef struct {
    const core_section *section;
    tw_link *link;     /* NULL while a stray one is spared */
    bool has_answered; /* the last time that it was asked */
    bool is_stray;     /* it has another key, or is of another release */
    int64_t spared_until_ns;
    admin_status_frame status;
} console_core;

/* Who acts, and why. Any may be NULL, and those that are not must outlast the console. */
typedef struct {
    const char *name;     /* without one, admin_key_file is proved */
    const char *key_file; /* in place of the one that the cluster file names */
    const char *key;      /* as it was typed, in place of any file */
    const char *origin, *reason;
    const char *once; /* an id for the act; without one, the console makes one up */
} console_user;

enum { ONCE_LENGTH_MAX = 39 };

typedef struct {
    const cluster *cluster;
    console_user user;
    uint8_t key[KEY_SIZE];
    char own_id[ONCE_LENGTH_MAX + 1];
    char act_id[ACT_ID_SIZE];      /* of the act that is being sent, or empty */
    uint32_t acts[PARTITIONS_MAX]; /* that each has been sent, so that a command's later acts get ids of their own */
    bool is_brief;                 /* statuses leave out what takes a walk over the accounts */
    bool was_repeat;               /* the last act had been carried out by an earlier command */
    tw_ctx *ctx;
    int64_t timeout_ns;
    console_core *cores;
    size_t count;
    struct json_t *differences; /* once the files have been compared: a list of sentences for each partition */
    struct json_t *risks;       /* once they have been gathered: {margin_call, warnings, accounts} for each, or null */
} console;

/* Close it whatever the result. */
int console_open(console *self, const cluster *layout, int64_t timeout_ns);
int console_open_as(console *self, const cluster *layout, int64_t timeout_ns, const console_user *user);
void console_close(console *self);

/* Asks every core for its status. One that does not answer in `patience_ns` is no error. */
int console_refresh(console *self, int64_t patience_ns);

/* As of the last refresh. NULL if the partition has none that answers. */
console_core *console_primary(const console *self, uint32_t partition);
/* Whether the partition has a primary, and every one of its cores is in sync. */
bool console_is_whole(const console *self, uint32_t partition);

/* Refreshes until the partition has a primary, and that is `name` unless it is NULL. */
int console_await_primary(console *self, uint32_t partition, const char *name, console_core **out);

/*
 * Sends a request to one core, or to a partition's primary, and gives the answer's sentence. A refusal is -EPERM.
 * -ETIMEDOUT says whether the request may have been carried out. console_submit goes on through a failover, and its
 * record is carried out once.
 */
int console_ask(console *self, console_core *target, frame_head head, const void *body, size_t size,
                char answer[ADMIN_TEXT_SIZE]);
int console_submit(console *self, uint32_t partition, unsigned type, const void *record, size_t size,
                   char answer[ADMIN_TEXT_SIZE]);

/* An act as it is built. All zero is empty. */
typedef struct {
    unsigned type;
    record_act head;
    char *members;
    size_t size, capacity;
} act_draft;

int act_add(act_draft *self, unsigned type, const void *record, size_t size);
void act_free(act_draft *self);
/* As console_submit. A dry run only checks it. */
int console_act(console *self, uint32_t partition, const act_draft *act, bool is_dry_run, char answer[ADMIN_TEXT_SIZE]);

/* Asks one core a question that changes nothing. The answer is valid until the next call. */
int console_query(console *self, console_core *target, frame_head head, tw_msg *answer);
/* The same with a whole frame. */
int console_query_with(console *self, console_core *target, const void *frame, size_t size, tw_msg *answer);

/* status.c. Compares the cluster's files with each log that has a primary. Files that cannot be read are a difference.
 */
int console_compare_files(console *self);
/* In risk.c. Asks each primary about every account. Otherwise a margin call is known only as of the core's own last
 * look. */
int console_gather_risks(console *self);
/* Both give the last refresh. */
void console_print_status(const console *self, FILE *out);
struct json_t *console_status_json(const console *self);
/* Every partition is whole and takes orders, every exchange is logged on, no journal has an alarm, and no books have a
 * problem. */
bool console_is_healthy(const console *self);
