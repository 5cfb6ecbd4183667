/*
 * A strict stand-in for libibverbs and librdmacm, and the controls that tests have over it.
 *
 * Soft-RoCE forgives what a real card does not. This card is a thread that reads buffers only after the post has
 * returned and checks them again at the acknowledgement, owns posted receive buffers, frees a send's place only when
 * a signalled completion is polled, flushes every request after an error, leaves a destroyed pair's completions in
 * their queue, and has tiny queues and a 1,024-byte MTU. A breach of the rules aborts with a sentence.
 *
 * Connections are Unix sockets that only this process and its children can name, so any IP address will do and no
 * packet leaves. Multicast stays within one process.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { FAKE_MTU = 1024 };

typedef struct {
    int queue_depth, cq_entries;
    uint32_t inline_max;
    bool absent; /* the host has no device */
} fake_limits;

typedef struct {
    int objects; /* channels, identifiers, domains, regions, queues and address handles that are alive */
    int cqs;
    int64_t registered_bytes, sends, sent_bytes, signalled_sends, receive_calls, joins;
    int tos, ack_timeout, multicast_class; /* the last that were used */
} fake_counts;

extern const fake_limits fake_tiny, fake_roomy;

/* The default is fake_tiny. */
void fake_set_limits(fake_limits limits);
fake_counts fake_count(void);

/* Makes the `nth` call from now fail, counting from 1. 0 cancels. Gives whether the last one asked for was reached. */
bool fake_fail_call(int nth);
/* Counts a call, and says whether it is the one to fail. */
bool fake_call_fails(void);

/* While it is held, the card does nothing. */
void fake_hold(bool held);
/* While the path is cut, reliable sends run out of retries and datagrams vanish. */
void fake_cut(bool cut);
/* Puts every queue pair in the error state. */
void fake_break_pairs(void);
/* Reports a fatal fault of the device. */
void fake_break_device(void);
/* Forgets every multicast member, and tells each, as a new subnet manager would. */
void fake_forget_members(void);
