/*
 * FIX from either end: the codec, our venue session, and the exchange simulator's. Each line is one step:
 *     <35=8|...   to our session            >35=D|...   to the simulator          ?8=FIX...   raw bytes, to the framer
 *     any other character acts, as in `act`
 * Words: src/trade/fix/order.c src/trade/fix/status.c src/trade/roles/exchange/dictionary.c
 */
#include "fuzz/support/fix_text.h"
#include "trade/fix/order.h"
#include "trade/roles/exchange/simulator.h"

typedef struct {
    venue_settings settings;
    venue_machine *ours;
    exchange_simulator *theirs;
    simulator_connection *connection;
    fix_writer writer;
    venue_command last;
    uint64_t next_id;
    int64_t now_ns;
    bool is_joined; /* each side also hears the other */
} world;

static fix_message parsed;

int __wrap_connections_listen(exchange_simulator *self, const char *text)
{
    (void)text;
    self->listener = self->epoll = -1;
    return 0;
}

static void require_well_formed(const char *data, size_t size)
{
    size_t skipped;
    REQUIRE(fix_frame(data, size, &skipped) == (int)size && skipped == 0 && fix_parse(&parsed, data, size));
}

/* A number that is read is written as text that reads the same. */
static void check_value(fix_text value)
{
    char text[FIX_WRITE_SLACK];
    int64_t number, again;
    uint64_t count, count_again;
    fuzz_touch(value.data, value.size);
    if (fix_read_u64(value, &count))
        REQUIRE(fix_read_u64((fix_text){text, fix_put_number(text, count) - text}, &count_again) &&
                count == count_again);
    if (fix_read_decimal(value, PRICE_DECIMALS, &number))
        REQUIRE(fix_read_decimal((fix_text){text, fix_put_price(text, number) - text}, PRICE_DECIMALS, &again) &&
                number == again);
    if (fix_read_time(value, &number) && number >= 0)
        REQUIRE(fix_read_time((fix_text){text, fix_put_time(text, number) - text}, &again) &&
                number / NS_PER_MS == again / NS_PER_MS);
}

static void check_stream(const char *data, size_t size)
{
    size_t skipped;
    for (int length; (length = fix_frame(data, size, &skipped)) > 0; data += length, size -= length) {
        REQUIRE(skipped + length <= size && length <= FIX_MESSAGE_MAX);
        data += skipped, size -= skipped;
        if (!fix_parse(&parsed, data, length))
            continue;
        for (unsigned i = 0; i < parsed.count; i++) {
            REQUIRE(parsed.fields[i].tag <= 0 || fix_get(&parsed, parsed.fields[i].tag).data);
            check_value(fix_value(&parsed, &parsed.fields[i]));
        }
    }
    REQUIRE(skipped <= size);
}

static void tell_simulator(world *self, const char *data, size_t size)
{
    simulator_session *session = &self->theirs->sessions[0];
    self->theirs->now_ns = self->now_ns;
    if (session->connection)
        fix_session_receive(&session->fix, data, size, self->now_ns);
}

static void on_output(void *context, const venue_output *output)
{
    world *self = context;
    char out[FIX_WRITE_MAX];
    uint8_t type = output->stamp.type;
    if (type == VENUE_HANG_UP)
        return;
    size_t size = type == FIX_NEW_ORDER || type == FIX_CANCEL
                      ? fix_write_command(&self->writer, out, &output->stamp, 0, &output->command)
                  : type == FIX_STATUS_REQUEST
                      ? fix_write_status_request(&self->writer, out, &output->stamp, 0, &output->command)
                      : fix_write_admin(&self->writer, out, &output->stamp, &output->admin, NULL);
    require_well_formed(out, size);
    REQUIRE(parsed.type == type);
    if (self->is_joined)
        tell_simulator(self, out, size);
}

static void on_report(void *context, const venue_execution *execution)
{
    const venue_report *report = &execution->report;
    REQUIRE(report->kind >= VENUE_ACK && report->kind <= VENUE_CORRECTION);
    if (report->kind == VENUE_ACK || report->kind == VENUE_FILL)
        venue_read_terms(((world *)context)->ours, &(venue_command){0});
}

static void on_alarm(void *context, const char *sentence, bool is_doubt)
{
    (void)context;
    (void)is_doubt;
    REQUIRE(*sentence);
}

static venue_clocks clocks(const world *self)
{
    return (venue_clocks){self->now_ns, self->now_ns};
}

static void hear_simulator(world *self)
{
    fix_stream *stream = &self->connection->stream;
    exchange_release(self->theirs, self->now_ns);
    char *said = malloc(stream->output_end + 1);
    size_t size = stream->output_end, skipped;
    REQUIRE(said);
    if (size)
        memcpy(said, stream->output, size);
    stream->output_end = 0;
    for (size_t at = 0; at < size;) {
        int length = fix_frame(said + at, size - at, &skipped);
        REQUIRE(length > 0);
        require_well_formed(said + at, length);
        if (self->is_joined)
            venue_receive(self->ours, said + at, length, clocks(self));
        at += length;
    }
    free(said);
}

static void connect_both(world *self)
{
    simulator_session *session = &self->theirs->sessions[0];
    fix_session_disconnected(&session->fix);
    session->connection = self->connection;
    self->connection->session = session;
    fix_session_connected(&session->fix, self->now_ns);
    venue_connected(self->ours, clocks(self));
}

static void submit(world *self, uint8_t kind, uint8_t side)
{
    if (kind == VENUE_NEW)
        self->last = (venue_command){.order_id = ++self->next_id,
                                     .request = self->next_id,
                                     .price = 3500 * TW_PRICE_SCALE,
                                     .symbol = "rb2505",
                                     .account = "A1",
                                     .lots = 3,
                                     .side = side,
                                     .offset = TW_OPEN};
    else if (!self->last.order_id || self->last.cancel_id)
        return;
    else
        self->last.cancel_id = ++self->next_id;
    self->last.kind = kind;
    self->last.time_ns = self->now_ns;
    if (venue_submit(self->ours, &self->last, clocks(self)))
        venue_advance(self->ours, clocks(self));
}

/* A saved session loads, and saves the same bytes. */
static void reload(world *self)
{
    size_t size = venue_save_size(self->ours);
    char *first = malloc(size), *second = malloc(size);
    REQUIRE(first && second);
    venue_save(self->ours, first);
    venue_close(self->ours);
    REQUIRE_OK(venue_load(first, size, &(venue_hooks){self, on_output, on_report, on_alarm, NULL}, &self->ours));
    REQUIRE(venue_save_size(self->ours) == size);
    venue_save(self->ours, second);
    REQUIRE(memcmp(first, second, size) == 0);
    free(first);
    free(second);
}

static void act(world *self, uint8_t action)
{
    switch (action) {
    case 'c':
        return connect_both(self);
    case 'd':
        return venue_disconnected(self->ours);
    case 'j':
        self->is_joined = !self->is_joined;
        return;
    case 'b':
    case 's':
        return submit(self, VENUE_NEW, action == 'b' ? TW_BUY : TW_SELL);
    case 'x':
        return submit(self, VENUE_CANCEL, 0);
    case 'a':
        if (venue_logged_on(self->ours) && self->last.order_id)
            venue_ask(self->ours, &self->last, clocks(self));
        return;
    case 't':
        self->now_ns += 7 * NS_PER_S;
        fix_session_timer(&self->theirs->sessions[0].fix, self->now_ns);
        return venue_advance(self->ours, clocks(self));
    case 'e':
        exchange_end_day(self->theirs, self->now_ns);
        return venue_roll_day(self->ours, clocks(self));
    case 'r':
        return venue_recover(self->ours);
    case 'l':
        return reload(self);
    }
}

static void take_line(world *self, fuzz_input line)
{
    uint8_t kind = fuzz_byte(&line);
    if (kind == '?')
        return check_stream((const char *)line.data, line.size);
    if (kind != '<' && kind != '>')
        return act(self, kind);
    size_t size;
    const char *route = kind == '<' ? "49=SHFE|56=TW0|52=" FUZZ_FIX_TIME "|" : "49=TW0|56=SHFE|52=" FUZZ_FIX_TIME "|";
    bool has_route = memmem(line.data, line.size, "|49=", 4);
    char *message = fuzz_fix_message(line, self->settings.protocol == VENUE_FIXT11, has_route ? "" : route, &size);
    check_stream(message, size);
    if (kind == '<')
        venue_receive(self->ours, message, size, clocks(self));
    else if (size <= FIX_MESSAGE_MAX)
        tell_simulator(self, message, size);
    free(message);
}

void fuzz_one(fuzz_input input)
{
    static const instrument contract = {
        .symbol = "rb2505", .multiplier = 10, .max_order_lots = 500, .price_tick = TW_PRICE_SCALE};
    static simulator_connection connection;
    uint8_t options = fuzz_byte(&input);
    world self = {
        .settings = venue_settings_default(0, EXCHANGE_SHFE), .connection = &connection, .now_ns = FUZZ_FIX_TIME_NS};
    self.settings.protocol = options & 1 ? VENUE_FIXT11 : VENUE_FIX44;
    self.settings.reset_daily = options >> 1 & 1;
    self.settings.pace_per_s = options >> 2 & 1;
    self.settings.heartbeat_s = 10;
    self.settings.max_waiting = 4;
    self.settings.max_working = 4096;
    fix_identity identity = venue_identity(&self.settings);
    fix_writer_init(&self.writer, &identity);
    REQUIRE_OK(venue_open(&self.settings, &(venue_hooks){&self, on_output, on_report, on_alarm, NULL}, &self.ours));
    REQUIRE_OK(exchange_open(&(exchange_options){.instruments = &contract,
                                                 .instrument_count = 1,
                                                 .sessions = &self.settings,
                                                 .session_count = 1,
                                                 .disorder_percent = options & 8 ? 30 : 0,
                                                 .nonsense_percent = options & 8 ? 30 : 0},
                             &self.theirs));
    while (input.size) {
        take_line(&self, fuzz_line(&input));
        hear_simulator(&self);
    }
    reload(&self);
    venue_close(self.ours);
    exchange_close(self.theirs);
}
