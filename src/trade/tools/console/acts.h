/*
 * What an operator does, in two steps. A preview fixes the command and gives a ticket, and only a ticket can be
 * confirmed. The command is `tickwire admin`, run in the operator's name with the ticket as its id, so the cores check
 * the role, keep the audit, and carry it out once however often it is sent.
 */
#pragma once

#include "trade/tools/console/books.h"
#include "trade/tools/console/gate.h"

enum { TICKETS_MAX = 256 };

typedef struct {
    char id[ACT_ID_SIZE]; /* empty if the place is free */
    char name[OPERATOR_NAME_SIZE];
    const struct act_kind *kind;
    json_t *options, *operands;
    char *prices; /* the bytes of a file, or NULL */
    size_t prices_size;
    uint64_t alarms;
    int64_t made_ns;
    unsigned tries, users;
    bool is_running;
    json_t *outcome; /* of the last try */
} act_ticket;

typedef struct {
    const char *path; /* of the cluster file */
    desk_books *books;
    pthread_mutex_t lock;
    pthread_cond_t has_run;
    act_ticket tickets[TICKETS_MAX];
} desk_acts;

void acts_open(desk_acts *self, const char *path, desk_books *books);
void acts_close(desk_acts *self);

/* A new list of the commands that the role may give. */
json_t *acts_allowed(operator_role role);
/* {command, operands, flags, reason, prices}, the last being a file in base64. It answers {ticket, dry_run}. */
void acts_preview(desk_acts *self, const desk_user *user, web_request *request);
/* {ticket}. It answers with the command's own JSON. */
void acts_confirm(desk_acts *self, const desk_user *user, web_request *request);
