/*
 * A source of live ticks. It stands for a vendor's library: it has a thread of its own, connects by itself, and calls
 * the feed with each tick. Its made-up protocol is lines over TCP. It sends "subscribe SYMBOL", and is sent
 *
 *     ru1901 21:00:00.500 12250 12245 30 12255 8 125900      symbol, time, last, bid, lots, ask, lots, volume
 *
 * Build it with: cc -shared -fPIC -pthread market_plugin.c -o market_plugin.so
 *
 *     [source vendor]
 *     plugin = market_plugin.so
 *     address = 10.0.0.5:9100
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <arpa/inet.h>
#include <errno.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include <tickwire/market.h>

typedef struct {
    const tw_market_feed *feed;
    struct sockaddr_in address;
    pthread_t thread;
    pthread_mutex_t lock; /* for the rest */
    int fd;               /* -1 between connections */
    bool is_up, is_closing;
    char *wanted; /* the lines that subscribe */
} vendor;

static int64_t scaled(double value, double scale)
{
    return value > 0 && value < 1e9 ? (int64_t)(value * scale + 0.5) : 0; /* 0 is absent, as DBL_MAX is in CTP. */
}

static void take_line(const vendor *self, char *line)
{
    enum { HOUR, MINUTE, SECOND, LAST, BID, BID_LOTS, ASK, ASK_LOTS, VOLUME, FIELDS };
    double fields[FIELDS];
    size_t length = strcspn(line, " ");
    char *at = line + length;
    for (int i = 0; i < FIELDS; i++)
        fields[i] = strtod(at + (*at != '\0'), &at);

    /* Only the time of day is given, since the feed knows the date better than the exchanges' fields do. */
    tw_tick tick = {.time_ns = scaled(fields[HOUR] * 3600 + fields[MINUTE] * 60 + fields[SECOND], 1e3) * 1000000,
                    .last = scaled(fields[LAST], TW_PRICE_SCALE),
                    .bid = scaled(fields[BID], TW_PRICE_SCALE),
                    .ask = scaled(fields[ASK], TW_PRICE_SCALE),
                    .bid_lots = (int32_t)scaled(fields[BID_LOTS], 1),
                    .ask_lots = (int32_t)scaled(fields[ASK_LOTS], 1),
                    .volume = scaled(fields[VOLUME], 1)};
    memcpy(tick.symbol, line, length < sizeof tick.symbol ? length : sizeof tick.symbol);
    self->feed->tick(self->feed, &tick, sizeof tick);
}

/* With the lock held. */
static void send_wanted(const vendor *self)
{
    if (self->is_up && self->wanted)
        send(self->fd, self->wanted, strlen(self->wanted), MSG_NOSIGNAL);
}

/* Returns false once the plug-in is closing. */
static bool set_connection(vendor *self, int fd, bool is_up)
{
    pthread_mutex_lock(&self->lock);
    bool goes_on = !self->is_closing;
    self->fd = fd;
    self->is_up = is_up;
    send_wanted(self);
    pthread_mutex_unlock(&self->lock);
    return goes_on;
}

/* Returns why the connection ended. */
static const char *converse(vendor *self, FILE *stream)
{
    int fd = fileno(stream);
    if (set_connection(self, fd, false) && connect(fd, (struct sockaddr *)&self->address, sizeof self->address) != 0)
        return strerror(errno);
    if (!set_connection(self, fd, true))
        return "it is closing";
    self->feed->up(self->feed);
    for (char line[256]; fgets(line, sizeof line, stream) && strchr(line, '\n');)
        take_line(self, line);
    return "the connection has ended";
}

static void *keep_connected(void *argument)
{
    vendor *self = argument;
    for (;; nanosleep(&(struct timespec){.tv_nsec = 200000000}, NULL)) {
        FILE *stream = fdopen(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "r");
        const char *why = stream ? converse(self, stream) : strerror(errno);
        bool goes_on = set_connection(self, -1, false);
        if (stream)
            fclose(stream);
        if (!goes_on)
            return NULL;
        self->feed->down(self->feed, why);
    }
}

static void *open_vendor(const tw_market_feed *feed, char *error, size_t error_size)
{
    char host[64];
    size_t length = strcspn(feed->address, ":");
    snprintf(host, sizeof host, "%.*s", (int)length, feed->address);
    struct sockaddr_in address = {.sin_family = AF_INET};
    if (!feed->address[length] || inet_pton(AF_INET, host, &address.sin_addr) != 1) {
        snprintf(error, error_size, "it needs 'address = IP:PORT'");
        return NULL;
    }
    address.sin_port = htons((uint16_t)strtoul(feed->address + length + 1, NULL, 10));
    vendor *self = malloc(sizeof *self);
    if (self)
        *self = (vendor){.feed = feed, .address = address, .lock = PTHREAD_MUTEX_INITIALIZER, .fd = -1};
    if (self && pthread_create(&self->thread, NULL, keep_connected, self) == 0)
        return self;
    snprintf(error, error_size, "it cannot start its thread");
    free(self);
    return NULL;
}

static void subscribe(void *argument, const char *const *symbols, size_t count)
{
    vendor *self = argument;
    char *wanted = calloc(count + 1, sizeof "subscribe \n" + TW_SYMBOL_SIZE), *end = wanted;
    for (size_t i = 0; wanted && i < count; i++)
        end = stpcpy(stpcpy(stpcpy(end, "subscribe "), symbols[i]), "\n");
    pthread_mutex_lock(&self->lock);
    free(self->wanted);
    self->wanted = wanted;
    send_wanted(self);
    pthread_mutex_unlock(&self->lock);
}

static void close_vendor(void *argument)
{
    vendor *self = argument;
    pthread_mutex_lock(&self->lock);
    self->is_closing = true;
    if (self->fd >= 0)
        shutdown(self->fd, SHUT_RDWR);
    pthread_mutex_unlock(&self->lock);
    pthread_join(self->thread, NULL);
    free(self->wanted);
    free(self);
}

const tw_market_plugin tw_market_entry = {
    .version = TW_MARKET_VERSION, .open = open_vendor, .close = close_vendor, .subscribe = subscribe};
