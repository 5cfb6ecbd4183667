/*
 * Prints what it costs to seal and open a 64-byte message, as JSON: a link's cipher and OpenSSL's AES-256-GCM, in
 * turns. OpenSSL keeps its contexts and its key schedule, and is given only a new nonce each time.
 */
#include <openssl/evp.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "msg/session/cipher.h"

enum { SIZE = 64, MESSAGES = 5000, ROUNDS = 141 };

static uint8_t plain[SIZE], sealed[SIZE + CIPHER_TAG_SIZE];
static cipher sender, receiver;
static EVP_CIPHER_CTX *sealer, *opener;

static bool ours(void)
{
    cipher_seal(&sender, 0, sealed, plain, SIZE);
    return cipher_open(&receiver, 0, sealed, SIZE);
}

static bool theirs(void)
{
    static uint64_t counter[2];
    const uint8_t *nonce = (const uint8_t *)counter;
    int size;
    counter[0]++;
    return EVP_EncryptInit_ex(sealer, NULL, NULL, NULL, nonce) &&
           EVP_EncryptUpdate(sealer, sealed, &size, plain, SIZE) && EVP_EncryptFinal_ex(sealer, sealed, &size) &&
           EVP_CIPHER_CTX_ctrl(sealer, EVP_CTRL_GCM_GET_TAG, CIPHER_TAG_SIZE, sealed + SIZE) &&
           EVP_DecryptInit_ex(opener, NULL, NULL, NULL, nonce) &&
           EVP_DecryptUpdate(opener, sealed, &size, sealed, SIZE) &&
           EVP_CIPHER_CTX_ctrl(opener, EVP_CTRL_GCM_SET_TAG, CIPHER_TAG_SIZE, sealed + SIZE) &&
           EVP_DecryptFinal_ex(opener, sealed, &size) > 0;
}

static double round_ns(bool (*message)(void))
{
    int64_t start_ns = clock_now_ns();
    for (int count = 0; count < MESSAGES; count++)
        if (!message())
            exit(1);
    return (double)(clock_now_ns() - start_ns) / MESSAGES;
}

int main(void)
{
    const uint8_t key[KEY_SIZE] = {1};
    if (sodium_init() < 0 || !(sealer = EVP_CIPHER_CTX_new()) || !(opener = EVP_CIPHER_CTX_new()) ||
        !EVP_EncryptInit_ex(sealer, EVP_aes_256_gcm(), NULL, key, NULL) ||
        !EVP_DecryptInit_ex(opener, EVP_aes_256_gcm(), NULL, key, NULL))
        return 1;
    cipher_start(&sender, key, crypto_aead_aes256gcm_is_available());
    receiver = sender;
    printf("{\"rounds\": [");
    for (int round = 0; round < ROUNDS; round++) {
        double ours_ns = round_ns(ours);
        printf("%s[%.1f, %.1f]", round ? ", " : "", ours_ns, round_ns(theirs));
    }
    printf("]}\n");
    return 0;
}
