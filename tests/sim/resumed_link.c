#include "sim/resumed_link.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "msg/mirror.h"
#include "msg/session/session.h"

enum { CONNECTOR, LISTENER, RING_BYTES = 65536, PIPE_BYTES = 256 };

static struct {
    session session;
    char *rings[2];
    char pipe[PIPE_BYTES]; /* written, and not yet read by the other end */
    size_t in_pipe;
} ends[2];

static char *map_ring(void)
{
    char *ring;
    int fd = mirror_create(RING_BYTES);
    if (fd < 0 || mirror_map(fd, 0, RING_BYTES, PROT_READ | PROT_WRITE, 0, &ring) < 0)
        abort();
    close(fd);
    return ring;
}

void resumed_link_start(int64_t now_ns)
{
    link_terms terms = {.max_msg = RESUMED_MESSAGE_MAX, .ring_size = RING_BYTES, .resume_ns = 3600 * NS_PER_S};
    for (int side = CONNECTOR; side <= LISTENER; side++) {
        for (int ring = 0; ring < 2 && !ends[side].rings[ring]; ring++)
            ends[side].rings[ring] = map_ring();
        ends[side].in_pipe = 0;
        session_start(&ends[side].session, &terms, ends[side].rings[0], ends[side].rings[1], now_ns);
    }
}

bool resumed_link_send(const void *data, size_t size)
{
    session *sender = &ends[CONNECTOR].session;
    if (!session_has_room(sender, size))
        return false;
    session_commit(sender, memcpy(session_payload(sender), data, size), size);
    return true;
}

const void *resumed_link_receive(size_t *size)
{
    session *receiver = &ends[LISTENER].session;
    tw_msg message = {0};
    session_release(receiver);
    if (session_has_message(receiver))
        session_take(receiver, &message);
    *size = message.len;
    return message.data;
}

static void write_some(int side, random_source *random)
{
    const void *data;
    size_t room = random_below(random, PIPE_BYTES - ends[side].in_pipe + 1),
           size = session_output(&ends[side].session, &data);
    size = MIN(size, room);
    if (size == 0)
        return;
    memcpy(ends[side].pipe + ends[side].in_pipe, data, size);
    ends[side].in_pipe += size;
    session_wrote(&ends[side].session, size);
}

/* On a new connection the listener reads the ATTACH frame by itself, to find the session. */
static void read_some(int side, random_source *random, int64_t now_ns)
{
    session *reader = &ends[side].session;
    char *pipe = ends[!side].pipe;
    size_t size = random_below(random, ends[!side].in_pipe + 1);
    if (reader->state == SESSION_DETACHED && size >= sizeof(control_frame)) {
        control_frame attach;
        memcpy(&attach, pipe, size = sizeof attach);
        session_accept_attach(reader, &attach, now_ns);
    } else if (reader->state != SESSION_DETACHED && size > 0) {
        void *buffer;
        size_t room = session_input(reader, &buffer);
        size = MIN(size, room);
        memcpy(buffer, pipe, size);
        session_read(reader, size);
    } else {
        return;
    }
    memmove(pipe, pipe + size, ends[!side].in_pipe -= size);
}

bool resumed_link_turn(random_source *random, bool may_cut, int64_t now_ns)
{
    if (may_cut && random_percent(random, 1)) {
        for (int side = CONNECTOR; side <= LISTENER; side++) {
            session_lost(&ends[side].session, -ECONNRESET, now_ns);
            ends[side].in_pipe = 0;
        }
        session_attach(&ends[CONNECTOR].session, now_ns);
    }
    for (int side = CONNECTOR; side <= LISTENER; side++) {
        write_some(side, random);
        read_some(!side, random, now_ns);
    }
    return !ends[CONNECTOR].session.ending && !ends[LISTENER].session.ending;
}
