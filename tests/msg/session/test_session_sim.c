/*
 * The real session machine under a seeded network. Connections are cut at any byte, fall silent, and deliver old
 * ATTACH frames late or twice; either end pauses. Every message must arrive once and in order.
 */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "msg/mirror.h"
#include "msg/session/session.h"
#include "msg/support/pattern.h"
#include "support/test.h"

enum {
    RUNS = 10000,
    STEPS = 2000,
    SETTLE_STEPS = 200000,
    WIRES = 16,
    PIPE_SIZE = 2048,
    MAX_MSG = 299,
    TIMEOUT_NS = 400
};
enum { CONNECTOR, LISTENER, NO_WIRE = -1 };

typedef struct {
    char bytes[PIPE_SIZE];
    size_t size;
} byte_pipe;

typedef struct {
    byte_pipe to[2];
    bool reset, silent, offered;
    control_frame attach; /* once offered */
} wire;

typedef struct {
    session session;
    int wire;
    uint64_t to_send, sent, received;
    tw_msg held;
    int paused_steps;
} side;

typedef struct {
    random_source random;
    int64_t now_ns;
    side sides[2];
    wire wires[WIRES];
    int next_wire;
    uint64_t eagerness; /* bounds a burst of sends */
    bool corrupting;
} world;

static char *rings[4];
static uint32_t ring_size;
static struct {
    uint64_t resumes, silences, stale_attaches, full_windows, lone_messages;
} seen;

static uint64_t below(world *self, uint64_t bound)
{
    return random_below(&self->random, bound);
}

static void pipe_take(byte_pipe *pipe, void *out, size_t size)
{
    memcpy(out, pipe->bytes, size);
    memmove(pipe->bytes, pipe->bytes + size, pipe->size -= size);
}

/* A hang-up reaches the other end only on a wire that still carries anything. */
static void hang_up(world *self, side *end, int cause)
{
    self->wires[end->wire].reset = true;
    end->wire = NO_WIRE;
    session_lost(&end->session, cause, self->now_ns);
}

static void act_send(world *self, side *end)
{
    for (uint64_t burst = below(self, self->eagerness); burst > 0 && end->sent < end->to_send; burst--) {
        size_t len = pattern_size(end->sent + 1);
        if (!session_has_room(&end->session, len)) {
            seen.full_windows++;
            return;
        }
        char *payload = session_payload(&end->session);
        pattern_fill(payload, len, ++end->sent);
        session_commit(&end->session, payload, len);
        assert_true(end->session.head - end->session.acked <= terms_window(&end->session.terms));
    }
    if (end->sent == end->to_send)
        session_finish(&end->session, FRAME_END);
}

static void act_receive(world *self, side *end)
{
    for (uint64_t burst = below(self, 12); burst > 0; burst--) {
        /* Checked only now, so that it has had to stay valid through everything since. */
        if (end->held.seq && !self->corrupting)
            assert_true(pattern_matches(&end->held, pattern_size(end->received), end->received));
        end->held.seq = 0;
        session_release(&end->session);
        if (!session_has_message(&end->session))
            return;
        session_take(&end->session, &end->held);
        assert_in_range(end->held.len, 0, MAX_MSG);
        assert_true(end->session.taken <= end->session.received);
        end->received++;
    }
}

static void act_write(world *self, side *end)
{
    const void *data;
    size_t size = end->wire == NO_WIRE ? 0 : session_output(&end->session, &data);
    if (!size)
        return;
    byte_pipe *pipe = &self->wires[end->wire].to[end == self->sides];
    size_t most = below(self, 2) ? size : 1 + below(self, size);
    size = MIN(most, PIPE_SIZE - pipe->size);
    memcpy(pipe->bytes + pipe->size, data, size);
    if (self->corrupting && size && below(self, 8) == 0)
        pipe->bytes[pipe->size + below(self, MIN(size, 32))] ^= (char)(1 << below(self, 8));
    pipe->size += size;
    session_wrote(&end->session, size);
}

static void act_read(world *self, side *end)
{
    if (end->wire == NO_WIRE || self->wires[end->wire].silent)
        return;
    byte_pipe *pipe = &self->wires[end->wire].to[end - self->sides];
    if (pipe->size == 0) {
        if (self->wires[end->wire].reset)
            hang_up(self, end, -ECONNRESET);
        return;
    }
    void *buffer;
    size_t room = session_input(&end->session, &buffer),
           size = below(self, 2) ? pipe->size : 1 + below(self, pipe->size);
    assert_in_range(room, 1, ring_size);
    size = MIN(size, room);
    pipe_take(pipe, buffer, size);
    if (buffer == end->session.rx && !end->held.seq && session_is_idle(&end->session) &&
        session_take_lone(&end->session, size, &end->held)) {
        end->received++;
        seen.lone_messages++;
        return;
    }
    session_read(&end->session, size);
    if (end->session.ending)
        hang_up(self, end, end->session.ending);
}

static void act_tick(world *self, side *end)
{
    if (self->now_ns >= session_deadline_ns(&end->session) && session_tick(&end->session, self->now_ns) < 0) {
        seen.silences++;
        hang_up(self, end, -ETIMEDOUT);
    }
}

static void connect_again(world *self, side *end)
{
    if (end->wire != NO_WIRE)
        return;
    do
        self->next_wire = (self->next_wire + 1) % WIRES;
    while (self->next_wire == self->sides[LISTENER].wire);
    wire *fresh = &self->wires[end->wire = self->next_wire];
    fresh->to[0].size = fresh->to[1].size = 0;
    fresh->reset = fresh->silent = fresh->offered = false;
    session_attach(&end->session, self->now_ns);
}

/* Any wire may be the one that the listener hears from next, even one that it has heard from before. */
static void accept_again(world *self, side *end)
{
    int index = below(self, 2) ? self->next_wire : (int)below(self, WIRES);
    wire *offer = &self->wires[index];
    if (!offer->offered) {
        if (offer->silent || offer->to[LISTENER].size < sizeof offer->attach)
            return;
        pipe_take(&offer->to[LISTENER], &offer->attach, sizeof offer->attach);
        offer->offered = true;
    }
    if (!session_accept_attach(&end->session, &offer->attach, self->now_ns)) {
        seen.stale_attaches++;
        return;
    }
    if (end->wire != NO_WIRE)
        self->wires[end->wire].reset = true;
    end->wire = index;
}

static void act_reconnect(world *self, side *end)
{
    if (!end->session.ending)
        (end == self->sides ? connect_again : accept_again)(self, end);
}

static void inject_fault(world *self)
{
    side *end = &self->sides[below(self, 2)];
    uint64_t kind = below(self, 4);
    if (kind == 0) {
        end->paused_steps = (int)below(self, TIMEOUT_NS / 2);
    } else if (end->wire != NO_WIRE) {
        wire *victim = &self->wires[end->wire];
        victim->silent |= kind == 1;
        if (kind == 1)
            return;
        for (int to = 0; to < 2; to++)
            victim->to[to].size = below(self, victim->to[to].size + 1);
        /* Whatever the other end writes after the cut goes nowhere. */
        victim->silent = kind == 2;
        hang_up(self, end, -ECONNRESET);
    }
}

static void step(world *self)
{
    static void (*const acts[])(world *, side *) = {act_send, act_receive, act_write, act_write,
                                                    act_read, act_read,    act_tick,  act_reconnect};
    side *end = &self->sides[below(self, 2)];
    self->now_ns++;
    void (*act)(world *, side *) = acts[below(self, COUNT_OF(acts))];
    if (end->paused_steps > 0)
        end->paused_steps--;
    else if (act != act_write || end->wire == NO_WIRE || !self->wires[end->wire].reset)
        act(self, end);
}

static void world_start(world *self, uint64_t seed, int64_t resume_ns)
{
    link_terms terms = {MAX_MSG, ring_size, resume_ns, TIMEOUT_NS, TIMEOUT_NS / 8, false};
    self->random.state = seed;
    self->eagerness = 2 + below(self, 4) * below(self, 6);
    self->now_ns = self->next_wire = 0;
    for (wire *each = self->wires; each < self->wires + WIRES; each++) {
        each->to[0].size = each->to[1].size = 0;
        each->reset = each->silent = false;
        each->offered = true;
        each->attach.generation = 0;
    }
    for (int i = 0; i < 2; i++) {
        self->sides[i] = (side){.to_send = below(self, 400)};
        session_start(&self->sides[i].session, &terms, rings[2 * i], rings[2 * i + 1], 0);
    }
}

static void run_with_faults(world *self)
{
    uint64_t rarity = 10 + below(self, 200);
    for (int i = 0; i < STEPS; i++) {
        if (below(self, rarity) == 0)
            inject_fault(self);
        step(self);
    }
}

static bool is_complete(const side *end, const side *peer)
{
    return end->received == peer->to_send && end->session.peer_last_frame && !end->held.seq &&
           end->session.acked == end->session.head;
}

static world the_world;

static void every_message_arrives_once_and_in_order(void **state)
{
    (void)state;
    world *self = &the_world;
    side *a = &self->sides[0], *b = &self->sides[1];
    for (uint64_t seed = 1; seed <= RUNS; seed++) {
        world_start(self, seed, INT64_MAX);
        run_with_faults(self);
        for (int i = 0; !is_complete(a, b) || !is_complete(b, a); i++) {
            if (i == SETTLE_STEPS || a->session.ending || b->session.ending)
                fail_msg("seed %d: endings %d and %d: %s", (int)seed, a->session.ending, b->session.ending,
                         error_text());
            step(self);
        }
        seen.resumes += a->session.resumes;
    }
    /* The runs did reach the cases that they are for. */
    const uint64_t counts[] = {seen.resumes, seen.silences, seen.stale_attaches, seen.full_windows, seen.lone_messages};
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        assert_in_range(counts[i], RUNS / 10, UINT64_MAX);
}

static void a_session_that_cannot_resume_ends_after_a_clean_prefix(void **state)
{
    (void)state;
    world *self = &the_world;
    for (uint64_t seed = 1; seed <= RUNS / 10; seed++) {
        world_start(self, seed, seed % 2 ? 0 : 50);
        run_with_faults(self);
        side *gone = &self->sides[CONNECTOR], *left = &self->sides[LISTENER];
        gone->paused_steps = INT32_MAX;
        for (int i = 0; !left->session.ending || session_has_message(&left->session) || left->held.seq; i++) {
            assert_true(i < SETTLE_STEPS);
            step(self);
        }
        assert_true(left->session.ending == -ETIMEDOUT || (seed % 2 && left->session.ending == -ECONNRESET));
        assert_true(left->received <= gone->sent);
    }
}

static void flipped_bits_never_break_the_bounds(void **state)
{
    (void)state;
    world *self = &the_world;
    int refused = 0;
    self->corrupting = true;
    for (uint64_t seed = 1; seed <= RUNS / 4; seed++) {
        world_start(self, seed, INT64_MAX);
        run_with_faults(self);
        refused += self->sides[0].session.ending == -EPROTO || self->sides[1].session.ending == -EPROTO;
    }
    assert_true(refused > RUNS / 20);
}

static int map_rings(void **state)
{
    (void)state;
    ring_size = (uint32_t)MAX(sysconf(_SC_PAGESIZE), 2 * RING_SLACK);
    int fd = mirror_create(COUNT_OF(rings) * ring_size);
    for (size_t i = 0; i < COUNT_OF(rings); i++)
        TRY(mirror_map(fd, i * ring_size, ring_size, PROT_READ | PROT_WRITE, 0, &rings[i]));
    return close(fd);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_message_arrives_once_and_in_order),
        cmocka_unit_test(a_session_that_cannot_resume_ends_after_a_clean_prefix),
        cmocka_unit_test(flipped_bits_never_break_the_bounds),
    };
    return cmocka_run_group_tests(tests, map_rings, NULL);
}
