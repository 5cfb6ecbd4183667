/*
 * Who is logged in. A login is two secrets, and a request needs both: a cookie, which no script can read, and a token
 * in a header, which no other site or port can send. It ends once its operator's role or key changes.
 */
#pragma once

#include <pthread.h>

#include "trade/cluster/operators.h"
#include "trade/tools/console/throttle.h"
#include "trade/tools/console/web.h"

enum { GATE_LOGINS_MAX = 256, GATE_LOGINS_EACH_MAX = 16, GATE_SECRET_SIZE = 33 };

typedef struct {
    char name[OPERATOR_NAME_SIZE];
    operator_role role;
} desk_user;

typedef struct {
    desk_user user; /* with no name if the place is free */
    char cookie[GATE_SECRET_SIZE], token[GATE_SECRET_SIZE];
    int64_t key_changed_ns, started_ns, used_ns;
} gate_login;

typedef struct {
    const char *path; /* of the cluster file */
    pthread_mutex_t lock;
    cluster *operators; /* the file as it last could be read */
    int64_t changed_ns;
    gate_login logins[GATE_LOGINS_MAX];
    throttle guesses;
} desk_gate;

/* It refuses a cluster that has no operator. Close it whatever the result. */
int gate_open(desk_gate *self, const char *path);
void gate_close(desk_gate *self);

/* These two answer the request. */
void gate_log_in(desk_gate *self, web_request *request);
void gate_log_out(desk_gate *self, web_request *request);
/* Gives false once it has refused the request. */
bool gate_admit(desk_gate *self, web_request *request, desk_user *out);

/* 128 random bits, in hexadecimal. */
void gate_make_secret(char out[GATE_SECRET_SIZE]);
