#include "msg/session/cipher.h"

#include <string.h>

typedef struct {
    uint8_t bytes[crypto_aead_aes256gcm_NPUBBYTES];
} nonce;

_Static_assert(sizeof(nonce) == crypto_aead_chacha20poly1305_ietf_NPUBBYTES, "one nonce suits both");

static void cipher_schedule(cipher *self)
{
    if (self->aes)
        crypto_aead_aes256gcm_beforenm(&self->schedule, self->key);
}

void cipher_start(cipher *self, const uint8_t key[KEY_SIZE], bool aes)
{
    *self = (cipher){.aes = aes};
    memcpy(self->key, key, KEY_SIZE);
    cipher_schedule(self);
}

static COLD void cipher_next_key(cipher *self)
{
    uint8_t next[KEY_SIZE];
    crypto_kdf_derive_from_key(next, sizeof next, self->records, "tw-rekey", self->key);
    memcpy(self->key, next, sizeof next);
    sodium_memzero(next, sizeof next);
    cipher_schedule(self);
}

static nonce cipher_count(cipher *self, uint32_t kind)
{
    if (UNLIKELY(++self->records % CIPHER_RECORDS_PER_KEY == 0))
        cipher_next_key(self);
    nonce result;
    memcpy(result.bytes, &self->records, sizeof self->records);
    memcpy(result.bytes + sizeof self->records, &kind, sizeof kind);
    return result;
}

void cipher_seal(cipher *self, uint32_t kind, void *out, const void *plain, size_t size)
{
    nonce once = cipher_count(self, kind);
    uint8_t *tag = (uint8_t *)out + size;
    if (LIKELY(self->aes))
        crypto_aead_aes256gcm_encrypt_detached_afternm(out, tag, NULL, plain, size, NULL, 0, NULL, once.bytes,
                                                       &self->schedule);
    else
        crypto_aead_chacha20poly1305_ietf_encrypt_detached(out, tag, NULL, plain, size, NULL, 0, NULL, once.bytes,
                                                           self->key);
}

bool cipher_open(cipher *self, uint32_t kind, void *bytes, size_t size)
{
    nonce once = cipher_count(self, kind);
    const uint8_t *tag = (uint8_t *)bytes + size;
    if (LIKELY(self->aes))
        return crypto_aead_aes256gcm_decrypt_detached_afternm(bytes, NULL, bytes, size, tag, NULL, 0, once.bytes,
                                                              &self->schedule) == 0;
    return crypto_aead_chacha20poly1305_ietf_decrypt_detached(bytes, NULL, bytes, size, tag, NULL, 0, once.bytes,
                                                              self->key) == 0;
}
