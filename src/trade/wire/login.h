/* The proofs of a login. The secret never crosses a link, and a recorded login is useless against a new challenge. */
#pragma once

#include "trade/wire/client.h"

enum { LOGIN_KEY_SIZE = 32 };

typedef enum { LOGIN_BY_STRATEGY = 'S', LOGIN_BY_FRONT = 'F', LOGIN_FOR_REPLAY = 'R' } login_prover;

/* All that a proof covers. In joining a replay, the feed stands for the front and the strategy's nonce is zero. */
typedef struct {
    char account[ACCOUNT_ID_SIZE];
    uint8_t strategy_nonce[LOGIN_NONCE_SIZE], front_nonce[LOGIN_NONCE_SIZE];
} login_exchange;

/* Call this first: it starts libsodium. */
int login_key(const char *secret, uint8_t key[LOGIN_KEY_SIZE]);
void login_random(void *bytes, size_t size);
void login_prove(const uint8_t key[LOGIN_KEY_SIZE], login_prover prover, const login_exchange *exchange,
                 uint8_t proof[LOGIN_PROOF_SIZE]);
/* In constant time. */
bool login_verify(const uint8_t key[LOGIN_KEY_SIZE], login_prover prover, const login_exchange *exchange,
                  const uint8_t proof[LOGIN_PROOF_SIZE]);
