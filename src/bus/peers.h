/* The links between members: one for each pair, dialled by the later member, and opened with a greeting. */
#pragma once

#include <tickwire/msg.h>

#include "bus/lifeline.h"
#include "bus/replica/replica.h"
#include "bus/roster.h"

enum { PEERS_FRAME_BYTES = 32768, PEERS_STRANGERS = 8 };

typedef struct {
    tw_link *link;
    bool greeting_sent, greeted;
    int64_t deadline_ns; /* to give up on silence; with no link, to dial */
} peer_link;

typedef struct {
    peer_link members[BUS_MEMBERS_MAX];
    replica *replica;
    int64_t due_ns; /* for all but reading the greeted links */
    roster roster;
    unsigned me;

    tw_ctx *ctx;
    tw_link *listener;
    peer_link strangers[PEERS_STRANGERS]; /* accepted, but yet to say who they are */
    char *urls[BUS_MEMBERS_MAX];
    lifeline lifeline;
    lifeline_watch *watches[BUS_MEMBERS_MAX];
    cpu_set_t cores;
    mailbox *member;
    unsigned news_bit;
    int64_t timeout_ns, accept_ns;
    int64_t complained_ns, foreign_until_ns;
} peers;

/* `news_bit` is posted when a peer's process has gone. The caller closes `self`, which starts zeroed, in any case. */
int peers_open(peers *self, const bus_config *config, const roster *members, const cpu_set_t *cores, replica *owner,
               mailbox *member, unsigned news_bit);
void peers_close(peers *self);

/* Gives frames to the replica, and returns how many. */
int peers_poll(peers *self, int64_t now_ns);
void peers_bury_dead(peers *self, int64_t now_ns);
void peers_prepare_wait(peers *self, waiter *wait);

bool peers_send(peers *self, unsigned peer, const void *head, size_t head_size, const void *body, size_t body_size);
/* Ends the connection, and logs the thread's sentence as the reason. */
void peers_reject(peers *self, unsigned peer, int64_t now_ns);
