/* The driver that speaks FIX over TCP, or over TLS. */
#include <stdio.h>
#include <stdlib.h>

#include "base/address.h"
#include "base/cpu.h"
#include "base/crc32c.h"
#include "base/error.h"
#include "base/warm_code.h"
#include "trade/agent/fix_stream.h"
#include "trade/fix/order.h"
#include "trade/roles/gateway/drivers.h"
#include "trade/roles/gateway/trigger/simulated.h"

/* Room for all that can be in flight, sent and then resent. Only the start is touched while the peer keeps up. */
enum { OUTPUT_BYTES = 4 << 20, OUTPUT_WARM_BYTES = 64 << 10 };

#define CONNECT_WAIT_NS (3 * NS_PER_S)

typedef enum {
    LINK_CLOSED,
    LINK_CONNECTING,
    LINK_SECURING, /* in the TLS handshake */
    LINK_OPEN,
    LINK_FAILED, /* nothing more can be written, but what has come is still read */
    LINK_ENDING, /* poll has yet to say that it is over */
} link_state;

typedef struct {
    venue_driver driver;
    link_state state;
    short awaited; /* what the connecting or the handshake waits for */
    uint16_t partition;
    fix_writer writer;
    fix_stream stream;
    socket_address address;
    net_stack *net;
    uint32_t session;
    int64_t connect_by_ns;
    char address_text[128], why[256];
    simulated_card *card; /* NULL if software fires */
    trigger slots;
} fix_driver;

static fix_driver *self_of(venue_driver *driver)
{
    return CONTAINER_OF(driver, fix_driver, driver);
}

/* Keeps the first cause, for poll to give. */
COLD static void end_with(fix_driver *self, link_state state, const char *why)
{
    if (self->state != LINK_FAILED)
        snprintf(self->why, sizeof self->why, "%s", why);
    self->state = state;
}

static void disconnect(venue_driver *driver)
{
    fix_driver *self = self_of(driver);
    fix_stream_close(&self->stream);
    self->state = LINK_CLOSED;
    trigger_start(&self->slots, &self->writer, self->partition);
    if (self->card)
        simulated_card_reset(self->card);
}

static void start_connecting(venue_driver *driver)
{
    fix_driver *self = self_of(driver);
    disconnect(driver);
    self->state = LINK_CONNECTING;
    self->awaited = POLLOUT;
    self->connect_by_ns = clock_now_ns() + CONNECT_WAIT_NS;
    if (fix_stream_connect(&self->stream, &self->address, self->net, self->session) < 0)
        end_with(self, LINK_ENDING, error_text());
}

COLD static bool finish_securing(fix_driver *self)
{
    int result = self->state == LINK_CONNECTING ? tls_start(self->stream.tls, self->stream.fd, self->stream.bypass) : 0;
    if (result == 0)
        result = tls_shake_hands(self->stream.tls);
    if (result > 0 && clock_now_ns() >= self->connect_by_ns)
        result = error_set(-ETIMEDOUT, "the TLS handshake timed out: does that port speak TLS?");
    self->state = result == 0 ? LINK_OPEN : LINK_SECURING;
    self->awaited = (short)result;
    if (result < 0)
        end_with(self, LINK_ENDING, error_text());
    return result == 0;
}

static bool finish_connecting(fix_driver *self)
{
    int result = fix_stream_is_connected(&self->stream, clock_now_ns() >= self->connect_by_ns);
    if (result > 0 && self->stream.tls)
        return finish_securing(self);
    if (result > 0)
        self->state = LINK_OPEN;
    if (result < 0)
        end_with(self, LINK_ENDING, error_text());
    return result > 0;
}

KEPT_WARM static void flush(venue_driver *driver)
{
    fix_driver *self = self_of(driver);
    if (self->state == LINK_OPEN && fix_stream_flush(&self->stream) < 0)
        end_with(self, LINK_FAILED, error_text());
}

static bool read_message(fix_driver *self, driver_message *message)
{
    const char *data = NULL;
    int result = fix_stream_next(&self->stream, &data);
    if (result == 0 && (result = fix_stream_fill(&self->stream)) > 0)
        result = fix_stream_next(&self->stream, &data);
    if (result < 0 || (result == 0 && self->state == LINK_FAILED))
        end_with(self, LINK_ENDING, error_text());
    *message = (driver_message){data, (size_t)MAX(result, 0)};
    return result > 0;
}

bool driver_has_orders_due(venue_driver *driver)
{
    const fix_driver *self = self_of(driver);
    return self->card && self->state == LINK_OPEN && simulated_card_waits(self->card);
}

static void run_card(fix_driver *self, const tw_tick *tick)
{
    flush(&self->driver);
    if (self->state == LINK_OPEN && simulated_card_run(self->card, &self->slots, self->stream.bypass, tick,
                                                       !fix_stream_has_output(&self->stream)) < 0)
        end_with(self, LINK_FAILED, error_text());
}

/* Each order has a write of its own, so that the first waits for no other. */
bool driver_fire(venue_driver *driver, const tw_tick *tick, int64_t wall_ns)
{
    fix_driver *self = self_of(driver);
    uint64_t live = self->slots.live;
    if (UNLIKELY(self->card) && live) {
        run_card(self, tick);
        return self->slots.live != live;
    }
    FOR_EACH_BIT (slot, trigger_match(&self->slots, tick)) {
        char *out = LIKELY(self->state == LINK_OPEN) ? fix_stream_claim(&self->stream) : NULL;
        if (UNLIKELY(!out))
            break;
        self->stream.output_end += trigger_write(&self->slots, slot, wall_ns, out);
        flush(driver);
        trigger_spend(&self->slots, slot, 0);
    }
    return self->slots.live != live;
}

/* The log hears how every grant ended before it hears that the connection has. */
static bool give_news(fix_driver *self, driver_message *message)
{
    if (driver_has_orders_due(&self->driver))
        run_card(self, NULL);
    if (self->state == LINK_ENDING)
        trigger_revoke_all(&self->slots);
    const armed_news *news = trigger_next_news(&self->slots);
    if (!news)
        return false;
    self->driver.sent_beside_outputs += news->seq != 0;
    *message = (driver_message){news, sizeof *news};
    return true;
}

static driver_event poll_driver(venue_driver *driver, driver_message *message)
{
    fix_driver *self = self_of(driver);
    if (self->state == LINK_CONNECTING ? finish_connecting(self)
                                       : self->state == LINK_SECURING && finish_securing(self))
        return DRIVER_CONNECTED;
    flush(driver);
    if (UNLIKELY(driver->trigger) && give_news(self, message))
        return DRIVER_ARMED_NEWS;
    if ((self->state == LINK_OPEN || self->state == LINK_FAILED) && read_message(self, message))
        return DRIVER_MESSAGE;
    if (self->state != LINK_ENDING)
        return DRIVER_IDLE;
    if (give_news(self, message))
        return DRIVER_ARMED_NEWS;
    if (self->stream.fd >= 0 || self->stream.bypass)
        (void)fix_stream_flush(&self->stream); /* A Logout may be waiting. */
    disconnect(driver);
    error_write("%s: %s", self->address_text, self->why);
    return DRIVER_DISCONNECTED;
}

static void encode_beside_trigger(venue_driver *driver, const venue_output *output);

/* A session that arms nothing pays nothing for the trigger. */
COLD static void begin_arming(fix_driver *self, const venue_output *output)
{
    self->driver.trigger = &self->slots;
    self->driver.methods.encode = encode_beside_trigger;
    encode_beside_trigger(&self->driver, output);
}

__attribute__((noinline)) static void encode(venue_driver *driver, const venue_output *output)
{
    fix_driver *self = self_of(driver);
    if (UNLIKELY(self->state != LINK_OPEN))
        return;
    char *out = fix_stream_claim(&self->stream);
    uint8_t type = output->stamp.type;
    if (UNLIKELY(!out))
        end_with(self, LINK_FAILED, "the peer has stopped reading");
    else if (LIKELY(type == FIX_NEW_ORDER || type == FIX_CANCEL))
        self->stream.output_end +=
            fix_write_command(&self->writer, out, &output->stamp, self->partition, &output->command);
    else if (type == FIX_STATUS_REQUEST)
        self->stream.output_end +=
            fix_write_status_request(&self->writer, out, &output->stamp, self->partition, &output->command);
    else if (type == VENUE_HANG_UP)
        end_with(self, LINK_ENDING, "the session hung up");
    else if (venue_output_is_for_trigger(output))
        begin_arming(self, output);
    else
        self->stream.output_end += fix_write_admin(&self->writer, out, &output->stamp, &output->admin, NULL);
}

static void encode_beside_trigger(venue_driver *driver, const venue_output *output)
{
    venue_output renumbered;
    if (trigger_take(&self_of(driver)->slots, output, &renumbered))
        encode(driver, &renumbered);
    else
        driver->sent_beside_outputs--;
}

static void rehearse_firing(fix_driver *self, int64_t wall_ns, char *out)
{
    static const tw_tick nobodys = {.symbol = ""};
    if (!self->card)
        driver_fire(&self->driver, &nobodys, wall_ns);
    FOR_EACH_BIT (slot, self->slots.live)
        cpu_prefetch_range(&self->slots.orders[slot], sizeof *self->slots.orders);
    trigger_write(&self->slots, (uint64_t)__builtin_ctzll(self->slots.live), wall_ns, out);
}

/* The bytes are written where the next message will go, and then not counted. */
static void rehearse(venue_driver *driver, const venue_output *order)
{
    fix_driver *self = self_of(driver);
    if (order->stamp.type != FIX_NEW_ORDER || !fix_stream_claim(&self->stream))
        return;
    size_t end = self->stream.output_end;
    encode(driver, order);
    self->stream.output_end = end;
    if (UNLIKELY(self->slots.live))
        rehearse_firing(self, order->stamp.time_ns, self->stream.output + end);
}

static void add_to_waiter(venue_driver *driver, waiter *sleep)
{
    fix_driver *self = self_of(driver);
    if (self->state == LINK_CONNECTING || self->state == LINK_SECURING) {
        fix_stream_wait(&self->stream, sleep, self->awaited);
        waiter_wake_by(sleep, self->connect_by_ns);
    } else if (self->state == LINK_OPEN && !fix_stream_has_next(&self->stream) && !self->slots.news_count) {
        fix_stream_wait(&self->stream, sleep, fix_stream_has_output(&self->stream) ? POLLIN | POLLOUT : POLLIN);
    } else if (self->state != LINK_CLOSED) {
        waiter_wake_by(sleep, 0);
    }
}

static void close_driver(venue_driver *driver)
{
    fix_driver *self = self_of(driver);
    disconnect(driver);
    explicit_bzero(self->writer.password, sizeof self->writer.password);
    tls_close(self->stream.tls);
    simulated_card_close(self->card);
    free(self->stream.output);
    free(self);
}

static int copy_secret(char out[FIX_SECRET_SIZE], const char *text, const char *what)
{
    if (text && (strlen(text) >= FIX_SECRET_SIZE || strchr(text, FIX_SOH)))
        return error_set(-EINVAL, "a venue's %s takes at most %d bytes, and no byte 1", what, FIX_SECRET_SIZE - 1);
    snprintf(out, FIX_SECRET_SIZE, "%s", text ? text : "");
    return 0;
}

static int open_tls(fix_driver *self, tls_options options, const char *address)
{
    address_text host;
    int bracket = address[0] == '[';
    snprintf(host.text, sizeof host.text, "%.*s", (int)(strrchr(address, ':') - address) - 2 * bracket,
             address + bracket);
    options.name = options.name ? options.name : host.text;
    return tls_open(&options, &self->stream.tls);
}

static int configure(fix_driver *self, const venue_settings *settings, const driver_options *options)
{
    fix_identity identity = venue_identity(settings);
    fix_writer_init(&self->writer, &identity);
    self->partition = settings->partition;
    TRY(copy_secret(self->writer.username, options->username, "user name"));
    TRY(copy_secret(self->writer.password, options->password, "password"));
    if (!options->address)
        return error_set(-EINVAL, "the session with %s has no address", settings->target);
    TRY(address_resolve(options->address, &self->address));
    self->net = options->net;
    self->session = crc32c(crc32c(settings->exchange, settings->sender, strlen(settings->sender)), settings->target,
                           strlen(settings->target));
    TRY(options->tls ? open_tls(self, *options->tls, options->address) : 0);
    TRY(options->simulates_card ? simulated_card_open(&self->card) : 0);
    snprintf(self->address_text, sizeof self->address_text, "%s", options->address);
    self->stream.output = malloc(OUTPUT_BYTES);
    if (!self->stream.output)
        return error_set(-ENOMEM, "not enough memory for a gateway's buffer");
    self->stream.output_capacity = OUTPUT_BYTES;
    explicit_bzero(self->stream.output, OUTPUT_WARM_BYTES);
    return 0;
}

int fix_driver_open(const venue_settings *settings, const driver_options *options, venue_driver **out)
{
    fix_driver *self = calloc(1, sizeof *self);
    if (!self)
        return error_set(-ENOMEM, "not enough memory for a gateway");
    self->driver.methods = (driver_methods){close_driver, start_connecting, disconnect,   poll_driver, encode,
                                            flush,        rehearse,         add_to_waiter};
    self->stream.fd = -1;
    int result = configure(self, settings, options);
    if (result < 0)
        close_driver(&self->driver);
    else
        *out = &self->driver;
    return result;
}
