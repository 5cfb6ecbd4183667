/*
 * The least of a multiset of keys, for the self-trade check. It is a heap shaped as a trie: the path to a node spells
 * its key's low bits. So no operation takes more than 33 steps however many orders there are, and there is no
 * rebalancing to show in the tail. A heap is the index of its root, and 0 is empty.
 */
#pragma once

#include "base/common.h"

typedef struct {
    int32_t key;
    uint32_t count;
    uint32_t child[2];
} price_node;

/* The caller gives it one node for each key that can be in its heaps at once, and one more. */
typedef struct {
    price_node *nodes;
    uint32_t used, free;
} price_pool;

static inline void price_heap_add(price_pool *pool, uint32_t *link, int32_t key)
{
    uint32_t count = 1;
    for (unsigned depth = 0; *link; depth++) {
        price_node *node = &pool->nodes[*link];
        if (key == node->key) {
            node->count++;
            return;
        }
        if (key < node->key) {
            price_node displaced = *node;
            node->key = key;
            node->count = count;
            key = displaced.key;
            count = displaced.count;
        }
        link = &node->child[((uint32_t)key >> depth) & 1];
    }
    uint32_t index = pool->free;
    if (index)
        pool->free = pool->nodes[index].child[0];
    else
        index = ++pool->used;
    pool->nodes[index] = (price_node){.key = key, .count = count};
    *link = index;
}

/* The key must be there. */
static inline void price_heap_remove(price_pool *pool, uint32_t *link, int32_t key)
{
    price_node *nodes = pool->nodes;
    for (uint32_t bits = (uint32_t)key; nodes[*link].key != key; bits >>= 1)
        link = &nodes[*link].child[bits & 1];
    price_node *node = &nodes[*link];
    if (--node->count)
        return;
    while (node->child[0] | node->child[1]) {
        bool right = !node->child[0] || (node->child[1] && nodes[node->child[1]].key < nodes[node->child[0]].key);
        link = &node->child[right];
        node->key = nodes[*link].key;
        node->count = nodes[*link].count;
        node = &nodes[*link];
    }
    node->child[0] = pool->free;
    pool->free = *link;
    *link = 0;
}
