/* What the conformance tests share: one context and one listener each, and the peer that connects to it. */
#pragma once

#include "base/clock.h"
#include "msg/support/pattern.h"
#include "peer.h"
#include "support/test.h"

typedef struct {
    tw_ctx *ctx;
    tw_link *listener;
    char url[512];       /* the listener's, for a connector */
    int64_t patience_ns; /* longer than anything that works could take */
    bool light, poll_only;
    bool keyed; /* the base URL has a key_file= */
} suite_state;

extern suite_state suite;

/* Listens with more options, such as "max_msg=4K", or "". */
void suite_listen(const char *options);
void suite_start_peer(peer_role role, int64_t count);
tw_link *suite_accept(void);
/* The three above, in one. */
tw_link *suite_meet(const char *options, peer_role role, int64_t count);
/* Connects within this context, by calls that do not block. */
void suite_connect_here(tw_link **near, tw_link **far);
void suite_signal_peer(int signal);
/* Keeps the context running while the peer ends, and checks that it was content. */
void suite_expect_peer_done(void);

/* `count`, or far fewer where the transport is emulated. */
uint64_t suite_volume(uint64_t count);
int64_t suite_stat(tw_link *link, const char *key);
void suite_expect_message(tw_link *link, size_t len, uint64_t seq);

int test_messages(void);
int test_waiting(void);
int test_endings(void);

int suite_set_up(void **state);
int suite_tear_down(void **state);
#define SUITE_TEST(name) cmocka_unit_test_setup_teardown(name, suite_set_up, suite_tear_down)
