#include "trade/tools/console/throttle.h"

#include <netinet/in.h>
#include <sodium.h>
#include <string.h>

#include "base/clock.h"

enum { OF_BOTH, OF_ADDRESS, OF_NAME };
static const uint32_t free_tries[THROTTLE_KINDS] = {[OF_BOTH] = 5, [OF_ADDRESS] = 30, [OF_NAME] = 100};

#define FIRST_WAIT_NS (30 * NS_PER_S)
#define LONGEST_WAIT_NS (900 * NS_PER_S)
#define MEMORY_NS (3600 * NS_PER_S)

void throttle_init(throttle *self)
{
    _Static_assert(sizeof self->key == crypto_shorthash_KEYBYTES, "the key's size");
    memset(self, 0, sizeof *self);
    randombytes_buf(self->key, sizeof self->key);
}

/* Whoever has one IPv6 address has its whole /64. */
static uint64_t network_of(const socket_address *from)
{
    const void *socket = &from->storage;
    if (from->storage.ss_family != AF_INET6)
        return ((const struct sockaddr_in *)socket)->sin_addr.s_addr;
    const struct in6_addr *address = &((const struct sockaddr_in6 *)socket)->sin6_addr;
    uint64_t network;
    memcpy(&network, address->s6_addr + (IN6_IS_ADDR_V4MAPPED(address) ? 8 : 0), sizeof network);
    return network;
}

static uint64_t hash(const throttle *self, const void *bytes, size_t size)
{
    uint64_t value;
    crypto_shorthash((unsigned char *)&value, bytes, size, self->key);
    return value;
}

static throttle_count *count_of(throttle *self, unsigned kind, const char *name, const socket_address *from)
{
    uint64_t parts[] = {kind == OF_ADDRESS ? 0 : hash(self, name, strlen(name)),
                        kind == OF_NAME ? 0 : network_of(from)};
    return &self->counts[kind][hash(self, parts, sizeof parts) % THROTTLE_PLACES];
}

int64_t throttle_try(throttle *self, const char *name, const socket_address *from, int64_t now_ns)
{
    int64_t wait_ns = 0;
    for (unsigned kind = 0; kind < THROTTLE_KINDS; kind++) {
        throttle_count *count = count_of(self, kind, name, from);
        if (now_ns - count->last_ns > MEMORY_NS)
            count->failures = 0;
        if (count->failures >= free_tries[kind]) {
            int64_t pause_ns = FIRST_WAIT_NS << MIN(count->failures - free_tries[kind], 8);
            wait_ns = MAX(wait_ns, count->last_ns + MIN(pause_ns, LONGEST_WAIT_NS) - now_ns);
        }
    }
    for (unsigned kind = 0; kind < THROTTLE_KINDS && wait_ns == 0; kind++) {
        throttle_count *count = count_of(self, kind, name, from);
        *count = (throttle_count){count->failures + 1, now_ns};
    }
    return wait_ns;
}

void throttle_pardon(throttle *self, const char *name, const socket_address *from)
{
    for (unsigned kind = 0; kind < THROTTLE_KINDS; kind++) {
        throttle_count *count = count_of(self, kind, name, from);
        count->failures = kind == OF_BOTH || count->failures == 0 ? 0 : count->failures - 1;
    }
}
