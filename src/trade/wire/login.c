#include "trade/wire/login.h"

#include <sodium.h>

#include "base/error.h"

int login_key(const char *secret, uint8_t key[LOGIN_KEY_SIZE])
{
    if (sodium_init() < 0)
        return error_set(-EIO, "libsodium cannot start");
    crypto_generichash(key, LOGIN_KEY_SIZE, (const uint8_t *)secret, strlen(secret), NULL, 0);
    return 0;
}

void login_random(void *bytes, size_t size)
{
    randombytes_buf(bytes, size);
}

void login_prove(const uint8_t key[LOGIN_KEY_SIZE], login_prover prover, const login_exchange *exchange,
                 uint8_t proof[LOGIN_PROOF_SIZE])
{
    uint8_t text[1 + sizeof *exchange] = {(uint8_t)prover};
    memcpy(text + 1, exchange, sizeof *exchange);
    crypto_generichash(proof, LOGIN_PROOF_SIZE, text, sizeof text, key, LOGIN_KEY_SIZE);
}

bool login_verify(const uint8_t key[LOGIN_KEY_SIZE], login_prover prover, const login_exchange *exchange,
                  const uint8_t proof[LOGIN_PROOF_SIZE])
{
    uint8_t expected[LOGIN_PROOF_SIZE];
    login_prove(key, prover, exchange, expected);
    return crypto_verify_32(expected, proof) == 0;
}
