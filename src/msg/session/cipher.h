/*
 * One direction of a connection's encryption: AES-256-GCM where both processors have it, and otherwise
 * ChaCha20-Poly1305. A record's nonce is its number and its kind, so one that is replayed, dropped or moved fails.
 */
#pragma once

#include <sodium.h>

#include "msg/url.h"

enum { CIPHER_TAG_SIZE = 16 };
/* Records under one key, which is TLS 1.3's limit for AES-GCM. The next key is derived from it. */
#define CIPHER_RECORDS_PER_KEY (UINT64_C(1) << 24)

typedef struct {
    crypto_aead_aes256gcm_state schedule;
    uint8_t key[KEY_SIZE];
    uint64_t records;
    bool aes;
} cipher;

void cipher_start(cipher *self, const uint8_t key[KEY_SIZE], bool aes);
/* Writes `size` bytes and then their tag. */
void cipher_seal(cipher *self, uint32_t kind, void *out, const void *plain, size_t size);
/* Opens `size` bytes in place. Their tag follows them. */
bool cipher_open(cipher *self, uint32_t kind, void *bytes, size_t size);
