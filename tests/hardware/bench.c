#include "hardware/bench.h"

#include "base/prefix.h"
#include "support/test.h"
#include "trade/market/calendar.h"

enum { WRITE_CYCLES = 3 };

void bench_give(bench *self, const test_frame *frame)
{
    tw_tick tick;
    memcpy(&tick, frame->bytes + sizeof(udp_frame), sizeof tick);
    bool is_good = frame_is_good(frame);
    self->frame = *frame;
    self->frame_at = 0;
    self->hit = is_good ? trigger_match(&self->software, &tick) & self->armed & ~self->owed : 0;
    self->frames++;
    self->bad_frames += !is_good;
}

static void feed_word(bench *self, rtl_inputs *in)
{
    const test_frame *frame = &self->frame;
    in->rx_tdata = random_next(&self->random);
    in->rx_tlast = in->rx_tdata & 1;
    if (self->gap_percent && random_percent(&self->random, self->gap_percent))
        return;
    if (self->frame_at == frame->size && self->frames < self->frames_wanted) {
        test_frame next;
        tw_tick tick = draw_tick(&self->random);
        bool is_flawed = random_percent(&self->random, self->flaw_percent);
        make_frame(&next, &tick, is_flawed ? (frame_flaw)random_below(&self->random, FLAWS) : FLAW_NONE, &self->random);
        bench_give(self, &next);
    }
    size_t size = MIN(frame->size - self->frame_at, sizeof in->rx_tdata), word = self->frame_at / 8;
    if (size == 0)
        return;
    memcpy(&in->rx_tdata, frame->bytes + self->frame_at, size);
    self->frame_at += size;
    in->rx_tvalid = true;
    in->rx_tkeep = (uint8_t)(((1u << size) - 1) >> (word == frame->short_word));
    in->rx_tlast = self->frame_at == frame->size;
    in->rx_tuser = in->rx_tlast && frame->is_damaged;
    if (word == CARD_DECIDING_WORD)
        self->decided_at = self->cycle;
    FOR_EACH_BIT (slot, in->rx_tlast ? self->hit : 0) {
        self->owed |= slot_bit(slot);
        self->owed_since[slot] = self->frames;
    }
}

static void take_word(bench *self)
{
    sent_frame *frame = &self->sent[self->sent_count % SENT_KEPT];
    const rtl_outputs *out = &self->out;
    if (frame->size == 0)
        frame->began_at = self->cycle;
    if (frame->size + 8 <= sizeof frame->bytes)
        memcpy(frame->bytes + frame->size, &out->tx_tdata, 8);
    frame->size += (size_t)__builtin_popcount(out->tx_tkeep);
    assert_true(out->tx_tlast || (out->tx_tkeep == 0xff && !out->tx_tuser));
    if (!out->tx_tlast)
        return;
    if (out->tx_tuser) {
        self->spoiled = *frame;
        self->spoiled_count++;
    } else {
        assert_true(++self->sent_count <= self->firings);
    }
    self->sent[self->sent_count % SENT_KEPT].size = 0;
}

/* One tick's orders go from the lowest slot, as in software, and never after a later tick's from a higher one. */
static void check_firing(bench *self, uint64_t slot)
{
    bool is_late = self->cycle <= self->may_fire_until[slot];
    assert_true(self->owed & slot_bit(slot) || is_late);
    FOR_EACH_BIT (lower, self->owed & (slot_bit(slot) - 1))
        assert_true(self->owed_since[lower] > self->owed_since[slot]);
    self->late_revocations += is_late;
    self->may_fire_until[slot] = 0;
    self->armed &= ~slot_bit(slot);
    self->owed &= ~slot_bit(slot);
    self->firings++;
}

static void step(bench *self, rtl_inputs in)
{
    rtl_outputs before = self->out;
    feed_word(self, &in);
    in.tx_tready = !self->stall_percent || !random_percent(&self->random, self->stall_percent);
    if (before.tx_tvalid && in.tx_tready)
        take_word(self);
    self->module->clock(self->model, &in, &self->out);
    self->cycle++;
    if (before.tx_tvalid && !in.tx_tready)
        assert_true(self->out.tx_tvalid && self->out.tx_tdata == before.tx_tdata &&
                    self->out.tx_tlast == before.tx_tlast);
    if (self->out.fired)
        check_firing(self, self->out.fired_slot);
}

static void write_register(void *context, unsigned address, uint32_t value)
{
    step(context, (rtl_inputs){.reg_address = (uint16_t)address, .reg_write_data = value, .reg_write = true});
}

static uint32_t read_register(void *context, unsigned address)
{
    bench *self = context;
    step(self, (rtl_inputs){.reg_address = (uint16_t)address, .reg_read = true});
    while (!self->out.reg_read_ack)
        bench_wait(self, 1);
    return self->out.reg_read_data;
}

void bench_wait(bench *self, uint64_t cycles)
{
    while (cycles--)
        step(self, (rtl_inputs){0});
}

static void tell_software(bench *self, venue_output output)
{
    assert_false(trigger_take(&self->software, &output, &(venue_output){0}));
    trigger_settle(&self->software);
    trigger_next_news(&self->software);
}

void bench_grant(bench *self, uint64_t slot, const tw_condition *when)
{
    tell_software(self, (venue_output){.stamp.type = ARMED_LOAD, .command = draw_order(&self->random)});
    tell_software(self, (venue_output){.stamp = {.type = ARMED_GRANT, .seq = self->software.next_number},
                                       .grant = {(uint32_t)slot, .when = *when}});
    card_grant(&self->bus, &self->software, slot, &self->head);
    self->armed |= slot_bit(slot);
}

void bench_revoke(bench *self, uint64_t slot)
{
    self->may_fire_until[slot] = self->owed & slot_bit(slot) ? self->cycle + WRITE_CYCLES : 0;
    self->armed &= ~slot_bit(slot);
    self->hit &= ~slot_bit(slot);
    self->owed &= ~slot_bit(slot);
    card_revoke(&self->bus, slot);
    bench_compare(self);
    tell_software(self, (venue_output){.stamp.type = ARMED_REVOKE, .grant.slot = (uint32_t)slot});
}

static void check_time(const bench *self, int64_t time_ns, uint64_t cycle)
{
    int64_t day_ends_ns = self->clock_ns - self->clock_ns % NS_PER_DAY + NS_PER_DAY;
    int64_t true_ns = self->clock_ns + (int64_t)((cycle - self->clock_set_at) / BENCH_CYCLES_PER_MS) * NS_PER_MS;
    true_ns = MIN(true_ns, day_ends_ns - NS_PER_MS);
    assert_in_range(time_ns, true_ns - 2 * NS_PER_MS, true_ns);
}

void bench_compare(bench *self)
{
    uint64_t slot;
    for (int64_t time_ns; card_next_firing(&self->bus, self->clock_ns, &slot, &time_ns);) {
        while (self->sent_count == self->compared)
            bench_wait(self, 1);
        const sent_frame *sent = &self->sent[self->compared++ % SENT_KEPT];
        uint8_t wanted[CARD_FRAME_MAX];
        tcp_frame *frame = memcpy(wanted, &self->head, sizeof self->head);
        size_t size = trigger_write(&self->software, slot, time_ns, (char *)(frame + 1));
        tcp_frame_finish(frame, size);
        assert_int_equal(sent->size, sizeof *frame + size);
        assert_memory_equal(sent->bytes, wanted, sent->size);
        check_time(self, time_ns, sent->began_at);
        self->head.seq = htonl(ntohl(self->head.seq) + (uint32_t)size);
        trigger_spend(&self->software, slot, 0);
        tell_software(self, (venue_output){.stamp.type = ARMED_COUNTED});
    }
}

/* Numbers and times are often just before a carry. */
void bench_send_by_software(bench *self, unsigned credit)
{
    static const int64_t spans_ns[] = {NS_PER_MS, NS_PER_S, NS_PER_MINUTE, NS_PER_HOUR, 10 * NS_PER_HOUR, NS_PER_DAY};
    static const uint32_t rounds[] = {1, 10, 1000, 100000, 100000000, 1000000000};
    random_source *random = &self->random;
    card_hold(&self->bus);
    bench_compare(self);
    assert_int_equal(self->compared, self->firings);
    uint32_t round = rounds[random_below(random, COUNT_OF(rounds))];
    self->software.next_number = (uint32_t)random_below(random, INT32_MAX) / round * round + round - (round > 1);
    self->head.seq = random_percent(random, 10) ? htonl(UINT32_MAX - 300) : (uint32_t)random_next(random);
    self->head.ack = (uint32_t)random_next(random);
    self->head.window = (uint16_t)random_next(random);
    int64_t span_ns = spans_ns[random_below(random, COUNT_OF(spans_ns))];
    self->clock_ns =
        (TICKS_BEGIN_NS + (int64_t)random_below(random, 9999 * NS_PER_DAY)) / span_ns * span_ns - 2 * NS_PER_MS;
    self->clock_set_at = self->cycle;
    card_set_clock(&self->bus, self->clock_ns);
    card_lend(&self->bus, &self->head, self->software.next_number, credit);
}

void bench_drain(bench *self)
{
    uint64_t frames_wanted = self->frames_wanted;
    self->frames_wanted = 0;
    bench_send_by_software(self, ARMED_SLOTS);
    while (self->frame_at < self->frame.size)
        bench_wait(self, 1);
    for (int looks = 0; read_register(self, REG_STATUS); looks++)
        assert_true(looks < 10000);
    bench_compare(self);
    assert_int_equal(self->owed, 0);
    assert_int_equal(self->compared, self->firings);
    self->frames_wanted = frames_wanted;
}

void bench_open(bench *self, uint64_t seed, bool is_fixt)
{
    const void *module = NULL;
    struct sockaddr_in group = test_group();
    assert_int_equal(prefix_load_module("hardware", "trigger", MODULE_FOLDER, "tickwire_rtl_module", &module), 0);
    *self =
        (bench){.module = module,
                .bus = {self, write_register, read_register},
                .random = {seed},
                .head = {.ethernet = {{2, 1, 2, 3, 4, 0xf5}, {2, 9, 8, 7, 6, 0x85}, htons(ETHERNET_IPV4)},
                         .ip = {IPV4_PLAIN, .ttl = 64, .protocol = IPPROTO_TCP, .from = 0xf1e2830a, .to = 0x9182830a},
                         .from_port = htons(61999),
                         .to_port = htons(41205),
                         .words = 0x50,
                         .flags = 0x18}};
    self->model = self->module->open((int)seed);
    fix_identity longest = {"SENDER0123456789012345678901234", "TARGET0123456789012345678901234", true};
    fix_writer_init(&self->writer, is_fixt ? &longest : &(fix_identity){"TW0", "SHFE", false});
    trigger_start(&self->software, &self->writer, 3);
    for (int i = 0; i < 8; i++)
        self->module->clock(self->model, &(rtl_inputs){.rst = true}, &self->out);
    assert_int_equal(read_register(self, REG_VERSION), CARD_VERSION);
    card_listen(&self->bus, &group);
    write_register(self, REG_CYCLES_PER_MS, BENCH_CYCLES_PER_MS);
    bench_send_by_software(self, ARMED_SLOTS);
}

void bench_close(bench *self)
{
    self->module->close(self->model);
}
