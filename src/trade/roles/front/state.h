/* The inside of a front. It keeps nothing that matters: a strategy that loses it goes on through another. */
#pragma once

#include "msg/named.h"
#include "trade/agent/agent.h"
#include "trade/agent/upstream.h"
#include "trade/cluster/accounts.h"
#include "trade/roles/front/pace.h"

/* A route has the client's slot in its low bits and a count of attachments above, so that an old route matches none. */
enum { FRONT_SLOT_BITS = 8, FRONT_CLIENTS_MAX = 1 << FRONT_SLOT_BITS };

typedef enum {
    CLIENT_NEW,
    CLIENT_LOGGED_IN,
    CLIENT_ATTACHING,
    CLIENT_ATTACHED,
} client_stage;

typedef struct {
    channel channel;
    client_stage stage;
    uint32_t route, seat, account_index, partition;
    bool holds_request; /* the core's link was full, or its pace makes it wait */
    uint8_t request_size, login;
    bool is_awake; /* what it was last told */
    union {
        request_frame request;
        arm_frame arming;
    };
    client_pace pace;
    int64_t login_deadline_ns;
    char account[ACCOUNT_ID_SIZE];
    uint64_t secret_mark;
    bool was_attached; /* so the audit has this link */
} front_client;

typedef struct {
    agent agent;
    trace_ring *trace;
    bool was_busy, has_other_fronts;
    int64_t now_ns;
    uint32_t partitions, attachments;
    unsigned client_count;
    front_client *active[FRONT_CLIENTS_MAX];
    upstream *cores;
    tw_link *listener;
    link_keyring keyring;
    uint64_t refused_logins, slow_clients;
    const cluster *cluster;
    account_list accounts;
    uint64_t filed_sums[PARTITIONS_MAX], logged_sums[PARTITIONS_MAX]; /* see SECRETS in wire/peer.h */
    uint64_t unmatched;                                               /* a bit for each partition where they differ */
    int64_t accounts_changed_ns, next_look_ns;
    front_client slots[FRONT_CLIENTS_MAX];
} front;

/* secrets.c */
int front_load_accounts(front *self);
void front_take_secrets(front *self, uint32_t partition, uint64_t sum);
/* While any partition is `unmatched`. */
void front_look_at_accounts(front *self, int64_t now_ns);

/* vigil.c: a chore. */
void front_keep_vigil(front *self);

/* login.c */
/* Listens for strategies that prove their account's secret. */
int front_listen(front *self, tw_ctx *ctx, const char *url);
/* Takes a frame from a client that has not logged in. A negative result means that it has been refused. */
int front_login_take(front *self, front_client *client, const tw_msg *message);
/* Tells a client that is logged in whether its partition has a primary. */
void front_tell_core_state(front *self, front_client *client);
