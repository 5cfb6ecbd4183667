#include "bench/wire/far_end.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/random.h"
#include "bench/wire/control.h"
#include "bench/wire/market.h"
#include "bench/wire/network.h"
#include "trade/fix/writer.h"

#define ANSWER_PATIENCE_NS (5 * NS_PER_S)
#define ARMED_PATIENCE_NS (100 * NS_PER_MS)
#define SETTLE_PATIENCE_NS (30 * NS_PER_S)
#define SETTLE_TICK_NS (20 * NS_PER_MS)
#define SLEEP_FROM_NS (5 * NS_PER_MS)

typedef struct {
    far_port *port;
    bool has_fixed_price, is_armed;
    uint32_t unarmed;
    int64_t ticks;    /* the last one's number */
    int64_t answered; /* the last tick that has had its order */
    int64_t arrived_ns, read_ns;
    uint32_t sent; /* FIX messages */
    size_t held;
    char input[4 * FIX_MESSAGE_MAX];
} far_lane;

typedef struct {
    wire_lane pattern;
    bool uses_hardware;
    random_source random;
    fix_writer writer;
    fix_message message;
    far_lane lanes[WIRE_PATHS_MAX];
} far_end;

static char *copy_fields(char *at, const fix_message *from)
{
    static const int32_t tags[] = {TAG_CL_ORD_ID, TAG_SECONDARY_CL_ORD_ID, TAG_ACCOUNT, TAG_SYMBOL,
                                   TAG_SIDE,      TAG_ORDER_QTY,           TAG_PRICE};
    for (size_t i = 0; i < COUNT_OF(tags); i++) {
        fix_text value = fix_get(from, tags[i]);
        at = fix_add_text(at, tags[i], (fix_text){value.data, MIN(value.size, (size_t)FIX_COMP_ID_SIZE)});
    }
    return at;
}

/* Each order is fill-and-kill, and finds nothing to trade with. */
static size_t write_kill(far_end *self, char *out, const fix_stamp *stamp)
{
    char *at = fix_add_number(fix_begin(&self->writer, out, stamp), TAG_ORDER_ID, stamp->seq);
    at = fix_add_number(at, TAG_EXEC_ID, stamp->seq);
    at = fix_add_char(at, TAG_EXEC_TYPE, EXEC_CANCELLED);
    at = fix_add_char(at, TAG_ORD_STATUS, EXEC_CANCELLED);
    at = copy_fields(at, &self->message);
    at = fix_add_number(at, TAG_LEAVES_QTY, 0);
    at = fix_add_number(at, TAG_CUM_QTY, 0);
    return fix_finish(&self->writer, out, fix_add_price(at, TAG_AVG_PX, 0));
}

static int answer(far_end *self, far_lane *lane)
{
    const fix_message *message = &self->message;
    char out[FIX_WRITE_MAX];
    fix_admin admin = {0};
    fix_stamp stamp = {.time_ns = clock_wall_ns(), .seq = ++lane->sent, .type = FIX_HEARTBEAT};
    if (message->type == FIX_NEW_ORDER) {
        int64_t price = 0;
        fix_read_decimal(fix_get(message, TAG_PRICE), 4, &price);
        if (lane->has_fixed_price || price == wire_ask(lane->ticks))
            lane->answered = lane->ticks;
        stamp.type = FIX_EXECUTION_REPORT;
        return lane->port->write(lane->port, out, write_kill(self, out, &stamp));
    }
    if (message->type == FIX_LOGON) {
        stamp.type = FIX_LOGON;
        admin.reset = fix_get_char(message, TAG_RESET_SEQ_NUM_FLAG) == 'Y';
        fix_read_u32(fix_get(message, TAG_HEART_BT_INT), &admin.number);
    } else if (message->type == FIX_TEST_REQUEST) {
        fix_text_copy(fix_get(message, TAG_TEST_REQ_ID), admin.text, sizeof admin.text - 1);
    } else if (message->type != FIX_HEARTBEAT) {
        return error_set(-ECHILD, "the trader sent a FIX message of type %c", MAX(message->type, ' '));
    }
    return lane->port->write(lane->port, out, fix_write_admin(&self->writer, out, &stamp, &admin, NULL));
}

static int poll_lane(far_end *self, far_lane *lane)
{
    int64_t stamp_ns, answered = lane->answered;
    int got = lane->port->read(lane->port, lane->input + lane->held, sizeof lane->input - lane->held, &stamp_ns);
    if (got <= 0)
        return got;
    int64_t read_ns = clock_now_ns();
    lane->held += (size_t)got;
    size_t skipped;
    for (int size; (size = fix_frame(lane->input, lane->held, &skipped)) != 0 || skipped;) {
        if (size <= 0 || skipped || !fix_parse(&self->message, lane->input, (size_t)size))
            return error_set(-ECHILD, "the trader sent bytes that are not FIX");
        TRY(answer(self, lane));
        lane->held -= (size_t)size;
        memmove(lane->input, lane->input + size, lane->held);
    }
    if (lane->answered != answered) {
        lane->arrived_ns = stamp_ns;
        lane->read_ns = read_ns;
    }
    return 0;
}

static tw_tick next_tick(far_lane *lane)
{
    int64_t ask = wire_ask(++lane->ticks);
    return (tw_tick){.symbol = WIRE_SYMBOL,
                     .time_ns = clock_wall_ns(),
                     .last = ask,
                     .bid = ask - TW_PRICE_SCALE,
                     .ask = ask,
                     .bid_lots = 30,
                     .ask_lots = 8,
                     .volume = lane->ticks,
                     .upper_limit = (WIRE_LOWEST_PRICE + WIRE_PRICES) * TW_PRICE_SCALE,
                     .lower_limit = WIRE_LOWEST_PRICE * TW_PRICE_SCALE,
                     .pre_settle = wire_ask(WIRE_PRICES / 2)};
}

static int listen_for(far_end *self, far_lane *lane, int64_t duration_ns, bool spins)
{
    for (int64_t until_ns = clock_now_ns() + duration_ns; clock_now_ns() < until_ns;) {
        TRY(poll_lane(self, lane));
        if (!spins)
            clock_sleep_ns(NS_PER_MS);
    }
    return 0;
}

static int settle(far_end *self, far_lane *lane)
{
    int64_t until_ns = clock_now_ns() + SETTLE_PATIENCE_NS;
    do {
        if (clock_now_ns() > until_ns)
            return error_set(-ECHILD, "%s",
                             lane->sent ? "no tick brought an order: does multicast cross this link, and do the two "
                                          "hosts' clocks agree to a minute?"
                                        : "the trader sent nothing");
        tw_tick tick = next_tick(lane);
        TRY(lane->port->send_tick(lane->port, &tick, sizeof tick));
        TRY(listen_for(self, lane, SETTLE_TICK_NS, false));
    } while (lane->answered != lane->ticks);
    return listen_for(self, lane, 5 * SETTLE_TICK_NS, false);
}

/* The jitter keeps the ticks from falling in step with anything that the trader does at fixed times. */
static int pause_for(far_end *self, far_lane *lane, int64_t pause_ns)
{
    int64_t jitter_ns = (int64_t)random_below(&self->random, (uint64_t)MIN(pause_ns, NS_PER_MS) + 1);
    if (pause_ns < SLEEP_FROM_NS)
        return listen_for(self, lane, pause_ns + jitter_ns - MIN(pause_ns, NS_PER_MS) / 2, true);
    clock_sleep_ns(pause_ns + jitter_ns);
    TRY(poll_lane(self, lane));
    if (lane->port->warm)
        lane->port->warm(lane->port);
    return 0;
}

/* Gives 1 with a sample, or 0 if the tick found no order armed. */
static int try_tick(far_end *self, far_lane *lane, int64_t pause_ns, control_sample *out)
{
    int64_t left_ns = 0;
    while (lane->port->tick_stamp(lane->port, &left_ns) > 0)
        continue;
    TRY(pause_for(self, lane, pause_ns));
    tw_tick tick = next_tick(lane);
    int64_t called_ns = clock_now_ns();
    TRY(lane->port->send_tick(lane->port, &tick, sizeof tick));
    while (lane->answered != lane->ticks) {
        TRY(poll_lane(self, lane));
        if (lane->is_armed && clock_now_ns() - called_ns > ARMED_PATIENCE_NS)
            return 0;
        if (clock_now_ns() - called_ns > ANSWER_PATIENCE_NS)
            return error_set(-ECHILD, "tick %lld brought no order", (long long)lane->ticks);
    }
    for (left_ns = 0; lane->port->tick_stamp(lane->port, &left_ns) == 0;)
        if (clock_now_ns() - called_ns > ANSWER_PATIENCE_NS)
            break;
    if (!left_ns || !lane->arrived_ns)
        return error_set(-ENOTSUP, "the far end's %s gave no stamp for %s", self->uses_hardware ? "card" : "driver",
                         left_ns ? "an order" : "a tick");
    *out = (control_sample){lane->ticks, lane->arrived_ns - left_ns, lane->read_ns - called_ns, lane->arrived_ns};
    return 1;
}

static int time_tick(far_end *self, far_lane *lane, int64_t pause_ns, control_sample *out)
{
    for (int64_t tries = ANSWER_PATIENCE_NS / ARMED_PATIENCE_NS; tries > 0; tries--, lane->unarmed++) {
        int result = try_tick(self, lane, pause_ns, out);
        if (result != 0)
            return MIN(result, 0);
    }
    return error_set(-ECHILD, "no order has been armed for tick %lld", (long long)lane->ticks);
}

static int take_turn(far_end *self, far_lane *lane, const control_question *question, control_answer *answer)
{
    if (question->ticks > TURN_TICKS_MAX || (uint64_t)question->gap_ns > CONTROL_PAUSE_MAX_NS ||
        (uint64_t)question->pause_ns > CONTROL_PAUSE_MAX_NS)
        return error_set(-EPROTO, "that turn is too long");
    for (unsigned i = 0; i < question->warm_ups; i++)
        TRY(time_tick(self, lane, question->gap_ns, answer->samples));
    for (unsigned i = 0; i < question->ticks; i++)
        TRY(time_tick(self, lane, question->pause_ns, &answer->samples[i]));
    answer->unarmed = lane->unarmed;
    lane->unarmed = 0;
    return 0;
}

static int open_lane(far_end *self, unsigned path, control_answer *answer)
{
    wire_lane lane = self->pattern;
    lane.path = path;
    answer->port = lane.port = (uint16_t)(lane.port + path);
    answer->group = lane.group;
    if (!lane.interface[0])
        TRY(network_bring_up(&lane, true));
    self->lanes[path].has_fixed_price = path == WIRE_PATH_BARE;
    self->lanes[path].is_armed = wire_paths[path].armed_cores;
    return wire_paths[path].open_far(&lane, self->uses_hardware, &self->lanes[path].port);
}

static int take_question(far_end *self, const control_question *question, control_answer *answer)
{
    if (question->path >= wire_path_count)
        return error_set(-EPROTO, "the far end knows no such path");
    far_lane *lane = &self->lanes[question->path];
    if (question->kind == CONTROL_OPEN && !lane->port)
        return open_lane(self, question->path, answer);
    if (question->kind == CONTROL_SETTLE && lane->port)
        return settle(self, lane);
    if (question->kind == CONTROL_TURN && lane->port)
        return take_turn(self, lane, question, answer);
    return error_set(-EPROTO, "the far end cannot take that question now");
}

static int serve(far_end *self, int control)
{
    for (;;) {
        control_question question;
        int result = control_read(control, &question, sizeof question);
        if (result < 0)
            return result == -EPIPE ? 0 : result;
        control_answer answer = {.version = CONTROL_VERSION, .has_hardware_stamps = self->uses_hardware};
        answer.result = take_question(self, &question, &answer);
        if (answer.result < 0)
            snprintf(answer.sentence, sizeof answer.sentence, "%s", error_text());
        TRY(control_write(control, &answer, sizeof answer));
        TRY(answer.result);
    }
}

int far_end_serve(int control, const wire_lane *pattern, bool uses_hardware)
{
    far_end *self = calloc(1, sizeof *self);
    if (!self)
        return error_set(-ENOMEM, "not enough memory");
    self->pattern = *pattern;
    self->uses_hardware = uses_hardware;
    fix_writer_init(&self->writer, &(fix_identity){.sender = WIRE_EXCHANGE, .target = WIRE_TRADER});
    int result = serve(self, control);
    for (far_lane *lane = self->lanes; lane < self->lanes + WIRE_PATHS_MAX; lane++)
        if (lane->port)
            lane->port->close(lane->port);
    free(self);
    return result;
}
