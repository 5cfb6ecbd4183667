/*
 * A driver carries one venue machine's messages: over TCP as FIX, or through a plug-in. It keeps no session state,
 * never blocks after it is opened, and belongs to one thread.
 */
#pragma once

#include "base/waiter.h"
#include "trade/agent/tls.h"
#include "trade/state/venue/venue.h"

/* The texts are copied. Any of them may be NULL where it does not apply. */
typedef struct {
    const char *address;             /* "host:port", resolved once, when the driver is opened */
    const char *username, *password; /* added to the Logon */
    const char *plugin;              /* with VENUE_PLUGIN: the path of the shared object */
    const char *plugin_options;      /* handed to the plug-in as it is */
    const tls_options *tls;          /* NULL for plain TCP. With no name, the address's host is. */
    const char *library, *logins;    /* paths for the plug-in */
    struct net_stack *net;           /* NULL for kernel sockets; it outlives the driver */
    bool simulates_card;             /* the RTL fires armed orders, which needs `net` */
} driver_options;

typedef enum {
    DRIVER_IDLE,
    DRIVER_CONNECTED,
    DRIVER_MESSAGE,
    DRIVER_DISCONNECTED, /* or the attempt to connect failed; error_text() says why */
    DRIVER_ARMED_NEWS,   /* the message is an armed_news */
} driver_event;

/* At most VENUE_INBOUND_MAX bytes, valid until the driver's next poll. */
typedef struct {
    const void *data;
    size_t size;
} driver_message;

typedef struct venue_driver venue_driver;

typedef struct {
    void (*close)(venue_driver *self);
    void (*connect)(venue_driver *self);
    void (*disconnect)(venue_driver *self);
    driver_event (*poll)(venue_driver *self, driver_message *message);
    void (*encode)(venue_driver *self, const venue_output *output);
    void (*flush)(venue_driver *self);
    void (*rehearse)(venue_driver *self, const venue_output *order);
    void (*wait)(venue_driver *self, waiter *sleep);
} driver_methods;

struct venue_driver {
    driver_methods methods;
    struct trigger *trigger;     /* NULL until the log first arms an order, which it does only over FIX */
    int64_t sent_beside_outputs; /* the orders that it has fired, less the outputs that were for it */
};

int driver_open(const venue_settings *settings, const driver_options *options, venue_driver **out);

static inline void driver_close(venue_driver *self)
{
    if (self)
        self->methods.close(self);
}

/* Drops any connection and starts one attempt, which poll ends with DRIVER_CONNECTED or DRIVER_DISCONNECTED. */
static inline void driver_connect(venue_driver *self)
{
    self->methods.connect(self);
}

/* Drops the connection and all that is buffered. Poll gives nothing more until the next connect. */
static inline void driver_disconnect(venue_driver *self)
{
    self->methods.disconnect(self);
}

/* The next event. It also writes what a flush left over. Over TCP it costs a system call unless input is buffered. */
static inline driver_event driver_poll(venue_driver *self, driver_message *message)
{
    return self->methods.poll(self, message);
}

/*
 * Appends the finished message to the driver's buffer, with no system call. With no connection it is dropped.
 * After VENUE_HANG_UP, or when the peer has stopped reading and the buffer is full, poll gives DRIVER_DISCONNECTED.
 */
static inline void driver_encode(venue_driver *self, const venue_output *output)
{
    self->methods.encode(self, output);
}

/* Hands over what was encoded. Free when there is nothing. A failure comes out of poll. */
static inline void driver_flush(venue_driver *self)
{
    self->methods.flush(self);
}

/* For idle moments: runs the encoder with no effect, so that its code, data and timestamp are ready for an order. */
static inline void driver_rehearse(venue_driver *self, const venue_output *order)
{
    self->methods.rehearse(self, order);
}

static inline void driver_wait(venue_driver *self, waiter *sleep)
{
    self->methods.wait(self, sleep);
}

/* With a trigger: sends each armed order that the tick fires, at once. Returns whether there were any. */
bool driver_fire(venue_driver *self, const tw_tick *tick, int64_t wall_ns);
/* With a trigger: whether orders that have been hit wait for room on the connection. */
bool driver_has_orders_due(venue_driver *self);
