#include "trade/roles/gateway/trigger/simulated.h"

#include <stdlib.h>

#include "base/prefix.h"

enum { RESET_CYCLES = 8, GROUP_PORT = 7000, CYCLES_PER_MS = 156250 };
#define GROUP UINT32_C(0xef000001)

struct simulated_card {
    const rtl_module *module;
    void *model;
    card_bus bus;
    struct sockaddr_in group;
    rtl_inputs in;
    rtl_outputs out;
    net_connection *wire;
    uint64_t granted;
    uint64_t order_ids[ARMED_SLOTS]; /* that those slots hold */
    bool waits;
    uint64_t cycle, decided_at; /* the second is 0 unless a tick's first order may be on its way */
    unsigned latency;
    size_t size;
    uint8_t frame[CARD_FRAME_MAX + sizeof(uint64_t)];
};

/* It stands in for a MAC that is always ready. */
static void take_word(simulated_card *self)
{
    if (self->decided_at)
        self->latency = (unsigned)(self->cycle - self->decided_at);
    self->decided_at = 0;
    memcpy(self->frame + MIN(self->size, (size_t)CARD_FRAME_MAX), &self->out.tx_tdata, sizeof self->out.tx_tdata);
    self->size += (size_t)__builtin_popcount(self->out.tx_tkeep);
    if (!self->out.tx_tlast)
        return;
    if (!self->out.tx_tuser && self->size <= CARD_FRAME_MAX)
        net_pass_frame(self->wire, self->frame, self->size);
    self->size = 0;
}

static void step(simulated_card *self)
{
    self->module->clock(self->model, &self->in, &self->out);
    self->cycle++;
    if (self->out.tx_tvalid && !self->in.rst)
        take_word(self);
    self->in = (rtl_inputs){.tx_tready = true};
}

static void write_register(void *context, unsigned address, uint32_t value)
{
    simulated_card *self = context;
    self->in =
        (rtl_inputs){.reg_address = (uint16_t)address, .reg_write_data = value, .reg_write = true, .tx_tready = true};
    step(self);
}

static uint32_t read_register(void *context, unsigned address)
{
    simulated_card *self = context;
    self->in = (rtl_inputs){.reg_address = (uint16_t)address, .reg_read = true, .tx_tready = true};
    do
        step(self);
    while (!self->out.reg_read_ack);
    return self->out.reg_read_data;
}

void tick_datagram_make(tick_datagram *out, const struct sockaddr_in *group, const tw_tick *tick)
{
    uint32_t address = ntohl(group->sin_addr.s_addr);
    size_t size = sizeof *out - TRANSPORT_AT;
    out->tick = *tick;
    out->head =
        (udp_frame){.ethernet = {.to = {1, 0, 0x5e, address >> 16 & 0x7f, (uint8_t)(address >> 8), (uint8_t)address},
                                 .from = {2},
                                 .type = htons(ETHERNET_IPV4)},
                    .ip = {.version = IPV4_PLAIN,
                           .size = htons((uint16_t)(size + sizeof(ipv4_head))),
                           .ttl = 1,
                           .protocol = IPPROTO_UDP,
                           .to = group->sin_addr.s_addr},
                    .from_port = group->sin_port,
                    .to_port = group->sin_port,
                    .size = htons((uint16_t)size)};
    out->head.ip.checksum = checksum_of(&out->head.ip, sizeof out->head.ip, 0);
    uint16_t checksum = transport_checksum(&out->head.ip, (const char *)out + TRANSPORT_AT, size);
    out->head.checksum = checksum ? checksum : UINT16_MAX;
}

static void give_tick(simulated_card *self, const tw_tick *tick)
{
    tick_datagram frame;
    tick_datagram_make(&frame, &self->group, tick);
    for (size_t at = 0; at < sizeof frame; at += sizeof(uint64_t)) {
        size_t size = MIN(sizeof frame - at, sizeof(uint64_t));
        self->in = (rtl_inputs){.rx_tkeep = (uint8_t)((1u << size) - 1),
                                .rx_tvalid = true,
                                .rx_tlast = at + size == sizeof frame,
                                .tx_tready = true};
        memcpy(&self->in.rx_tdata, (const char *)&frame + at, size);
        if (at == CARD_DECIDING_WORD * sizeof(uint64_t) && !self->waits)
            self->decided_at = self->cycle;
        step(self);
    }
}

static void follow_slots(simulated_card *self, const trigger *slots, const tcp_frame *head)
{
    FOR_EACH_BIT (slot, self->granted & ~slots->live)
        card_revoke(&self->bus, slot);
    FOR_EACH_BIT (slot, slots->live)
        if (!(self->granted & slot_bit(slot)) || self->order_ids[slot] != slots->order_ids[slot]) {
            self->order_ids[slot] = slots->order_ids[slot];
            card_grant(&self->bus, slots, slot, head);
        }
    self->granted = slots->live;
}

/* TCP gets the same bytes, made again in software, to send if the card's copy is lost. */
static int take_firings(simulated_card *self, trigger *slots, int64_t wall_ns)
{
    int result = 0;
    uint64_t slot;
    for (int64_t time_ns; card_next_firing(&self->bus, wall_ns, &slot, &time_ns); self->latency = 0) {
        char message[FIX_PREPARED_MAX];
        size_t size = trigger_write(slots, slot, time_ns, message);
        trigger_spend(slots, slot, self->latency);
        self->granted &= ~slot_bit(slot);
        result = result < 0 ? result : net_adopt(self->wire, message, size);
    }
    return result;
}

int simulated_card_run(simulated_card *self, trigger *slots, net_connection *wire, const tw_tick *tick, bool may_send)
{
    tcp_frame head;
    unsigned room = net_lend(wire, FIX_PREPARED_MAX, &head), credit = may_send ? MIN(room, (unsigned)ARMED_SLOTS) : 0;
    int64_t wall_ns = clock_wall_ns();
    self->wire = wire;
    follow_slots(self, slots, &head);
    card_set_clock(&self->bus, wall_ns);
    card_lend(&self->bus, &head, slots->next_number, credit);
    if (tick)
        give_tick(self, tick);
    /* Each read takes cycles, which is what moves the simulation on. */
    for (unsigned looks = 0; looks <= credit * CARD_FRAME_MAX / sizeof(uint64_t) && read_register(self, REG_STATUS);
         looks++)
        continue;
    card_hold(&self->bus);
    self->decided_at = 0;
    self->waits = read_register(self, REG_STATUS) & STATUS_WAITING;
    return take_firings(self, slots, wall_ns);
}

bool simulated_card_waits(const simulated_card *self)
{
    return self->waits;
}

void simulated_card_reset(simulated_card *self)
{
    for (int i = 0; i < RESET_CYCLES; i++) {
        self->in.rst = true;
        step(self);
    }
    self->granted = self->size = 0;
    self->waits = false;
    card_listen(&self->bus, &self->group);
    write_register(self, REG_CYCLES_PER_MS, CYCLES_PER_MS);
}

int simulated_card_load(const rtl_module **out)
{
    const void *module;
    int result = prefix_load_module("hardware", "trigger", NULL, "tickwire_rtl_module", &module);
    if (result == -ENOENT)
        return error_set(
            -ENOTSUP,
            "this Tickwire was built without the simulated card, which needs Verilator and lwIP: run 'make hardware'");
    *out = module;
    return result;
}

int simulated_card_open(simulated_card **out)
{
    const rtl_module *module;
    TRY(simulated_card_load(&module));
    simulated_card *self = *out = calloc(1, sizeof *self);
    if (!self)
        return error_set(-ENOMEM, "not enough memory for the simulated card");
    self->module = module;
    self->model = module->open(1);
    self->bus = (card_bus){self, write_register, read_register};
    self->group = (struct sockaddr_in){.sin_port = htons(GROUP_PORT), .sin_addr = {htonl(GROUP)}};
    simulated_card_reset(self);
    return read_register(self, REG_VERSION) == CARD_VERSION ? 0 : error_set(-EPROTO, "the card has other registers");
}

void simulated_card_close(simulated_card *self)
{
    if (self)
        self->module->close(self->model);
    free(self);
}
