/* The CTP market-data plug-in. Ticks go out on the library's thread; a thread of ours logs in and subscribes. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/log.h"
#include "base/thread.h"
#include "ctp/upstream/line.h"
#include "ctp/upstream/plugins.h"

#define CONNECT_WAIT_NS (5 * NS_PER_S)
#define ANSWER_WAIT_NS (20 * NS_PER_S)
#define FIRST_PAUSE_NS NS_PER_S
#define LONGEST_PAUSE_NS (64 * NS_PER_S)

enum { SYMBOLS_PER_CALL = 100, REFUSALS_LOGGED = 10 };

typedef char symbol_text[TW_SYMBOL_SIZE];

typedef struct {
    ctp_api api; /* first, since a callback is given this */
    ctp_library library;
    const tw_market_feed *feed;
    pthread_t thread;
    bool has_thread;
    struct ctp_req_user_login login;
    int64_t file_ns;

    pthread_mutex_t lock; /* over the rest */
    pthread_cond_t changed;
    bool is_closing, is_connected, is_logged_in, is_subscribed;
    bool keeps_password; /* The front has refused it. Most only want a trading login first, and check none. */
    int64_t due_ns, pause_ns;
    unsigned refusals;
    symbol_text *symbols;
    size_t count;
} market;

static int64_t price_read(double price)
{
    int64_t read = ctp_price_read(price);
    return read == TW_NO_PRICE ? 0 : read;
}

static int64_t count_read(double count, double scale)
{
    return count > 0 && count * scale < 9e18 ? (int64_t)(count * scale + 0.5) : 0;
}

/* The feed finds the date, on which the exchanges disagree at night. -1 for what is no time of day. */
static int64_t time_read(const char *text, int milliseconds)
{
    int64_t seconds = 0;
    for (size_t at = 0; at < 9; at += 3) {
        if (text[at] < '0' || text[at] > '5' || text[at + 1] < '0' || text[at + 1] > '9' ||
            (at < 6 && text[at + 2] != ':'))
            return -1;
        seconds = seconds * 60 + (int64_t)(text[at] - '0') * 10 + (text[at + 1] - '0');
    }
    if (seconds >= 86400 || milliseconds < 0 || milliseconds > 999)
        return -1;
    return MAX(seconds * NS_PER_S + milliseconds * NS_PER_MS, 1); /* 0 would be absent. */
}

/*
 * A login's snapshot may be days old, and then its time of day could pass for now. ActionDay gives it away. That of a
 * night at DCE lies ahead, which the feed puts right.
 */
static int64_t stamp_read(const struct ctp_depth_market_data *row)
{
    int64_t time_ns = time_read(row->UpdateTime, row->UpdateMillisec), day = ctp_day_read(row->ActionDay);
    if (time_ns < 0 || day < 19700102 || day > 22000101)
        return time_ns;
    int64_t month = (day / 100 % 100 + 9) % 12, year = day / 10000 - (month >= 10);
    int64_t days = 365 * year + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 + day % 100 - 719469;
    return (days * 24 - 8) * 3600 * NS_PER_S + time_ns;
}

#define LEVEL(row, n)                                                                                                  \
    {                                                                                                                  \
        price_read((row).BidPrice##n), price_read((row).AskPrice##n), (row).BidVolume##n, (row).AskVolume##n           \
    }

static void on_tick(market *self, const void *record)
{
    struct ctp_depth_market_data row;
    ctp_unpack(self->library.version, CTP_DepthMarketDataField, record, &row);
    tw_tick tick = {.time_ns = stamp_read(&row),
                    .last = price_read(row.LastPrice),
                    .bid = price_read(row.BidPrice1),
                    .ask = price_read(row.AskPrice1),
                    .bid_lots = row.BidVolume1,
                    .ask_lots = row.AskVolume1,
                    .volume = row.Volume,
                    .turnover = count_read(row.Turnover, TW_MONEY_SCALE),
                    .open_interest = count_read(row.OpenInterest, 1),
                    .upper_limit = price_read(row.UpperLimitPrice),
                    .lower_limit = price_read(row.LowerLimitPrice),
                    .pre_settle = price_read(row.PreSettlementPrice),
                    .open = price_read(row.OpenPrice),
                    .high = price_read(row.HighestPrice),
                    .low = price_read(row.LowestPrice),
                    .settle = price_read(row.SettlementPrice),
                    .deeper = {LEVEL(row, 2), LEVEL(row, 3), LEVEL(row, 4), LEVEL(row, 5)}};
    CTP_PUT(tick.symbol, row.InstrumentID);
    if (LIKELY(tick.time_ns >= 0 && tick.symbol[0] && !row.InstrumentID[TW_SYMBOL_SIZE - 1]))
        self->feed->tick(self->feed, &tick, sizeof tick);
}

static void set_connected(market *self, bool is_connected)
{
    pthread_mutex_lock(&self->lock);
    self->is_connected = is_connected;
    self->is_logged_in = self->is_subscribed = false;
    self->due_ns = is_connected && !self->keeps_password ? 0 : self->due_ns;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
}

static void on_connected(market *self)
{
    set_connected(self, true);
}

static void on_disconnected(market *self, int reason)
{
    char why[80];
    set_connected(self, false);
    snprintf(why, sizeof why, "there is no connection to the front (reason 0x%x)", (unsigned)reason);
    self->feed->down(self->feed, why);
}

static void on_login(market *self, const void *record, const void *info)
{
    (void)record;
    char why[256];
    ctp_failure failure = ctp_api_failure(&self->api, info);
    pthread_mutex_lock(&self->lock);
    self->is_logged_in = !failure.id;
    self->keeps_password = failure.id && (self->keeps_password || !ctp_refusal_passes(failure.id));
    self->pause_ns = failure.id ? MIN(MAX(2 * self->pause_ns, FIRST_PAUSE_NS), LONGEST_PAUSE_NS) : 0;
    self->due_ns = clock_now_ns() + self->pause_ns;
    self->refusals = 0;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
    snprintf(why, sizeof why, "the front refused the login, with %s", failure.text);
    if (failure.id)
        self->feed->down(self->feed, why);
    else
        self->feed->up(self->feed);
}

static void on_subscribed(market *self, const void *record, const void *info)
{
    struct ctp_specific_instrument row;
    ctp_failure failure = ctp_api_failure(&self->api, info);
    ctp_unpack(self->library.version, CTP_SpecificInstrumentField, record, &row);
    pthread_mutex_lock(&self->lock);
    bool is_logged = failure.id && self->refusals++ < REFUSALS_LOGGED;
    pthread_mutex_unlock(&self->lock);
    if (is_logged)
        log_line("source %s gets no ticks of %s: %s", self->feed->name, row.InstrumentID, failure.text);
}

/* The first row of `logins` says who logs in. Without that key, `username` and `password_file` do. */
static int read_login(market *self)
{
    CTP_PUT(self->login.UserID, self->feed->username);
    CTP_PUT(self->login.Password, self->feed->password);
    if (!self->feed->logins[0])
        return 0;
    ctp_logins logins;
    self->file_ns = file_changed_ns(self->feed->logins);
    int result = ctp_logins_load(self->feed->logins, &logins);
    if (result == 0) {
        CTP_PUT(self->login.BrokerID, logins.items->broker);
        CTP_PUT(self->login.UserID, logins.items->user);
        CTP_PUT(self->login.Password, logins.items->password);
    }
    ctp_logins_free(&logins);
    return result;
}

/* These two let go of the lock for the library's call. */
static void log_in(market *self)
{
    if (self->feed->logins[0] && file_changed_ns(self->feed->logins) != self->file_ns) {
        struct ctp_req_user_login before = self->login;
        if (read_login(self) == 0)
            self->keeps_password = false;
        else
            self->login = before;
    }
    struct ctp_req_user_login request = self->login;
    if (self->keeps_password)
        memset(request.Password, 0, sizeof request.Password);
    self->due_ns = clock_now_ns() + ANSWER_WAIT_NS;
    pthread_mutex_unlock(&self->lock);
    int code = ctp_api_request(&self->api, CTP_MD_ReqUserLogin, CTP_ReqUserLoginField, &request, 1);
    pthread_mutex_lock(&self->lock);
    if (code != 0)
        self->due_ns = clock_now_ns() + FIRST_PAUSE_NS;
}

static void subscribe_all(market *self)
{
    typedef int (*subscriber)(void *api, char **symbols, int count);
    subscriber call = (subscriber)ctp_method(self->api.object, self->library.version, CTP_MD_SubscribeMarketData);
    self->is_subscribed = true;
    for (size_t from = 0; from < self->count && self->is_subscribed; from += SYMBOLS_PER_CALL) {
        symbol_text texts[SYMBOLS_PER_CALL];
        char *symbols[SYMBOLS_PER_CALL];
        size_t count = MIN(self->count - from, SYMBOLS_PER_CALL);
        for (size_t i = 0; i < count; i++)
            symbols[i] = memcpy(texts[i], self->symbols[from + i], sizeof *texts);
        pthread_mutex_unlock(&self->lock);
        int code = call(self->api.object, symbols, (int)count);
        pthread_mutex_lock(&self->lock);
        if (code != 0) {
            self->is_subscribed = false;
            self->due_ns = clock_now_ns() + FIRST_PAUSE_NS;
        }
    }
}

/* The library connects again by itself, but forgets the login and the subscriptions. */
static void *keep(void *argument)
{
    market *self = argument;
    int64_t silent_ns = clock_now_ns() + CONNECT_WAIT_NS;
    pthread_mutex_lock(&self->lock);
    while (!self->is_closing) {
        int64_t now_ns = clock_now_ns();
        if (!self->is_connected && now_ns >= silent_ns)
            self->feed->down(self->feed, "no front answers: it may be shut, or want another library");
        if (self->is_connected || now_ns >= silent_ns)
            silent_ns = INT64_MAX;
        bool has_work = self->is_connected && !self->is_subscribed;
        if (has_work && now_ns >= self->due_ns)
            (self->is_logged_in ? subscribe_all : log_in)(self);
        else
            ctp_condition_wait(&self->changed, &self->lock,
                               has_work ? self->due_ns : MIN(silent_ns, now_ns + LONGEST_PAUSE_NS));
    }
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

static void close_market(void *instance)
{
    market *self = instance;
    pthread_mutex_lock(&self->lock);
    self->is_closing = true;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
    if (self->has_thread)
        pthread_join(self->thread, NULL);
    ctp_api_stop(&self->api);
    pthread_cond_destroy(&self->changed);
    pthread_mutex_destroy(&self->lock);
    explicit_bzero(&self->login, sizeof self->login);
    free(self->symbols);
    free(self);
}

static int start(market *self)
{
    const tw_market_feed *feed = self->feed;
    TRY(ctp_fronts_check(feed->address));
    TRY(ctp_library_load(&self->library, feed->library, true, feed->options));
    TRY(read_login(self));
    ctp_api_init(&self->api, &self->library);
    ctp_api_hear(&self->api, CTP_MD_OnFrontConnected, on_connected);
    ctp_api_hear(&self->api, CTP_MD_OnFrontDisconnected, on_disconnected);
    ctp_api_hear(&self->api, CTP_MD_OnRspUserLogin, on_login);
    ctp_api_hear(&self->api, CTP_MD_OnRspSubMarketData, on_subscribed);
    ctp_api_hear(&self->api, CTP_MD_OnRtnDepthMarketData, on_tick);
    TRY(ctp_api_start(&self->api, feed->address));
    cpu_set_t cores;
    TRY(worker_choose_cores(NULL, 0, &cores));
    TRY(worker_start(&self->thread, "ctp-market", &cores, keep, self));
    self->has_thread = true;
    return 0;
}

static void *open_market(const tw_market_feed *feed, char *error, size_t error_size)
{
    market *self = calloc(1, sizeof *self);
    if (!self) {
        snprintf(error, error_size, "not enough memory");
        return NULL;
    }
    self->feed = feed;
    pthread_mutex_init(&self->lock, NULL);
    ctp_condition_init(&self->changed);
    if (start(self) == 0)
        return self;
    snprintf(error, error_size, "%s", error_text());
    close_market(self);
    return NULL;
}

static void subscribe(void *instance, const char *const *symbols, size_t count)
{
    market *self = instance;
    symbol_text *texts = calloc(count + 1, sizeof *texts);
    if (!texts) {
        self->feed->down(self->feed, "there is not enough memory for the list of contracts");
        return;
    }
    for (size_t i = 0; i < count; i++)
        CTP_PUT(texts[i], symbols[i]);
    pthread_mutex_lock(&self->lock);
    free(self->symbols);
    self->symbols = texts;
    self->count = count;
    self->is_subscribed = false;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
}

const tw_market_plugin ctp_market_plugin = {
    .version = TW_MARKET_VERSION, .open = open_market, .close = close_market, .subscribe = subscribe};
