#include "trade/wire/outbox.h"

#include "base/memory.h"

int outbox_open(outbox *self, uint64_t capacity, size_t message_max)
{
    *self = (outbox){.slot_size = align_up(message_max + sizeof(uint64_t), CACHE_LINE), .capacity = capacity};
    self->slots = memory_map(capacity * self->slot_size, "messages that may have to be sent again");
    return self->slots ? 0 : -ENOMEM;
}

void outbox_close(outbox *self)
{
    memory_unmap(self->slots, self->capacity * self->slot_size);
    self->slots = NULL;
}

void outbox_restart(outbox *self, uint64_t last)
{
    self->first = self->sent = self->last = last;
}

bool outbox_rewind(outbox *self, uint64_t number)
{
    if (number < self->first || number > self->last || self->last - number > self->capacity)
        return false;
    self->sent = number;
    return true;
}
