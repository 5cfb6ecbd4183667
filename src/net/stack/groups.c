/* Multicast groups. A datagram goes straight to the reader that is asking, and waits in a queue for any other. */
#include "base/memory.h"
#include "net/stack/stack.h"

enum { UDP_HEAD = sizeof(udp_frame) - TRANSPORT_AT, RECORD_MAX = sizeof(uint16_t) + NET_MTU_MAX };

/* Both ends of the queue start again from 0 where the largest record might not fit. */
static size_t place_after(const group *self, size_t at, size_t size)
{
    at += sizeof(uint16_t) + size;
    return at + RECORD_MAX > self->room ? 0 : at;
}

static void enqueue(group *self, const void *data, uint16_t size)
{
    if (self->count == 0) {
        self->first = self->end = 0;
    } else if (self->end <= self->first && self->end + sizeof size + size > self->first) {
        self->port->dropped++;
        return;
    }
    memcpy(self->queue + self->end, &size, sizeof size);
    memcpy(self->queue + self->end + sizeof size, data, size);
    self->end = place_after(self, self->end, size);
    self->count++;
    the_stack.has_news = true;
}

static bool is_sound(const udp_frame *frame, size_t frame_size)
{
    size_t size = ntohs(frame->size);
    return size >= UDP_HEAD && TRANSPORT_AT + size <= MIN(frame_size, FRAME_MAX) &&
           sizeof frame->ip + size <= ntohs(frame->ip.size) && checksum_of(&frame->ip, sizeof frame->ip, 0) == 0 &&
           (!frame->checksum || transport_checksum(&frame->ip, (const char *)frame + TRANSPORT_AT, size) == 0);
}

bool groups_take(port *from, uint64_t flow, const udp_frame *frame, size_t size, const group *reader, void *buffer,
                 size_t *given)
{
    bool is_ours = false;
    for (group *each = the_stack.groups; each < the_stack.groups + the_stack.group_count; each++) {
        if (each->flow != flow || each->port != from)
            continue;
        if (UNLIKELY(!is_ours && !is_sound(frame, size))) {
            from->damaged++;
            return true;
        }
        is_ours = true;
        uint16_t payload = (uint16_t)(ntohs(frame->size) - UDP_HEAD);
        if (LIKELY(each == reader))
            memcpy(buffer, frame + 1, *given = payload);
        else if (payload > 0)
            enqueue(each, frame + 1, payload);
    }
    return is_ours;
}

size_t group_receive(net_group *base, void *buffer)
{
    group *self = (group *)base;
    if (LIKELY(self->count == 0))
        return stack_poll(self->port, self, buffer);
    uint16_t size;
    memcpy(&size, self->queue + self->first, sizeof size);
    memcpy(buffer, self->queue + self->first + sizeof size, size);
    self->first = place_after(self, self->first, size);
    the_stack.has_news |= --self->count > 0;
    return size;
}

int group_join(net_stack *base, const char *interface, const struct sockaddr_in *address, size_t room, net_group **out)
{
    port *on = the_stack.ports;
    while (on < the_stack.ports + the_stack.port_count && strcmp(on->name, interface) != 0)
        on++;
    if (on == the_stack.ports + the_stack.port_count)
        return error_set(-EINVAL, "its from= is on %s, which the process's 'interface' does not name", interface);
    unsigned slot = 0;
    while (slot < NET_GROUPS_MAX && the_stack.groups[slot].flow)
        slot++;
    if (slot == NET_GROUPS_MAX)
        return error_set(-E2BIG, "a process takes at most %d groups past the kernel", NET_GROUPS_MAX);
    room = MAX(room, 2 * RECORD_MAX);
    uint8_t *queue = memory_map(room, "a group's datagrams");
    if (!queue)
        return -ENOMEM;
    group *self = &the_stack.groups[slot];
    *self = (group){.base = {base->module},
                    .flow = flow_of(IPPROTO_UDP, address->sin_addr.s_addr, address->sin_port),
                    .port = on,
                    .queue = queue,
                    .room = room};
    the_stack.group_count = MAX(the_stack.group_count, slot + 1);
    device_steer(on->device, slot, self->flow);
    *out = &self->base;
    return 0;
}

void group_leave(net_group *base)
{
    group *self = (group *)base;
    device_steer(self->port->device, (unsigned)(self - the_stack.groups), 0);
    memory_unmap(self->queue, self->room);
    *self = (group){0};
}
