/* A venue machine's settings, its memory, and its snapshots. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/error.h"
#include "trade/market/instruments.h"
#include "trade/state/venue/machine.h"

enum { SNAPSHOT_VERSION = 2, HEARTBEAT_MAX_S = 3600, QUEUE_MAX = 1 << 26 };

/* After it come the early FIX messages, the pace's times, each ring's entries from the oldest, and the slots in use. */
typedef struct {
    uint32_t version, questions;
    uint32_t counts[RING_QUESTIONS];
    venue_settings settings;
    venue_state state;
    fix_session_state session;
    venue_watch watch; /* Version 1 ends before this, and has no questions. */
    armed_totals arms;
} snapshot_header;
ASSERT_SIZE(snapshot_header, 480);

static size_t header_size(const snapshot_header *header)
{
    return header->version == 1 ? offsetof(snapshot_header, watch) : sizeof *header;
}

static uint32_t count_in(const snapshot_header *header, size_t ring)
{
    return ring == RING_QUESTIONS ? header->questions : header->counts[ring];
}

venue_settings venue_settings_default(uint16_t partition, uint8_t exchange)
{
    venue_settings settings = {.order_age_ns = 5 * NS_PER_S,
                               .heartbeat_s = 30,
                               .max_waiting = 16384,
                               .max_working = 1 << 20,
                               .partition = partition,
                               .exchange = exchange,
                               .protocol = VENUE_FIX44};
    snprintf(settings.sender, sizeof settings.sender, "TW%u", partition);
    snprintf(settings.target, sizeof settings.target, "%s", exchange_name(exchange));
    return settings;
}

static int check_comp_id(const char id[FIX_COMP_ID_SIZE], const char *whose)
{
    size_t size = strnlen(id, FIX_COMP_ID_SIZE);
    bool printable = true;
    for (size_t i = 0; i < size; i++)
        printable &= id[i] >= ' ' && id[i] <= '~';
    if (size == 0 || size == FIX_COMP_ID_SIZE || !printable)
        return error_set(-EINVAL, "the %s comp id must be 1 to %d printable ASCII characters", whose,
                         FIX_COMP_ID_SIZE - 1);
    return 0;
}

static int check_range(const char *what, int64_t value, int64_t min, int64_t max)
{
    if (value < min || value > max)
        return error_set(-EINVAL, "a venue's %s must be from %lld to %lld, not %lld", what, (long long)min,
                         (long long)max, (long long)value);
    return 0;
}

int venue_settings_check(const venue_settings *settings)
{
    TRY(check_comp_id(settings->sender, "sender's"));
    TRY(check_comp_id(settings->target, "target's"));
    TRY(check_range("protocol", settings->protocol, VENUE_FIX44, VENUE_PLUGIN));
    TRY(check_range("exchange", settings->exchange, 0, EXCHANGE_COUNT - 1));
    TRY(check_range("heartbeat in seconds", settings->heartbeat_s, 1, HEARTBEAT_MAX_S));
    TRY(check_range("pace in messages a second", settings->pace_per_s, 0, VENUE_PACE_MAX));
    TRY(check_range("order age in nanoseconds", settings->order_age_ns, 0, INT64_MAX));
    TRY(check_range("number of waiting orders", settings->max_waiting, 1, QUEUE_MAX));
    return check_range("number of working orders", settings->max_working, 1, QUEUE_MAX);
}

fix_identity venue_identity(const venue_settings *settings)
{
    fix_identity identity = {.fixt = settings->protocol == VENUE_FIXT11};
    memcpy(identity.sender, settings->sender, sizeof identity.sender);
    memcpy(identity.target, settings->target, sizeof identity.target);
    return identity;
}

/* The queues are sized for the worst outage, so they get pages only when used. The order path's ring gets them now. */
static bool allocate(venue_machine *self)
{
    const venue_settings *settings = &self->settings;
    const uint32_t capacities[RING_COUNT] = {
        [RING_IN_FLIGHT] = VENUE_IN_FLIGHT_MAX,
        [RING_ORDERS] = settings->max_waiting,
        [RING_CANCELS] = settings->max_working,
        [RING_ANSWERS] = settings->max_working,
        [RING_QUESTIONS] = 2 * settings->max_working + VENUE_IN_FLIGHT_MAX,
    };
    for (size_t i = 0; i < RING_COUNT; i++) {
        int flags = MAP_PRIVATE | MAP_ANONYMOUS | (i == RING_IN_FLIGHT ? MAP_POPULATE : MAP_NORESERVE);
        void *items = mmap(NULL, capacities[i] * sizeof(venue_output), PROT_READ | PROT_WRITE, flags, -1, 0);
        if (items == MAP_FAILED)
            return false;
        self->rings[i] = (command_ring){.items = items, .capacity = capacities[i]};
    }
    if (settings->pace_per_s == 0)
        return true;
    self->pace_ns = malloc(settings->pace_per_s * sizeof *self->pace_ns);
    for (uint32_t i = 0; self->pace_ns && i < settings->pace_per_s; i++)
        self->pace_ns[i] = INT64_MIN;
    return self->pace_ns != NULL;
}

int venue_open(const venue_settings *settings, const venue_hooks *hooks, venue_machine **out)
{
    TRY(venue_settings_check(settings));
    venue_machine *self = calloc(1, sizeof *self);
    if (self) {
        self->settings = *settings;
        self->hooks = *hooks;
        venue_fix_init(self);
    }
    if (!self || !allocate(self)) {
        venue_close(self);
        return error_set(-ENOMEM, "not enough memory for the session with %s", settings->target);
    }
    *out = self;
    return 0;
}

void venue_close(venue_machine *self)
{
    if (!self)
        return;
    for (size_t i = 0; i < RING_COUNT && self->rings[i].items; i++)
        munmap(self->rings[i].items, self->rings[i].capacity * sizeof(venue_output));
    free(self->pace_ns);
    free(self);
}

static snapshot_header header_of(const venue_machine *self)
{
    snapshot_header header = {.version = SNAPSHOT_VERSION,
                              .questions = self->rings[RING_QUESTIONS].count,
                              .settings = self->settings,
                              .state = self->state,
                              .session = self->session.state,
                              .watch = self->watch,
                              .arms = self->arms};
    for (size_t i = 0; i < RING_QUESTIONS; i++)
        header.counts[i] = self->rings[i].count;
    return header;
}

static size_t snapshot_size(const snapshot_header *header)
{
    size_t size = header_size(header) + header->session.early_size + header->settings.pace_per_s * sizeof(int64_t);
    for (size_t i = 0; i < RING_COUNT; i++)
        size += count_in(header, i) * sizeof(venue_output);
    return size + (size_t)__builtin_popcountll(header->arms.used) * sizeof(armed_slot);
}

size_t venue_save_size(const venue_machine *self)
{
    snapshot_header header = header_of(self);
    return snapshot_size(&header);
}

void venue_save(const venue_machine *self, void *out)
{
    snapshot_header header = header_of(self);
    out = mempcpy(out, &header, sizeof header);
    out = mempcpy(out, self->session.early, header.session.early_size);
    if (self->pace_ns)
        out = mempcpy(out, self->pace_ns, header.settings.pace_per_s * sizeof *self->pace_ns);
    for (size_t i = 0; i < RING_COUNT; i++)
        for (uint32_t k = 0; k < self->rings[i].count; k++)
            out = mempcpy(out, ring_at(&self->rings[i], k), sizeof(venue_output));
    FOR_EACH_BIT (slot, self->arms.used)
        out = mempcpy(out, &self->slots[slot], sizeof *self->slots);
}

static const char *take_bytes(const char *from, void *to, size_t size)
{
    if (size > 0)
        memcpy(to, from, size);
    return from + size;
}

static bool restore(venue_machine *self, const snapshot_header *header, const char *at)
{
    if (header->state.pace_at >= MAX(header->settings.pace_per_s, 1) || header->watch.stop > STOP_PASSWORD ||
        header->watch.why[sizeof header->watch.why - 1] || !fix_session_restore(&self->session, &header->session, at))
        return false;
    self->state = header->state;
    self->watch = header->watch;
    at = take_bytes(at + header->session.early_size, self->pace_ns, header->settings.pace_per_s * sizeof(int64_t));
    for (size_t i = 0; i < RING_COUNT; i++) {
        if (count_in(header, i) > self->rings[i].capacity)
            return false;
        self->rings[i].count = count_in(header, i);
        at = take_bytes(at, self->rings[i].items, self->rings[i].count * sizeof(venue_output));
    }
    self->arms = header->arms;
    uint32_t live = 0;
    FOR_EACH_BIT (slot, self->arms.used) {
        at = take_bytes(at, &self->slots[slot], sizeof *self->slots);
        live += self->slots[slot].state <= SLOT_REVOKING;
        if (self->slots[slot].state > SLOT_LOST)
            return false;
    }
    return live == self->arms.live && (!self->arms.used || self->hooks.books);
}

int venue_load(const void *data, size_t size, const venue_hooks *hooks, venue_machine **out)
{
    snapshot_header header = {0};
    take_bytes(data, &header, MIN(size, sizeof header));
    if (header.version == 1)
        memset(&header.watch, 0, sizeof header - offsetof(snapshot_header, watch));
    if (size >= sizeof header.version && (header.version == 0 || header.version > SNAPSHOT_VERSION))
        return error_set(-EPROTO, "a venue's snapshot has version %u, and this program reads up to %d", header.version,
                         SNAPSHOT_VERSION);
    if (size != snapshot_size(&header))
        return error_set(-EBADMSG, "a venue's snapshot has %zu bytes, and should have %zu", size,
                         snapshot_size(&header));
    venue_machine *self;
    TRY(venue_open(&header.settings, hooks, &self));
    if (!restore(self, &header, (const char *)data + header_size(&header))) {
        venue_close(self);
        return error_set(-EBADMSG, "a venue's snapshot is damaged");
    }
    *out = self;
    return 0;
}
