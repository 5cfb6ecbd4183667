/*
 * A plug-in that gives as many reports as its options say, from inside `connect`, so that the gateway's queue
 * overflows. Other threads meanwhile call back in the name of connections that have ended.
 */
#include <pthread.h>
#include <stdlib.h>

#include <tickwire/venue.h>

enum { THREADS = 3, STALE_CALLS = 1000 };

static const tw_venue_gateway *gateway;
static pthread_t threads[THREADS];
static uint64_t ended_connection;

static void *call_late(void *unused)
{
    for (int i = 0; i < STALE_CALLS; i++) {
        gateway->report(gateway, ended_connection, &(tw_venue_report){.kind = TW_VENUE_ACK});
        gateway->down(gateway, ended_connection, NULL);
    }
    return unused;
}

static void *flood_open(const tw_venue_gateway *given, char *error, size_t error_size)
{
    (void)error;
    (void)error_size;
    gateway = given;
    return threads;
}

static void flood_connect(void *self, uint64_t connection, uint64_t position)
{
    (void)self;
    ended_connection = connection - 1;
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, call_late, NULL);
    gateway->up(gateway, connection);
    uint64_t last = strtoull(gateway->options, NULL, 10);
    for (uint64_t next = position > 10 ? position - 10 : 1; next <= last; next++)
        gateway->report(gateway, connection, &(tw_venue_report){.position = next, .kind = TW_VENUE_ACK});
}

static void flood_disconnect(void *self)
{
    (void)self;
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

static void flood_close(void *self)
{
    (void)self;
}

static void flood_send(void *self, const tw_venue_request *request)
{
    (void)self;
    (void)request;
}

const tw_venue_plugin tw_venue_entry = {.version = PLUGIN_VERSION,
                                        .open = flood_open,
                                        .close = flood_close,
                                        .connect = flood_connect,
                                        .disconnect = flood_disconnect,
                                        .send = flood_send};
