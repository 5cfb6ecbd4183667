#include "trade/cluster/operators.h"

#include <sodium.h>
#include <string.h>

#include "base/error.h"
#include "msg/url.h"

static operator_secret spell(uint8_t key[KEY_SIZE])
{
    operator_secret secret;
    sodium_bin2hex(secret.text, sizeof secret.text, key, KEY_SIZE);
    sodium_memzero(key, KEY_SIZE);
    return secret;
}

int operator_secret_load(const char *key_file, operator_secret *out)
{
    uint8_t key[KEY_SIZE];
    TRY(options_read_key(key_file, key));
    *out = spell(key);
    return 0;
}

operator_secret operator_secret_of(const char *key)
{
    uint8_t hash[KEY_SIZE];
    options_hash_key(key, strlen(key), hash);
    return spell(hash);
}
