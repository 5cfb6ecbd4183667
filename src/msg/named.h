/*
 * Links whose connectors each have a name and a secret of their own, as strategies have. The handshake proves the
 * secret and makes the connection's keys from it, just as it does with key_file=. If there is a key too, both count.
 */
#pragma once

#include "msg/url.h"

/* The listener's owner embeds it, and keeps it for as long as the listener. Both are called inside tw_* calls. */
typedef struct link_keyring {
    /* NULL if there is no such name, which the connector cannot tell from a wrong secret. */
    const char *(*secret_of)(struct link_keyring *self, const char *name);
    void (*refused)(struct link_keyring *self, const char *name, const char *peer);
} link_keyring;

void link_hash_secret(const char *secret, uint8_t key[KEY_SIZE]);

/* As tw_listen and tw_connect. A name has fewer than LINK_NAME_SIZE bytes, and is not hidden from the path. */
int link_listen_named(tw_ctx *ctx, const char *url, link_keyring *keyring, tw_link **out);
int link_connect_named(tw_ctx *ctx, const char *url, const char *name, const uint8_t key[KEY_SIZE], tw_link **out);

/* The name whose secret the connector of an accepted link has proved. */
const char *link_name(const tw_link *link);
/* Where it came from: "192.0.2.7:40112", or on shm "pid 4711". */
const char *link_peer(const tw_link *link);
/* Whether this is the secret that it proved. The keyring may have had another by the time that the link is accepted. */
bool link_has_secret(const tw_link *link, const char *secret);
