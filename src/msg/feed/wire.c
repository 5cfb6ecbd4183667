#include "msg/feed/wire.h"

#include <sodium.h>

_Static_assert(crypto_shorthash_KEYBYTES == FEED_KEY_SIZE && crypto_shorthash_BYTES == sizeof(uint64_t), "SipHash-2-4");

static uint64_t tag_of(const feed_wire *self, feed_header *datagram, size_t size)
{
    uint64_t tag = 0;
    datagram->tag = 0;
    if (self->keyed)
        crypto_shorthash((unsigned char *)&tag, (const unsigned char *)datagram, size, self->key);
    return tag;
}

int feed_wire_send(const feed_wire *self, feed_header *datagram, size_t size)
{
    datagram->magic = FEED_MAGIC;
    datagram->channel = self->channel;
    datagram->tag = tag_of(self, datagram, size);
    return self->transmit(self->context, datagram, size);
}

static uint32_t count_messages(const char *at, const char *end)
{
    uint32_t count = 0;
    for (; at < end; count++) {
        size_t bytes = feed_record_bytes(((const feed_record *)(const void *)at)->length);
        if (bytes > (size_t)(end - at))
            return 0;
        at += bytes;
    }
    return count;
}

bool feed_wire_accepts(const feed_wire *self, const feed_header *datagram, size_t size, uint32_t *messages)
{
    *messages = 0;
    if (size < sizeof *datagram || size % 8 != 0 || datagram->magic != FEED_MAGIC ||
        datagram->channel != self->channel || datagram->session == 0 || datagram->packet > FEED_NUMBER_MAX ||
        datagram->held >= datagram->packet)
        return false;
    size_t body = size - sizeof *datagram;
    if (datagram->kind == FEED_REPORT)
        return body % sizeof(feed_range) == 0 && body <= FEED_RANGES_MAX * sizeof(feed_range);
    if (datagram->seq == 0 || datagram->seq > FEED_NUMBER_MAX)
        return false;
    if (datagram->kind == FEED_DATA || datagram->kind == FEED_REPAIR)
        *messages = count_messages((const char *)(datagram + 1), (const char *)datagram + size);
    return *messages > 0 || datagram->kind == FEED_HEARTBEAT;
}

bool feed_wire_trusts(const feed_wire *self, feed_header *datagram, size_t size)
{
    uint64_t tag = datagram->tag;
    return !self->keyed || tag == tag_of(self, datagram, size);
}

unsigned feed_wire_later_version(const feed_wire *self, feed_header *datagram, size_t size)
{
    if (size < offsetof(feed_header, session) || datagram->magic << 8 != FEED_MAGIC << 8 ||
        datagram->channel != self->channel || datagram->kind == FEED_REPORT)
        return 0;
    unsigned version = datagram->magic >> FEED_VERSION_SHIFT;
    return version > FEED_VERSION && feed_wire_trusts(self, datagram, size) ? version : 0;
}
