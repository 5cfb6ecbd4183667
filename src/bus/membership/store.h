/* The membership store: the view as JSON in a cell, and the thread that waits for it. One request at a time. */
#pragma once

#include "bus/membership/inspector.h"
#include "bus/replica/view.h"
#include "bus/roster.h"
#include "bus/worker.h"

typedef struct {
    cell *cell;
    inspector inspector;
    roster roster;
    mailbox requests, *member;
    unsigned news_bit;
    pthread_t thread;
    bool running, failing;

    view base, next;
    bool swaps;
    view answer; /* these two are the member's once it has taken `news_bit` */
    int result;
} store;

/* The caller stops the store even if this fails. */
int store_open(store *self, const bus_membership *config, const roster *members);
int store_start(store *self, const cpu_set_t *cores, mailbox *member, unsigned news_bit);
void store_stop(store *self);

void store_ask(store *self, const view *base, const view *next);

/* On the calling thread, before store_start. */
int store_exchange(store *self, const view *base, const view *next, view *answer);
