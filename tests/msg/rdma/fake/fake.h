/*
 * A strict stand-in for libibverbs and librdmacm, and the controls that tests have over it.
 *
 * Soft-RoCE forgives what a real card does not. This card is a thread that reads buffers only after the post has
 * returned and checks them again at the acknowledgement, owns posted receive buffers, frees a send's place only when
 * a signalled completion is polled, flushes every request after an error, leaves a destroyed pair's completions in
 * their queue, and has tiny queues and a 1,024-byte MTU. A breach of the rules aborts with a sentence.
 *
 * It places an RDMA WRITE's second half first unless it keeps order. TICKWIRE_FAKE_CARD names a personality.
 *
 * Connections are Unix sockets that only this process and its children can name, so any IP address will do and no
 * packet leaves. Multicast stays within one process.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { FAKE_MTU = 1024 };

/* What a provider does when asked for more inline bytes than it has. */
typedef enum { REFUSES, REFUSES_WITH_NO_ERRNO, GRANTS_LESS, FAILS_AT_THE_POST } fake_inline_habit;

typedef struct {
    const char *name;
    int queue_depth, cq_entries;
    uint32_t vendor, inline_max;
    fake_inline_habit inline_habit;
    int control_us; /* how long a command to the firmware blocks */
    bool infiniband, no_datagrams, thread_domains, extended_posts, extended_polls, wide_entries;
    bool promises_order, keeps_order; /* a card that promises it and lies does so only in a torn WRITE */
    bool absent;                      /* the host has no device */
} fake_limits;

typedef struct {
    int objects; /* channels, identifiers, domains, regions, queues and address handles that are alive */
    int cqs, exposed_regions, relaxed_regions, lockless_pairs;
    int64_t registered_bytes, sends, sent_bytes, signalled_sends, receive_calls, joins, connects, listens;
    int64_t writes, extended_posts, extended_polls, arrivals_in_entry;
    int tos, ack_timeout, multicast_class; /* the last that were used */
    bool fork_is_safe;
} fake_counts;

enum { FAKE_CARD_COUNT = 6 };

extern const fake_limits fake_tiny, fake_roomy, fake_cards[FAKE_CARD_COUNT];
fake_limits fake_card(const char *name);

/* The default is fake_tiny. */
void fake_set_limits(fake_limits limits);
fake_counts fake_count(void);
/* Those that the calling thread has made. On a card each may wait for firmware or for a daemon. */
int fake_control_calls_here(void);

/* Makes the `nth` call from now fail, on any thread, counting from 1. 0 cancels. Gives whether the last one asked for
 * was reached. */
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
/* Reports that the port has gone down. */
void fake_lose_port(void);
/* Tells every identifier that its device has gone. Until it is back, no address can be bound. */
void fake_remove_device(bool removed);
/* Moves the addresses to another port, as a bond's failover does. A listener that stays hears nothing more. */
void fake_change_address(void);
/* While it holds, resolving a route blocks, as it does while ibacm waits for an answer. */
void fake_stall_routes(bool stalled);
/*
 * While it holds, the card stops in the middle of an RDMA WRITE that is too long to be a heartbeat, having placed the
 * second half first unless it `keeps_order`. Gives whether it had stopped.
 */
enum { FAKE_TORN_MIN = 100 };
bool fake_tear(bool torn);
/* The port's rate in Gb/s, which counts when it joins a group. The partition's is 10. */
void fake_set_rate(int rate);
/* Forgets every multicast member, and tells each, as a new subnet manager would. */
void fake_forget_members(void);
