#include "trade/wire/channel.h"

#include <stdlib.h>

#include "base/error.h"

void channel_open(channel *self, tw_link *link)
{
    *self = (channel){.link = link};
    tw_watch(link, TW_READ, 0);
}

void channel_close(channel *self)
{
    tw_close(self->link);
    free(self->queue);
    *self = (channel){0};
}

static bool make_room(channel *self, size_t size)
{
    if (self->start > 0 && self->end + size > self->capacity) {
        memmove(self->queue, self->queue + self->start, self->end - self->start);
        self->end -= self->start;
        self->start = 0;
    }
    if (self->end + size <= self->capacity)
        return true;
    size_t capacity = MIN(2 * (self->end + size), (size_t)CHANNEL_QUEUE_MAX);
    uint8_t *queue = self->end + size <= capacity ? realloc(self->queue, capacity) : NULL;
    if (!queue)
        return false;
    self->queue = queue;
    self->capacity = capacity;
    return true;
}

void channel_post(channel *self, const void *frame, size_t size)
{
    if (self->error)
        return;
    int result = channel_clear(self) ? tw_send(self->link, frame, size, 0) : -EAGAIN;
    if (result != -EAGAIN) {
        self->error = self->error ? self->error : result;
    } else if (make_room(self, sizeof size + size)) {
        memcpy(self->queue + self->end, &size, sizeof size);
        memcpy(self->queue + self->end + sizeof size, frame, size);
        self->end += sizeof size + size;
    } else {
        self->error = error_set(-ENOBUFS, "the peer has stopped reading");
    }
}

void channel_post_head(channel *self, frame_head head)
{
    channel_post(self, &head, sizeof head);
}

bool channel_drain(channel *self)
{
    while (self->start < self->end) {
        size_t size;
        memcpy(&size, self->queue + self->start, sizeof size);
        int result = tw_send(self->link, self->queue + self->start + sizeof size, size, 0);
        if (result < 0) {
            self->error = result == -EAGAIN ? self->error : result;
            return false;
        }
        self->start += sizeof size + size;
    }
    self->start = self->end = 0;
    return true;
}

void channel_prepare_wait(channel *self, bool has_more)
{
    if (self->link)
        tw_watch(self->link, TW_READ | (has_more || self->start < self->end || self->error ? TW_WRITE : 0), 0);
}
