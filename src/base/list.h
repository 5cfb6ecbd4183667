/* Intrusive circular lists. A head needs list_init; a zeroed node is in no list. */
#pragma once

#include "base/common.h"

typedef struct list_node {
    struct list_node *next, *previous;
} list_node;

/* The body must not remove `node`. */
#define LIST_EACH(node, head) for (list_node * (node) = (head)->next; (node) != (head); (node) = (node)->next)

static inline void list_init(list_node *head)
{
    head->next = head->previous = head;
}

static inline bool list_empty(const list_node *head)
{
    return head->next == head;
}

static inline bool list_linked(const list_node *node)
{
    return node->next != NULL;
}

/* Puts `node` before `place`: at the end of the list, if that is the head. */
static inline void list_append(list_node *place, list_node *node)
{
    node->next = place;
    node->previous = place->previous;
    place->previous->next = node;
    place->previous = node;
}

/* For a node that is in a list, and is about to join another or be dropped: its own pointers are left stale. */
static inline void list_unlink(list_node *node)
{
    node->previous->next = node->next;
    node->next->previous = node->previous;
}

/* Does nothing to a node that is in no list. */
static inline void list_remove(list_node *node)
{
    if (!node->next)
        return;
    list_unlink(node);
    node->next = node->previous = NULL;
}

/* Removes and returns the first node, or NULL. */
static inline list_node *list_pop(list_node *head)
{
    list_node *node = head->next;
    if (node == head)
        return NULL;
    head->next = node->next;
    head->next->previous = head;
    node->next = node->previous = NULL;
    return node;
}

/* Moves all of `from` to the end of `to`. */
static inline void list_move_all(list_node *to, list_node *from)
{
    if (list_empty(from))
        return;
    from->next->previous = to->previous;
    to->previous->next = from->next;
    from->previous->next = to;
    to->previous = from->previous;
    list_init(from);
}
