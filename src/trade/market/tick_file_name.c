/* Finds the contract in the name of a tick file that has no symbol column. */
#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "trade/market/products.h"
#include "trade/market/tick_file.h"

/* The length of the future or option of a known product that starts here, or 0. */
static size_t contract_length(const char *at)
{
    char letters[3], digits[6], future[TW_SYMBOL_SIZE];
    instrument contract;
    if (sscanf(at, "%2[A-Za-z]%5[0-9]", letters, digits) != 2 || strlen(digits) < 3 || strlen(digits) > 4)
        return 0;
    snprintf(future, sizeof future, "%s%s", letters, digits);
    return product_describe(future, -1, &contract) > 0 ? MAX(strlen(future), symbol_option_length(at)) : 0;
}

int tick_symbol_in_name(const char *name, char symbol[TW_SYMBOL_SIZE])
{
    symbol[0] = '\0';
    for (const char *at = name; *at; at++) {
        size_t length = at > name && isalnum((unsigned char)at[-1]) ? 0 : contract_length(at);
        if (length == 0)
            continue;
        /* Letters after the month make another contract, as in sc2509TAS and l2602F. */
        if (strncasecmp(at + length, "tick", strlen("tick")) != 0)
            while (isalnum((unsigned char)at[length]))
                length++;
        if (length >= TW_SYMBOL_SIZE)
            return error_set(-EINVAL, "'%.*s' in its name is too long for a symbol", (int)MIN(length, 40), at);
        char found[TW_SYMBOL_SIZE];
        snprintf(found, sizeof found, "%.*s", (int)length, at);
        if (symbol[0] && strcasecmp(symbol, found) != 0)
            return error_set(-EINVAL, "its name holds both %s and %s", symbol, found);
        memcpy(symbol, found, length + 1);
        at += length - 1;
    }
    return symbol[0] != '\0';
}
