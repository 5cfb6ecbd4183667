#include "trade/roles/feed/understudy.h"

#include "base/memory.h"
#include "trade/cluster/random_hex.h"

#define INTERVAL_NS (200 * NS_PER_US)

int understudy_open(sieve_options options, understudy **out)
{
    understudy *self = *out = memory_map(sizeof *self, "a feed's rehearsals");
    if (!self)
        return -ENOMEM;
    self->hub.wake_fd = -1;
    char name[RANDOM_HEX_SIZE], url[64];
    if (sodium_init() < 0)
        return error_set(-EIO, "libsodium cannot start");
    random_hex(name);
    snprintf(url, sizeof url, "shm://rehearsal-%.16s?buffer=64K", name);
    TRY(hub_open(&self->hub, &(feed_section){.publish = url}, options, false));
    *strchr(url, '?') = '\0';
    return tick_reader_open(&self->reader, self->hub.ctx, url);
}

void understudy_close(understudy *self)
{
    if (!self)
        return;
    tick_reader_close(&self->reader);
    hub_close(&self->hub);
    memory_unmap(self, sizeof *self);
}

void understudy_rehearse(understudy *self, hub *real, const agent_turn *turn)
{
    if (!turn->is_awake || turn->now_ns < self->due_ns || real->finished == 0 || real->written != real->finished)
        return;
    self->due_ns = turn->now_ns + INTERVAL_NS;
    /* The last real tick is the best guess at the next. Its entry is not written again for a whole ring's time. */
    tw_tick tick = hub_entry_at(real, real->finished - 1)->frame.tick;
    tick.time_ns = turn->wall_ns;
    hub *own = &self->hub;
    hub_poll(own, turn);
    hub_offer(own, 0, &tick, sizeof tick);
    hub_release(own, own->written);
    tick_frame heard;
    if (self->reader.link)
        tick_reader_next(&self->reader, &heard);
    own->written = own->published = own->released = 0;

    hub_warm(real, tick.symbol);
}
