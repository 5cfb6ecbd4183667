/*
 * The key exchange of a handshake, which is CPace over ristretto255: Diffie-Hellman from a generator that is a hash of
 * the key. So what crosses the path is no help in guessing a weak key, and an impostor gets one guess a connection.
 */
#pragma once

#include "msg/url.h"

enum { SHARE_SIZE = 32 };

typedef struct {
    uint8_t scalar[SHARE_SIZE];
} key_exchange;

/* Picks this end's secret, and gives its share. `context` is the same at both ends, and new for each connection. */
void exchange_begin(key_exchange *self, const uint8_t key[KEY_SIZE], const void *context, size_t size,
                    uint8_t share[SHARE_SIZE]);
/* Gives what both ends now know, and forgets the secret. False if the peer's share is not a proper one. */
bool exchange_finish(key_exchange *self, const uint8_t peer_share[SHARE_SIZE], uint8_t agreed[SHARE_SIZE]);
