/*
 * The driver that loads a venue.h plug-in.
 *
 * It counts as connected at once. The machine's Logon, which holds the position to resume from, starts the plug-in's
 * own connection. The plug-in's threads share a lock to write a queue, which the gateway reads with none.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/error.h"
#include "ctp/upstream/plugins.h"
#include "trade/agent/plugin.h"
#include "trade/market/instruments.h"
#include "trade/roles/gateway/drivers.h"
#include "trade/schema/plugin_message.h"

enum { QUEUE_SLOTS = 1 << 16, BATCH_MAX = 64, TEXT_COUNT = 8 };
_Static_assert((int)TW_VENUE_COUNTER_BITS == VENUE_ID_COUNTER_BITS, "venue.h describes our ids");
_Static_assert(sizeof(plugin_full_message) % sizeof(plugin_message) == 0, "a message takes whole slots");

typedef enum { PLUGIN_CLOSED, PLUGIN_CONNECTING, PLUGIN_OPEN, PLUGIN_HANGING_UP } plugin_state;

typedef struct {
    venue_driver driver;
    tw_venue_gateway gateway;
    char *texts[TEXT_COUNT];
    void *library, *instance;
    const tw_venue_plugin *plugin;
    plugin_state state;
    bool started; /* the plug-in has had `connect`, and not yet `disconnect` */
    uint64_t connections;
    size_t batched;
    tw_venue_request batch[BATCH_MAX];
    plugin_naming naming;
    plugin_full_message taken;
    int wake_fd;
    atomic_bool asleep;
    _Atomic uint64_t read_count;

    pthread_mutex_t lock; /* over the rest, for writing */
    uint64_t connection;  /* the one whose callbacks count, or 0 */
    char why[256];        /* written before `ended` */
    atomic_bool ended;
    _Atomic uint64_t written_count;
    plugin_message queue[QUEUE_SLOTS];
} plugin_driver;

static plugin_driver *self_of(venue_driver *driver)
{
    return CONTAINER_OF(driver, plugin_driver, driver);
}

static bool joins(const plugin_driver *self)
{
    return self->plugin->version >= 2 && self->plugin->join;
}

static size_t slots_of(const plugin_message *head)
{
    return 1 + (head->details_size + sizeof *head - 1) / sizeof *head;
}

/* Returns false if there is no room. */
static bool enqueue(plugin_driver *self, const plugin_full_message *message)
{
    uint64_t written = atomic_load(&self->written_count);
    size_t slots = slots_of(&message->head);
    if (written + slots - atomic_load(&self->read_count) > QUEUE_SLOTS)
        return false;
    for (size_t i = 0; i < slots; i++)
        memcpy(&self->queue[(written + i) % QUEUE_SLOTS], (const char *)message + i * sizeof *self->queue,
               sizeof *self->queue);
    atomic_store(&self->written_count, written + slots);
    return true;
}

/* Queues any message, and with a `why` ends the connection. So does a full queue: the next one makes up for it. */
static void call_back(const tw_venue_gateway *gateway, uint64_t connection, const plugin_full_message *message,
                      const char *why)
{
    plugin_driver *self = CONTAINER_OF(gateway, plugin_driver, gateway);
    pthread_mutex_lock(&self->lock);
    if (connection != 0 && connection == self->connection) {
        if (message && !enqueue(self, message) && !why)
            why = "reports came faster than the log took them";
        if (why) {
            snprintf(self->why, sizeof self->why, "%s", why);
            self->connection = 0;
            atomic_store(&self->ended, true);
        }
    }
    pthread_mutex_unlock(&self->lock);
    /* All of these are sequentially consistent, so either we see `asleep`, or add_to_waiter sees our store. */
    if (atomic_exchange(&self->asleep, false))
        eventfd_write(self->wake_fd, 1);
}

static void copy_text(char *to, size_t size, const char *text)
{
    if (text)
        memcpy(to, text, strnlen(text, size - 1));
}

/* The journal gets no more of the details than were given. */
static void add_details(plugin_full_message *message, const tw_venue_details *given)
{
    plugin_details *details = &message->details;
    const tw_venue_request *terms = given->terms;
    /* Part of an id would name another order. */
    if (given->venue_order_id && strlen(given->venue_order_id) < sizeof details->venue_id)
        copy_text(details->venue_id, sizeof details->venue_id, given->venue_order_id);
    copy_text(details->text, sizeof details->text, given->text);
    if (terms) {
        details->terms = (venue_command){.request = terms->request,
                                         .price = terms->price,
                                         .lots = terms->lots,
                                         .kind = VENUE_NEW,
                                         .side = terms->side,
                                         .offset = terms->offset,
                                         .flags = terms->flags};
        copy_text(details->terms.symbol, sizeof details->terms.symbol, terms->symbol);
        copy_text(details->terms.account, sizeof details->terms.account, terms->account);
    }
    message->head.state = given->state <= TW_REJECTED ? (uint8_t)given->state : 0;
    message->head.details_size = (uint16_t)(terms              ? sizeof *details
                                            : details->text[0] ? sizeof details->venue_id + strlen(details->text)
                                                               : strlen(details->venue_id));
}

static void on_up(const tw_venue_gateway *gateway, uint64_t connection)
{
    uint8_t kind = joins(CONTAINER_OF(gateway, plugin_driver, gateway)) ? PLUGIN_JOINED : PLUGIN_UP;
    call_back(gateway, connection, &(plugin_full_message){.head = {.version = PLUGIN_MESSAGE_VERSION, .kind = kind}},
              NULL);
}

static void on_down(const tw_venue_gateway *gateway, uint64_t connection, const char *why)
{
    call_back(gateway, connection, NULL, why ? why : "it gave no reason");
}

static void on_refused(const tw_venue_gateway *gateway, uint64_t connection, const char *why)
{
    plugin_full_message message = {.head = {.version = PLUGIN_MESSAGE_VERSION, .kind = PLUGIN_REFUSED}};
    why = why ? why : "it gave no reason";
    add_details(&message, &(tw_venue_details){.text = why});
    call_back(gateway, connection, &message, why);
}

static void on_report_details(const tw_venue_gateway *gateway, uint64_t connection, const tw_venue_report *report,
                              const tw_venue_details *details)
{
    static const struct {
        uint8_t message, report;
    } kinds[] = {
        [TW_VENUE_ACK] = {PLUGIN_REPORT, VENUE_ACK},
        [TW_VENUE_FILL] = {PLUGIN_REPORT, VENUE_FILL},
        [TW_VENUE_CANCELLED] = {PLUGIN_REPORT, VENUE_CANCELLED},
        [TW_VENUE_REJECTED] = {PLUGIN_REPORT, VENUE_REJECTED},
        [TW_VENUE_CANCEL_REJECTED] = {PLUGIN_REPORT, VENUE_CANCEL_REJECTED},
        [TW_VENUE_ARRIVED] = {PLUGIN_ARRIVED, 0},
        [TW_VENUE_MISSING] = {PLUGIN_MISSING, 0},
        [TW_VENUE_BUST] = {PLUGIN_REPORT, VENUE_BUST},
        [TW_VENUE_CORRECTION] = {PLUGIN_REPORT, VENUE_CORRECTION},
        [TW_VENUE_ALARM] = {PLUGIN_ALARM, 0},
    };
    size_t kind = report->kind < COUNT_OF(kinds) ? report->kind : 0;
    plugin_full_message message = {.head = {
                                       .version = PLUGIN_MESSAGE_VERSION,
                                       .kind = kinds[kind].message,
                                       .position = report->position,
                                       .answered_id = report->id,
                                       .report = {.order_id = report->order_id,
                                                  .price = report->price,
                                                  .lots = report->lots,
                                                  .kind = kinds[kind].report},
                                   }};
    copy_text(message.head.report.trade_id, TW_TRADE_ID_SIZE, report->trade_id);
    if (details)
        add_details(&message, details);
    call_back(gateway, connection, &message, NULL);
}

static void on_report(const tw_venue_gateway *gateway, uint64_t connection, const tw_venue_report *report)
{
    on_report_details(gateway, connection, report, NULL);
}

/* Forgets what is queued, and from now on listens to this connection alone. */
static void listen_to(plugin_driver *self, uint64_t connection)
{
    pthread_mutex_lock(&self->lock);
    self->connection = connection;
    atomic_store(&self->ended, false);
    atomic_store(&self->read_count, atomic_load(&self->written_count));
    pthread_mutex_unlock(&self->lock);
}

static void disconnect(venue_driver *driver)
{
    plugin_driver *self = self_of(driver);
    listen_to(self, 0);
    if (self->started)
        self->plugin->disconnect(self->instance);
    self->started = false;
    self->batched = 0;
    self->state = PLUGIN_CLOSED;
}

static void start_connecting(venue_driver *driver)
{
    disconnect(driver);
    self_of(driver)->state = PLUGIN_CONNECTING;
}

static driver_event poll_driver(venue_driver *driver, driver_message *message)
{
    plugin_driver *self = self_of(driver);
    if (self->state == PLUGIN_CONNECTING) {
        self->state = PLUGIN_OPEN;
        return DRIVER_CONNECTED;
    }
    bool ended = atomic_load(&self->ended); /* Read first, so that no report from before the end is missed. */
    uint64_t read = atomic_load(&self->read_count);
    if (self->state == PLUGIN_OPEN && read != atomic_load(&self->written_count)) {
        size_t slots = slots_of(&self->queue[read % QUEUE_SLOTS]);
        for (size_t i = 0; i < slots; i++)
            memcpy((char *)&self->taken + i * sizeof *self->queue, &self->queue[(read + i) % QUEUE_SLOTS],
                   sizeof *self->queue);
        atomic_store(&self->read_count, read + slots);
        *message = (driver_message){&self->taken, sizeof self->taken.head + self->taken.head.details_size};
        return DRIVER_MESSAGE;
    }
    if (!ended && self->state != PLUGIN_HANGING_UP)
        return DRIVER_IDLE;
    disconnect(driver);
    error_write("the plug-in for %s: %s", self->gateway.exchange, ended ? self->why : "the session hung up");
    return DRIVER_DISCONNECTED;
}

static void flush(venue_driver *driver)
{
    plugin_driver *self = self_of(driver);
    for (size_t i = 0; i < self->batched; i++)
        self->plugin->send(self->instance, &self->batch[i]);
    self->batched = 0;
}

static void add_request(plugin_driver *self, uint8_t type, const venue_command *command)
{
    if (self->batched == BATCH_MAX)
        flush(&self->driver);
    tw_venue_request *request = &self->batch[self->batched++];
    *request = (tw_venue_request){
        .id = command->kind == VENUE_CANCEL ? command->cancel_id : command->order_id,
        .order_id = command->order_id,
        .request = command->request,
        .price = command->price,
        .lots = command->lots,
        .kind = type == FIX_NEW_ORDER ? TW_VENUE_NEW
                : type == FIX_CANCEL  ? TW_VENUE_CANCEL
                                      : TW_VENUE_QUERY,
        .side = command->side,
        .offset = command->offset,
        .flags = command->flags,
    };
    memcpy(request->symbol, command->symbol, sizeof command->symbol - 1);
    memcpy(request->account, command->account, sizeof command->account);
    if (request->kind == TW_VENUE_QUERY && self->naming.order_id == request->order_id)
        copy_text(request->venue_order_id, TW_VENUE_ID_SIZE, self->naming.venue_id);
}

static void start_plugin(plugin_driver *self, const venue_output *output)
{
    plugin_logon logon;
    memcpy(&logon, &output->command, sizeof logon);
    self->started = true;
    listen_to(self, ++self->connections);
    cpu_set_t own = plugin_widen_affinity();
    if (joins(self))
        self->plugin->join(self->instance, self->connections,
                           &(tw_venue_log){logon.position, logon.identity, logon.last_counter, logon.order_age_ns,
                                           logon.is_recovering != 0});
    else
        self->plugin->connect(self->instance, self->connections, logon.position);
    sched_setaffinity(0, sizeof own, &own);
}

static void encode(venue_driver *driver, const venue_output *output)
{
    plugin_driver *self = self_of(driver);
    if (self->state != PLUGIN_OPEN)
        return;
    if (output->stamp.type == VENUE_HANG_UP) {
        self->state = PLUGIN_HANGING_UP;
    } else if (output->stamp.type == PLUGIN_NAMING) {
        memcpy(&self->naming, &output->command, sizeof self->naming);
    } else if (output->stamp.type != FIX_LOGON) {
        if (self->started)
            add_request(self, output->stamp.type, &output->command);
    } else if (!self->started) {
        start_plugin(self, output);
    }
}

/* A plug-in has no call that is free of effects. */
static void rehearse(venue_driver *driver, const venue_output *order)
{
    (void)driver;
    (void)order;
}

static void add_to_waiter(venue_driver *driver, waiter *sleep)
{
    plugin_driver *self = self_of(driver);
    eventfd_t count;
    eventfd_read(self->wake_fd, &count);
    atomic_store(&self->asleep, true);
    waiter_add(sleep, self->wake_fd, POLLIN);
    if (self->state == PLUGIN_CONNECTING || self->state == PLUGIN_HANGING_UP || atomic_load(&self->ended) ||
        atomic_load(&self->read_count) != atomic_load(&self->written_count))
        waiter_wake_by(sleep, 0);
}

static void close_driver(venue_driver *driver)
{
    plugin_driver *self = self_of(driver);
    disconnect(driver);
    if (self->instance)
        self->plugin->close(self->instance);
    if (self->library)
        dlclose(self->library);
    if (self->wake_fd >= 0)
        close(self->wake_fd);
    for (size_t i = 0; i < TEXT_COUNT; i++)
        free(self->texts[i]);
    pthread_mutex_destroy(&self->lock);
    free(self);
}

static int describe_gateway(plugin_driver *self, const venue_settings *settings, const driver_options *options)
{
    tw_venue_gateway *gateway = &self->gateway;
    *gateway = (tw_venue_gateway){.version = TW_VENUE_VERSION,
                                  .partition = settings->partition,
                                  .exchange = exchange_name(settings->exchange),
                                  .up = on_up,
                                  .down = on_down,
                                  .report = on_report,
                                  .report_details = on_report_details,
                                  .refused = on_refused};
    const struct {
        const char **field, *text;
    } texts[TEXT_COUNT] = {
        {&gateway->address, options->address},   {&gateway->sender, settings->sender},
        {&gateway->target, settings->target},    {&gateway->username, options->username},
        {&gateway->password, options->password}, {&gateway->options, options->plugin_options},
        {&gateway->library, options->library},   {&gateway->logins, options->logins},
    };
    for (size_t i = 0; i < TEXT_COUNT; i++)
        if (!(*texts[i].field = self->texts[i] = strdup(texts[i].text ? texts[i].text : "")))
            return error_set(-ENOMEM, "not enough memory for a gateway");
    return 0;
}

static int load(plugin_driver *self, const char *path)
{
    static const plugin_kind kind = {"venue", "venue.h", "tw_venue_entry", TW_VENUE_VERSION};
    const void *entry = &ctp_venue_plugin;
    if (ctp_is_plugin(path))
        path = "the CTP plug-in";
    else
        TRY(plugin_load(&kind, path, &self->library, &entry));
    const tw_venue_plugin *plugin = self->plugin = entry;
    if (!plugin->open || !plugin->close || !(plugin->connect || joins(self)) || !plugin->disconnect || !plugin->send)
        return error_set(-ENOEXEC, "%s leaves out a function of tw_venue_entry", path);
    char why[512] = "it gave no reason";
    self->instance = plugin->open(&self->gateway, why, sizeof why);
    return self->instance ? 0 : error_set(-EINVAL, "%s did not open: %.511s", path, why);
}

int plugin_driver_open(const venue_settings *settings, const driver_options *options, venue_driver **out)
{
    if (!options->plugin || !options->plugin[0])
        return error_set(-EINVAL, "the session with %s names no plug-in", settings->target);
    plugin_driver *self = calloc(1, sizeof *self);
    if (!self)
        return error_set(-ENOMEM, "not enough memory for a gateway");
    self->driver.methods = (driver_methods){close_driver, start_connecting, disconnect,   poll_driver, encode,
                                            flush,        rehearse,         add_to_waiter};
    pthread_mutex_init(&self->lock, NULL);
    self->wake_fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    int result =
        self->wake_fd < 0 ? error_errno("cannot create an eventfd") : describe_gateway(self, settings, options);
    cpu_set_t own = plugin_widen_affinity();
    if (result == 0)
        result = load(self, options->plugin);
    sched_setaffinity(0, sizeof own, &own);
    if (result < 0)
        close_driver(&self->driver);
    else
        *out = &self->driver;
    return result;
}
