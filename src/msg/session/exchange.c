#include "msg/session/exchange.h"

#include <sodium.h>

void exchange_begin(key_exchange *self, const uint8_t key[KEY_SIZE], const void *context, size_t size,
                    uint8_t share[SHARE_SIZE])
{
    uint8_t hash[crypto_core_ristretto255_HASHBYTES], generator[crypto_core_ristretto255_BYTES];
    crypto_generichash(hash, sizeof hash, context, size, key, KEY_SIZE);
    crypto_core_ristretto255_from_hash(generator, hash);
    crypto_core_ristretto255_scalar_random(self->scalar);
    /* It fails only for the identity, which the peer then refuses. */
    if (crypto_scalarmult_ristretto255(share, self->scalar, generator) != 0)
        sodium_memzero(share, SHARE_SIZE);
    sodium_memzero(hash, sizeof hash);
    sodium_memzero(generator, sizeof generator);
}

bool exchange_finish(key_exchange *self, const uint8_t peer_share[SHARE_SIZE], uint8_t agreed[SHARE_SIZE])
{
    bool proper = crypto_scalarmult_ristretto255(agreed, self->scalar, peer_share) == 0;
    sodium_memzero(self, sizeof *self);
    return proper;
}
