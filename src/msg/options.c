/* The table of URL options, and the parser that it drives. */
#include <ctype.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/nearest.h"
#include "base/number.h"
#include "msg/url.h"

enum { USE_ANY = USE_LINK | USE_FEED, KEY_FILE_MIN = 16, KEY_FILE_MAX = 4096, OPTION_NAME_MAX = 32 };

/* Far from overflow when added to a clock reading. */
#define DURATION_MAX (365 * 86400 * NS_PER_S)

typedef struct option option;

struct option {
    const char *name;
    unsigned uses; /* tw_open takes every option, as a default */
    int (*parse)(const option *self, const char *value, int transport, msg_options *options);
    size_t offset;
    int64_t min, max; /* a duration whose min is -1 may be "forever" */
    const char *choices[4];
};

const msg_options options_default = {
    .spin_ns = 50 * NS_PER_US,
    .timeout_ns = -1,
    .tos = -1,
    .connect_timeout_ns = 10 * NS_PER_S,
    .retry_ns = 5 * NS_PER_MS,
    .handshake_timeout_ns = 5 * NS_PER_S,
    .backlog = 128,
    .resume_ns = -1,
    .linger_ns = 2 * NS_PER_S,
    .repair_timeout_ns = 2 * NS_PER_S,
    .ttl = 1,
};

static void *field(const option *self, msg_options *options)
{
    return (char *)options + self->offset;
}

static int store_number(const option *self, const char *value, int64_t number, const char *unit, msg_options *options)
{
    if (number < self->min || number > self->max)
        return error_set(-EINVAL, "'%s' is not from %lld to %lld%s", value, (long long)MAX(self->min, 0),
                         (long long)self->max, unit);
    *(int64_t *)field(self, options) = number;
    return 0;
}

static int as_integer(const option *self, const char *value, int transport, msg_options *options)
{
    (void)transport;
    char *end;
    if (strncmp(value, "0x", 2) == 0 && isxdigit((unsigned char)value[2])) {
        int64_t number = strtoll(value, &end, 16);
        if (!*end)
            return store_number(self, value, number, "", options);
    }
    return integer_parse(value, self->min, self->max, field(self, options));
}

static int as_size(const option *self, const char *value, int transport, msg_options *options)
{
    (void)transport;
    int64_t bytes;
    TRY(size_parse(value, &bytes));
    return store_number(self, value, bytes, " bytes", options);
}

static int as_duration(const option *self, const char *value, int transport, msg_options *options)
{
    (void)transport;
    int64_t duration_ns = -1;
    if (self->min >= 0 || (strcmp(value, "forever") != 0 && strcmp(value, "-1") != 0))
        TRY(duration_parse(value, &duration_ns));
    return store_number(self, value, duration_ns, " ns", options);
}

static int as_choice(const option *self, const char *value, int transport, msg_options *options)
{
    (void)transport;
    char known[64] = "";
    for (size_t i = 0; i < COUNT_OF(self->choices) && self->choices[i]; i++) {
        if (strcmp(value, self->choices[i]) == 0) {
            *(int64_t *)field(self, options) = (int64_t)i;
            return 0;
        }
        strncat(known, " ", sizeof known - strlen(known) - 1);
        strncat(known, self->choices[i], sizeof known - strlen(known) - 1);
    }
    return error_set(-EINVAL, "'%s' is not one of:%s", value, known);
}

static int as_host(const option *self, const char *value, int transport, msg_options *options)
{
    return url_host_parse(value, transport ? transport : TW_TCP, field(self, options));
}

static int as_address(const option *self, const char *value, int transport, msg_options *options)
{
    if (!transport)
        return error_set(-EINVAL, "it belongs in a URL, not in tw_open");
    return url_address_parse(value, strlen(value), transport, field(self, options));
}

/* An editor's byte-order mark and line ending are no part of the key. */
size_t options_hash_key(const char *data, size_t size, uint8_t key[KEY_SIZE])
{
    size_t start = strncmp(data, "\xef\xbb\xbf", 3) == 0 ? 3 : 0, end = size;
    while (end > start && isspace((unsigned char)data[end - 1]))
        end--;
    crypto_generichash(key, KEY_SIZE, (const uint8_t *)data + start, end - start, NULL, 0);
    return end - start;
}

int options_read_key(const char *path, uint8_t key[KEY_SIZE])
{
    char *data;
    size_t size;
    TRY(file_read(path, KEY_FILE_MAX, &data, &size));
    size_t length = options_hash_key(data, size, key);
    sodium_memzero(data, size);
    free(data);
    if (length < KEY_FILE_MIN)
        return error_set(-EINVAL, "%s holds %zu bytes, and a key needs %d or more; try 'openssl rand -hex 32'", path,
                         length, KEY_FILE_MIN);
    return 0;
}

static int as_key_file(const option *self, const char *path, int transport, msg_options *options)
{
    (void)self, (void)transport;
    options->keyed = true;
    return options_read_key(path, options->key);
}

#define AT(member) .offset = offsetof(msg_options, member)

static const option table[] = {
    {"poller", USE_CONTEXT, as_choice, AT(poller), .choices = {"epoll", "poll"}},
    {"wait", USE_ANY, as_choice, AT(wait), .choices = {"auto", "spin", "sleep"}},
    {"spin", USE_ANY, as_duration, AT(spin_ns), .max = DURATION_MAX},
    {"timeout", USE_ANY, as_duration, AT(timeout_ns), .min = -1, .max = DURATION_MAX},
    {"max_msg", USE_ANY, as_size, AT(max_msg), .min = 1, .max = MAX_MSG_LIMIT},
    {"buffer", USE_ANY, as_size, AT(buffer), .min = 4096, .max = 1 << 30},
    {"depth", USE_ANY, as_integer, AT(depth), .min = 1, .max = 1 << 24},
    {"class", USE_ANY, as_choice, AT(class), .choices = {"none", "order", "market", "bulk"}},
    {"tos", USE_ANY, as_integer, AT(tos), .max = 255},
    {"from", USE_ANY, as_host, AT(from)},
    {"alt", USE_ANY, as_address, AT(alt)},
    {"key_file", USE_ANY, as_key_file, AT(key)},
    {"encrypt", USE_LINK, as_choice, AT(encrypt), .choices = {"auto", "yes", "no"}},
    {"connect_timeout", USE_LINK, as_duration, AT(connect_timeout_ns), .min = -1, .max = DURATION_MAX},
    {"retry", USE_LINK, as_duration, AT(retry_ns), .min = NS_PER_US, .max = DURATION_MAX},
    {"handshake_timeout", USE_LINK, as_duration, AT(handshake_timeout_ns), .min = NS_PER_MS, .max = DURATION_MAX},
    {"backlog", USE_LINK, as_integer, AT(backlog), .min = 1, .max = 65536},
    {"resume", USE_LINK, as_duration, AT(resume_ns), .max = DURATION_MAX},
    {"peer_timeout", USE_LINK, as_duration, AT(peer_timeout_ns), .max = DURATION_MAX},
    {"linger", USE_ANY, as_duration, AT(linger_ns), .max = DURATION_MAX},
    {"ack_timeout", USE_LINK, as_duration, AT(ack_timeout_ns), .min = 8 * NS_PER_US, .max = 60 * NS_PER_S},
    {"delivery", USE_LINK, as_choice, AT(delivery), .choices = {"auto", "send", "write"}},
    {"rate", USE_FEED, as_size, AT(rate), .max = INT64_C(1) << 40},
    {"history", USE_FEED, as_size, AT(history), .min = 1, .max = INT64_C(1) << 32},
    {"window", USE_FEED, as_size, AT(window), .min = 16, .max = 1 << 18},
    {"repair_timeout", USE_FEED, as_duration, AT(repair_timeout_ns), .min = -1, .max = DURATION_MAX},
    {"ttl", USE_FEED, as_integer, AT(ttl), .max = 255},
    {"alt_from", USE_FEED, as_host, AT(alt_from)},
};

static int option_find(const char *name, url_use use, const option **out)
{
    nearest guess = {.typed = name};
    for (size_t i = 0; i < COUNT_OF(table); i++) {
        bool applies = use == USE_CONTEXT || (table[i].uses & use);
        *out = &table[i];
        if (strcmp(name, table[i].name) == 0)
            return applies
                       ? 0
                       : error_set(-EINVAL, "%s= is not an option of a %s", name, use == USE_LINK ? "link" : "feed");
        if (applies)
            nearest_offer(&guess, table[i].name);
    }
    return error_set(-EINVAL, "there is no option %s=; the nearest is %s=", name, guess.best);
}

/* Copies `length` bytes, turning %XX into its byte so that a path can hold '&'. */
static int decode(const char *text, size_t length, char *out, size_t capacity)
{
    size_t used = 0;
    for (size_t at = 0; at < length; at++) {
        if (used + 1 == capacity)
            return error_set(-EINVAL, "'%.20s...' is longer than %zu bytes", text, capacity - 1);
        uint8_t byte = (uint8_t)text[at], escaped = 0;
        if (byte == '%' && length - at > 2 && sodium_hex2bin(&escaped, 1, text + at + 1, 2, NULL, NULL, NULL) == 0 &&
            escaped) {
            byte = escaped;
            at += 2;
        }
        out[used++] = (char)byte;
    }
    out[used] = '\0';
    return 0;
}

static int option_apply(const char *pair, size_t length, url_use use, int transport, uint64_t *seen,
                        msg_options *options, bool on_this_host)
{
    char name[OPTION_NAME_MAX], value[PATH_MAX];
    size_t name_length = strcspn(pair, "=&");
    const option *found;
    TRY(decode(pair, name_length, name, sizeof name));
    TRY(option_find(name, use, &found));
    if (name_length + 1 >= length)
        return error_set(-EINVAL, "%s= needs a value", name);
    uint64_t bit = UINT64_C(1) << (found - table);
    if (*seen & bit)
        return error_set(-EINVAL, "%s= is given twice", name);
    *seen |= bit;
    TRY(decode(pair + name_length + 1, length - name_length - 1, value, sizeof value));
    if (!on_this_host && (found->parse == as_host || found->parse == as_address || found->parse == as_key_file))
        return 0;
    int result = found->parse(found, value, transport, options);
    return result < 0 ? error_wrap(result, "%s=", name) : 0;
}

static int apply_all(const char *query, url_use use, int transport, msg_options *options, bool on_this_host)
{
    _Static_assert(COUNT_OF(table) <= 64, "one bit for each option");
    uint64_t seen = 0;
    while (*(query += strspn(query, "&"))) {
        size_t length = strcspn(query, "&");
        TRY(option_apply(query, length, use, transport, &seen, options, on_this_host));
        query += length;
    }
    return 0;
}

int options_parse(const char *query, url_use use, int transport, msg_options *options)
{
    return apply_all(query, use, transport, options, true);
}

int options_check_spelling(const char *query, url_use use)
{
    msg_options unused = options_default;
    return apply_all(query, use, 0, &unused, false);
}

bool options_are_named(const msg_options *options)
{
    return options->keyring || options->name[0];
}

int options_tos(const msg_options *options)
{
    static const int dscp[] = {[CLASS_ORDER] = 26, [CLASS_MARKET] = 18, [CLASS_BULK] = 10};
    if (options->tos >= 0)
        return (int)options->tos;
    return options->class == CLASS_NONE ? -1 : dscp[options->class] << 2;
}
