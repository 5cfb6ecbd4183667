/* Finds the pages of counters on this host, and opens them. It trusts nothing that it finds. */
#pragma once

#include <sys/types.h>

#include "trade/cluster/cluster.h"
#include "trade/metrics/counters.h"

/* What a cluster's pages may be announced under. Its own processes use the first. */
typedef struct {
    uint64_t items[16];
    unsigned count;
} cluster_ids;

void cluster_ids_of(const cluster *layout, cluster_ids *out);
bool cluster_ids_have(const cluster_ids *self, uint64_t id);

typedef struct {
    uint64_t cluster_id;
    int64_t started_ns;
    uid_t user;
    pid_t pid;
    int fd;
} page_address;

static inline bool page_address_equal(const page_address *a, const page_address *b)
{
    return a->pid == b->pid && a->fd == b->fd && a->started_ns == b->started_ns;
}

/* Every user's, in this network namespace. While sockets come and go, one may be given twice or missed. */
int finder_each(void (*take)(void *context, const page_address *address), void *context);

/* Maps a page for reading. -ENOENT if its process has gone; any other error has a sentence. */
int finder_map(const page_address *address, const counters_page **out);
/* Whether the process still has that page open, be it damaged or not. */
bool finder_is_there(const page_address *address);
void finder_unmap(const counters_page *page);
/* Opens the ring of stamps that goes with a page. The caller closes `reader->fd`. */
bool finder_open_trace(const page_address *address, trace_reader *reader);
