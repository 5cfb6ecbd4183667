#include "trade/agent/upstream.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"

/* Freeing a dead link's buffers takes a third of a millisecond, so it waits until the failover is over. */
#define RELINK_DELAY_NS (20 * NS_PER_MS)
#define REFUSED_DELAY_NS NS_PER_S

static int connect_core(upstream *self, upstream_core *target)
{
    tw_link *link;
    int result = tw_connect(self->ctx, target->url, &link);
    if (result < 0)
        return error_wrap(result, "cannot link to core %s", target->name);
    channel_open(&target->channel, link);
    channel_post_head(&target->channel, frame_make(FRAME_HELLO, (uint16_t)self->kind, target->is_near, 0));
    if (self->has_strategies)
        channel_post_head(&target->channel, frame_make(FRAME_AWAKE, true, 0, 0));
    return 0;
}

/*
 * An idle link never learns that its path was cut or its peer's host restarted. A role would then stay with a primary
 * that it cannot reach, or miss that core's announcement later, and a core would wait for a gateway that is frozen.
 */
int upstream_url(const cluster *layout, const core_section *member, char url[CLUSTER_URL_MAX])
{
    TRY(url_with_key(url, member->listen, layout->settings->key_file));
    TRY(url_add_option(url, "class", "order"));
    bool has_standby = cluster_count(layout, SECTION_CORE, member->head.partition) > 1 ||
                       cluster_count(layout, SECTION_GATEWAY, member->head.partition) > 1 ||
                       cluster_count(layout, SECTION_FRONT, UNSET) > 1;
    return has_standby ? url_add_standby_timeout(url, layout) : 0;
}

int upstream_near_url(const cluster *layout, const core_section *member, char url[CLUSTER_URL_MAX])
{
    if (cluster_count(layout, SECTION_CORE, member->head.partition) == 1 || strncmp(member->listen, "shm:", 4) == 0)
        return 0;
    char own[sizeof "shm://near--2147483648-" + BUS_NAME_MAX];
    snprintf(own, sizeof own, "shm://near-%d-%s", (int)getpid(), member->head.name);
    TRY(url_with_key(url, own, layout->settings->key_file));
    return 1;
}

int upstream_open(upstream *self, tw_ctx *ctx, const cluster *layout, const process_section *process,
                  uint32_t partition, peer_kind kind)
{
    *self = (upstream){.ctx = ctx, .kind = kind};
    FOR_EACH_OF (core_section, each, layout) {
        if (each->head.partition != partition)
            continue;
        char url[CLUSTER_URL_MAX];
        TRY(upstream_url(layout, each, url));
        upstream_core *target = &self->cores[self->count++];
        target->name = each->head.name;
        target->is_near = cluster_process_of(layout, &each->head) == process;
        TRY(target->is_near ? upstream_near_url(layout, each, url) : 0);
        if (!(target->url = strdup(url)))
            return error_set(-ENOMEM, "not enough memory");
        TRY(connect_core(self, target));
    }
    return 0;
}

void upstream_close(upstream *self)
{
    for (unsigned i = 0; i < self->count; i++) {
        channel_close(&self->cores[i].channel);
        free(self->cores[i].url);
    }
    *self = (upstream){0};
}

static bool any_link_is_up(upstream *self)
{
    int64_t up = 0;
    for (unsigned i = 0; i < self->count && !up; i++)
        if (!self->cores[i].relink_ns)
            tw_stat(self->cores[i].channel.link, "up", &up);
    return up;
}

/*
 * One stray core must not end a role that the others serve, so this fails only once every core has been refused.
 * The thread's error says why.
 */
COLD static int refuse_core(upstream *self, upstream_core *refused, int cause)
{
    bool is_news = !refused->is_refused, all = true;
    refused->is_refused = true;
    refused->relink_ns = clock_now_ns() + REFUSED_DELAY_NS;
    for (unsigned i = 0; i < self->count; i++)
        all &= self->cores[i].is_refused && self->cores[i].relink_ns;
    int error = cause == -EACCES ? error_wrap(cause, "core %s has another key_file", refused->name)
                                 : error_wrap(cause, "cannot use core %s", refused->name);
    if (is_news && !all)
        log_line("%s", error_text());
    return all ? error : 0;
}

/* A core that is full closes a link without a word. */
COLD static void note_ending(upstream *self, upstream_core *from, int ending)
{
    from->is_refused = false;
    from->hang_ups = ending == -EPIPE ? MIN(from->hang_ups, HANG_UPS_MAX) + 1 : 0;
    if (from->hang_ups == HANG_UPS_MAX)
        log_line("core %s " HANG_UPS_TEXT, from->name);
    int64_t delay_ns = from->hang_ups >= HANG_UPS_MAX ? REFUSED_DELAY_NS : self->count > 1 ? RELINK_DELAY_NS : 0;
    from->relink_ns = clock_now_ns() + delay_ns;
}

int upstream_take(upstream *self, upstream_core *from, int received, const tw_msg *message)
{
    if (received == 0 && frame_head_of(message).kind == FRAME_AWAKE) {
        self->is_awake = frame_head_of(message).detail != 0;
        return UPSTREAM_IDLE;
    }
    bool was_primary = self->primary == &from->channel;
    from->epoch = received == 0 ? frame_head_of(message).number : 0;
    if (received < 0) {
        if ((received == -EPROTO || received == -EACCES) && !was_primary)
            TRY(refuse_core(self, from, received));
        else
            note_ending(self, from, received);
        /* A partition that is started anew counts its epochs from 1 again. */
        if (!any_link_is_up(self))
            self->epoch = 0;
    } else {
        from->hang_ups = 0;
        from->is_refused = false;
    }
    if (from->epoch != 0 && from->epoch >= self->epoch) {
        self->epoch = from->epoch;
        self->primary = &from->channel;
        self->is_awake = false;
        return UPSTREAM_CHANGED;
    }
    if (!was_primary)
        return UPSTREAM_IDLE;
    self->primary = NULL;
    self->is_awake = false;
    return UPSTREAM_CHANGED;
}

int upstream_poll_others(upstream *self)
{
    for (upstream_core *each = self->cores; each < self->cores + self->count; each++) {
        if (&each->channel == self->primary)
            continue;
        if (each->relink_ns && clock_now_ns() < each->relink_ns)
            continue;
        if (each->relink_ns) {
            each->relink_ns = 0;
            channel_close(&each->channel);
            TRY(connect_core(self, each));
        }
        tw_msg message;
        int received;
        /* What a deposed primary still sends is dropped. */
        do {
            received = channel_recv(&each->channel, &message);
            received = received == 0 ? frame_check_version(&message, "it") : received;
        } while (received == 0 && frame_head_of(&message).kind != FRAME_PRIMARY);
        int event = received == -EAGAIN ? UPSTREAM_IDLE : upstream_take(self, each, received, &message);
        if (event != UPSTREAM_IDLE)
            return event;
    }
    return UPSTREAM_IDLE;
}

void upstream_tell_strategies(upstream *self, bool has_any)
{
    if (LIKELY(self->has_strategies == has_any))
        return;
    self->has_strategies = has_any;
    for (upstream_core *each = self->cores; each < self->cores + self->count; each++)
        if (!each->relink_ns)
            channel_post_head(&each->channel, frame_make(FRAME_AWAKE, has_any, 0, 0));
}

void upstream_prepare_wait(upstream *self, bool has_more, waiter *wait)
{
    for (upstream_core *each = self->cores; each < self->cores + self->count; each++)
        if (each->relink_ns) {
            tw_watch(each->channel.link, 0, 0);
            waiter_wake_by(wait, each->relink_ns);
        } else {
            channel_prepare_wait(&each->channel, has_more && &each->channel == self->primary);
        }
}
