/*
 * Stands in for a broker's two CTP libraries. It carries each request to the counter in tests/system/ctp_counter.py,
 * and makes the callbacks that come back on a thread of its own. As the vendor's does, it connects again by itself and
 * allows one query at a time. MOCK_CTP_VERSION chooses its layout.
 */
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "ctp/table/table.h"
#include "ctp/table/words.h"

#define EXPORTED __attribute__((visibility("default")))

enum { RETRY_US = 20000, REFUSE_EVERY = -1 };
enum { CALL_RESPONSE, CALL_RETURN, CALL_ERROR_RETURN, CALL_ERROR };

/* Either way, and then the record and the RspInfo. `slot` is as the version has it. */
typedef struct {
    int32_t slot, kind, request_id, is_last, record_size, info_size;
} message;

typedef struct {
    const ctp_function *methods;
    ctp_function functions[CTP_SLOTS_MAX];
    enum ctp_version version;
    void *spi;
    uint16_t port;
    pthread_t thread;
    pthread_mutex_t lock; /* over the rest */
    int fd, query_id, requests, refuse_every;
    bool has_query;
    atomic_bool is_released;
} api;

static const char *version_text(void)
{
    return getenv("MOCK_CTP_VERSION") ? getenv("MOCK_CTP_VERSION") : "v6.7.2_20230913 10:48:10.4926";
}

static int carry(api *self, enum ctp_slot slot, const void *record, size_t size, int request_id)
{
    struct {
        message head;
        struct ctp_packed record;
    } out = {{ctp_slots[slot][self->version], 0, request_id, 0, (int32_t)size, 0}, {{0}}};
    memcpy(&out.record, record, size);
    bool is_query = slot >= CTP_ReqQryOrder && slot < CTP_TRADER_SPI_SLOTS;
    bool trades = slot == CTP_ReqOrderInsert || slot == CTP_ReqOrderAction;
    pthread_mutex_lock(&self->lock);
    int code = self->fd < 0                                                                 ? CTP_NO_LINK
               : is_query && self->has_query                                                ? CTP_TOO_MANY_OUTSTANDING
               : trades && self->refuse_every && ++self->requests % self->refuse_every == 0 ? CTP_TOO_FAST
                                                                                            : 0;
    if (code == 0 && is_query) {
        self->has_query = true;
        self->query_id = request_id;
    }
    if (code == 0)
        send(self->fd, &out, sizeof out.head + size, MSG_NOSIGNAL);
    pthread_mutex_unlock(&self->lock);
    return code;
}

#define REQUESTS(X)                                                                                                    \
    X(ReqAuthenticate, ReqAuthenticate)                                                                                \
    X(ReqUserLogin, ReqUserLogin)                                                                                      \
    X(ReqSettlementInfoConfirm, SettlementInfoConfirm)                                                                 \
    X(ReqOrderInsert, InputOrder)                                                                                      \
    X(ReqOrderAction, InputOrderAction)                                                                                \
    X(ReqQryOrder, QryOrder)                                                                                           \
    X(ReqQryTrade, QryTrade)                                                                                           \
    X(ReqQryTradingAccount, QryTradingAccount)                                                                         \
    X(ReqQryInvestorPosition, QryInvestorPosition)                                                                     \
    X(ReqQryInstrument, QryInstrument)                                                                                 \
    X(ReqQryInstrumentMarginRate, QryInstrumentMarginRate)                                                             \
    X(ReqQryInstrumentCommissionRate, QryInstrumentCommissionRate)

#define DEFINE(slot, Record)                                                                                           \
    static int call_##slot(api *self, const void *record, int request_id)                                              \
    {                                                                                                                  \
        return carry(self, CTP_##slot, record, (size_t)ctp_sizes[CTP_##Record##Field][self->version], request_id);     \
    }
REQUESTS(DEFINE)
DEFINE(MD_ReqUserLogin, ReqUserLogin)

static int subscribe(api *self, char **symbols, int count)
{
    int code = 0;
    for (int i = 0; i < count && code == 0; i++)
        code = carry(self, CTP_MD_SubscribeMarketData, symbols[i], strlen(symbols[i]), 0);
    return code;
}

static bool receive(int fd, void *out, int32_t size)
{
    return size == 0 || recv(fd, out, (size_t)size, MSG_WAITALL) == size;
}

static void deliver(api *self, const message *head, void *record, void *info)
{
    pthread_mutex_lock(&self->lock);
    self->refuse_every = head->slot == REFUSE_EVERY ? head->request_id : self->refuse_every;
    self->has_query &= !(head->is_last && head->request_id == self->query_id);
    pthread_mutex_unlock(&self->lock);
    if (head->slot == REFUSE_EVERY)
        return;
    ctp_function call = (*(const ctp_function **)self->spi)[head->slot];
    if (head->kind == CALL_RESPONSE)
        ((ctp_response_function)call)(self->spi, record, info, head->request_id, head->is_last);
    else if (head->kind == CALL_RETURN)
        ((ctp_return_function)call)(self->spi, record);
    else if (head->kind == CALL_ERROR_RETURN)
        ((ctp_error_return_function)call)(self->spi, record, info);
    else
        ((void (*)(void *, void *, int, bool))call)(self->spi, info, head->request_id, head->is_last);
}

static void set_link(api *self, int fd)
{
    pthread_mutex_lock(&self->lock);
    self->fd = fd;
    self->has_query = false;
    pthread_mutex_unlock(&self->lock);
}

static void converse(api *self, int fd)
{
    message head;
    struct ctp_packed record, info;
    set_link(self, fd);
    if (!self->is_released)
        ((void (*)(void *))ctp_method(self->spi, self->version, CTP_OnFrontConnected))(self->spi);
    while (!self->is_released && receive(fd, &head, sizeof head) && receive(fd, &record, head.record_size) &&
           receive(fd, &info, head.info_size))
        deliver(self, &head, head.record_size ? &record : NULL, head.info_size ? &info : NULL);
    set_link(self, -1);
    if (!self->is_released)
        ((void (*)(void *, int))ctp_method(self->spi, self->version, CTP_OnFrontDisconnected))(self->spi,
                                                                                               CTP_READ_FAILED);
}

static void *work(void *argument)
{
    api *self = argument;
    struct sockaddr_in front = {
        .sin_family = AF_INET, .sin_port = htons(self->port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    for (; !self->is_released; usleep(RETRY_US)) {
        int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
        if (fd < 0)
            continue;
        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
        if (connect(fd, (struct sockaddr *)&front, sizeof front) == 0)
            converse(self, fd);
        close(fd);
    }
    return NULL;
}

static void init(api *self)
{
    if (pthread_create(&self->thread, NULL, work, self) != 0)
        abort();
}

static void release(api *self)
{
    pthread_mutex_lock(&self->lock);
    self->is_released = true;
    if (self->fd >= 0)
        shutdown(self->fd, SHUT_RDWR);
    pthread_mutex_unlock(&self->lock);
    pthread_join(self->thread, NULL);
    pthread_mutex_destroy(&self->lock);
    free(self);
}

static void register_spi(api *self, void *spi)
{
    self->spi = spi;
}

/* It reaches only loopback, whatever the address says. */
static void register_front(api *self, const char *address)
{
    self->port = (uint16_t)strtol(strrchr(address, ':') + 1, NULL, 10);
}

/* The counter always gives the whole day again. */
static void subscribe_private(api *self, int resume)
{
    (void)self;
    if (resume != CTP_RESTART)
        abort();
}

static void subscribe_public(api *self, int resume)
{
    (void)self;
    (void)resume;
}

#define BIND(slot, function) ctp_bind(self->functions, self->version, CTP_##slot, (ctp_function)(function));

static api *create(void)
{
    api *self = calloc(1, sizeof *self);
    if (!self)
        abort();
    *self = (api){.methods = self->functions, .version = (enum ctp_version)ctp_version_find(version_text()), .fd = -1};
    pthread_mutex_init(&self->lock, NULL);
    for (size_t i = 0; i < CTP_SLOTS_MAX; i++)
        self->functions[i] = abort;
    BIND(Init, init)
    BIND(Release, release)
    return self;
}

EXPORTED void *create_trader(void) __asm__(CTP_TRADER_FACTORY);
EXPORTED void *create_market(void) __asm__(CTP_MD_FACTORY);
EXPORTED const char *trader_version(void) __asm__(CTP_TRADER_VERSION);
EXPORTED const char *market_version(void) __asm__(CTP_MD_VERSION);

void *create_trader(void)
{
    api *self = create();
    BIND(RegisterSpi, register_spi)
    BIND(RegisterFront, register_front)
    BIND(SubscribePrivateTopic, subscribe_private)
    BIND(SubscribePublicTopic, subscribe_public)
#define BIND_REQUEST(slot, Record) BIND(slot, call_##slot)
    REQUESTS(BIND_REQUEST)
    return self;
}

void *create_market(void)
{
    api *self = create();
    BIND(MD_RegisterSpi, register_spi)
    BIND(MD_RegisterFront, register_front)
    BIND(MD_ReqUserLogin, call_MD_ReqUserLogin)
    BIND(MD_SubscribeMarketData, subscribe)
    return self;
}

const char *trader_version(void)
{
    return version_text();
}

const char *market_version(void)
{
    return version_text();
}
