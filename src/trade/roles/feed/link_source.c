/* A source that is a user's own program, which sends ticks over a link with tw_source_send. */
#include <stdlib.h>

#include "base/log.h"
#include "trade/roles/feed/source.h"

enum { PROGRAMS_MAX = 16, TICKS_PER_POLL = 32 };

typedef struct {
    live_source source;
    const source_setup *setup;
    tw_link *listener;
    unsigned count;
    tw_link *programs[PROGRAMS_MAX];
} link_source;

static void take_message(const source_setup *setup, const tw_msg *message)
{
    if (LIKELY(frame_head_of(message).kind == FRAME_TICK && message->len >= sizeof(tick_frame))) {
        hub_offer(setup->hub, setup->index, &((const tick_frame *)message->data)->tick, sizeof(tw_tick));
        return;
    }
    if (frame_check_version(message, "the program") == 0)
        error_write("a message came that tw_source_send did not write");
    hub_complain(setup->hub, setup->index);
}

static bool poll_program(link_source *self, unsigned at)
{
    int taken = 0;
    for (; taken < TICKS_PER_POLL && hub_has_room(self->setup->hub); taken++) {
        tw_msg message;
        int result = tw_recv(self->programs[at], &message, 0);
        if (result == -EAGAIN)
            break;
        if (result < 0) {
            log_line("a program has left source %s", self->setup->config.head.name);
            tw_close(self->programs[at]);
            self->programs[at] = self->programs[--self->count];
            return true;
        }
        take_message(self->setup, &message);
    }
    return taken > 0;
}

static int poll_source(live_source *base, const agent_turn *turn)
{
    link_source *self = (link_source *)base;
    bool work = false;
    for (unsigned i = self->count; i-- > 0;)
        work |= poll_program(self, i);
    if (!turn->chores || self->count == PROGRAMS_MAX || tw_accept(self->listener, &self->programs[self->count], 0) != 0)
        return work;
    log_line("a program has joined source %s", self->setup->config.head.name);
    self->count++;
    return 1;
}

static void prepare_wait(live_source *base, bool has_room, waiter *wait)
{
    (void)wait;
    link_source *self = (link_source *)base;
    tw_watch(self->listener, self->count < PROGRAMS_MAX ? TW_READ : 0, 0);
    for (unsigned i = 0; i < self->count; i++)
        tw_watch(self->programs[i], has_room ? TW_READ : 0, 0);
}

static void close_source(live_source *base)
{
    link_source *self = (link_source *)base;
    for (unsigned i = 0; i < self->count; i++)
        tw_close(self->programs[i]);
    tw_close(self->listener);
    free(self);
}

int link_source_open(const source_setup *setup, live_source **out)
{
    link_source *self = calloc(1, sizeof *self);
    if (!self)
        return error_set(-ENOMEM, "not enough memory");
    self->source = (live_source){.poll = poll_source, .prepare_wait = prepare_wait, .close = close_source};
    self->setup = setup;
    *out = &self->source;
    char url[CLUSTER_URL_MAX];
    snprintf(url, sizeof url, "%s", setup->config.listen);
    if (setup->config.key_file)
        TRY(url_add_option(url, "key_file", setup->config.key_file));
    return tw_listen(setup->ctx, url, &self->listener);
}
