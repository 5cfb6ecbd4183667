#include "trade/cluster/operators.h"

#include <sodium.h>

#include "base/error.h"
#include "msg/url.h"

int operator_secret_load(const char *key_file, operator_secret *out)
{
    uint8_t key[KEY_SIZE];
    TRY(options_read_key(key_file, key));
    sodium_bin2hex(out->text, sizeof out->text, key, KEY_SIZE);
    sodium_memzero(key, KEY_SIZE);
    return 0;
}
