/*
 * The frames between roles. The real strategy library, front and core are joined by links in memory, and the input
 * adds frames to any of them, in either direction. It also plays a stranger, a gateway, the feed and an operator.
 */
#include "fuzz/support/array_log.h"
#include "fuzz/support/books.h"
#include "fuzz/support/fix_text.h"
#include "msg/named.h"
#include "trade/roles/core/state.h"
#include "trade/wire/client.h"
#include "trade/wire/replay.h"
#include "trade/wire/risk.h"

/* A step below STEP_ORDER gives its bytes as a frame to that end of a link. */
typedef enum {
    CORE_FROM_FRONT,
    FRONT_FROM_CORE,
    FRONT_FROM_STRATEGY,
    STRATEGY_FROM_FRONT,
    FRONT_FROM_STRANGER,
    CORE_FROM_GATEWAY,
    CORE_FROM_FEED,
    CORE_FROM_OPERATOR,
    STRATEGY_FROM_FEED,
    STRATEGY_FROM_REPLAY,
    STEP_ORDER, /* its size is the lots; with none, the last order is cancelled */
    STEP_WAIT,  /* its size in seconds */
    STEP_CLOCK, /* the core's wall clock steps by its first byte, in seconds */
    STEP_KINDS,
} step_kind;

enum { LINKS_MAX = 256, QUEUE_MAX = 32, TURNS_PER_STEP = 6 };

struct tw_link {
    tw_link *peer, *next_waiting;
    const char *url;  /* of a listener */
    const char *name; /* that its connector has proved */
    bool is_open;
    unsigned first, count;
    tw_msg queue[QUEUE_MAX], held;
};

static struct {
    tw_link links[LINKS_MAX], *ends[STEP_ORDER];
    size_t link_count;
    agent *core, *front;
    tw_trader *trader;
    int64_t now_ns, stepped_ns, last_order;
    uint8_t draws;
} world;

static tw_link *add_link(void)
{
    return world.link_count < LINKS_MAX ? &world.links[world.link_count++] : NULL;
}

int __wrap_tw_listen(tw_ctx *ctx, const char *url, tw_link **out)
{
    (void)ctx;
    *out = add_link();
    (*out)->url = strstr(url, "//core") ? "//core" : strstr(url, "//front") ? "//front" : "//admin";
    return 0;
}

int __wrap_tw_connect(tw_ctx *ctx, const char *url, tw_link **out)
{
    (void)ctx;
    tw_link *near = add_link(), *far = add_link();
    if (!far)
        return error_set(-EMFILE, "there are too many links");
    near->peer = far;
    far->peer = *out = near;
    near->is_open = far->is_open = true;
    far->name = strstr(url, "//admin") ? SHARED_OPERATOR : NULL;
    for (tw_link *listener = world.links; listener < near; listener++)
        if (listener->url && strstr(url, listener->url)) {
            far->next_waiting = listener->next_waiting;
            listener->next_waiting = far;
        }
    return 0;
}

int __wrap_link_listen_named(tw_ctx *ctx, const char *url, link_keyring *keyring, tw_link **out)
{
    (void)keyring;
    return __wrap_tw_listen(ctx, url, out);
}

int __wrap_link_connect_named(tw_ctx *ctx, const char *url, const char *name, const uint8_t *key, tw_link **out)
{
    (void)key;
    TRY(__wrap_tw_connect(ctx, url, out));
    (*out)->peer->name = name;
    return 0;
}

/* The stranger has proved the secret of an account that is no longer there. */
const char *__wrap_link_name(const tw_link *link)
{
    return link->name ? link->name : "A9";
}

const char *__wrap_link_peer(const tw_link *link)
{
    (void)link;
    return "pid 1";
}

bool __wrap_link_has_secret(const tw_link *link, const char *secret)
{
    (void)link, (void)secret;
    return true;
}

int __wrap_tw_subscribe(tw_ctx *ctx, const char *url, tw_link **out)
{
    return __wrap_tw_connect(ctx, url, out);
}

int __wrap_tw_accept(tw_link *listener, tw_link **out, unsigned flags)
{
    (void)flags;
    if (!(*out = listener->next_waiting))
        return -EAGAIN;
    listener->next_waiting = (*out)->next_waiting;
    return 0;
}

int __wrap_tw_send(tw_link *link, const void *data, size_t len, unsigned flags)
{
    (void)flags;
    tw_link *to = link->peer;
    if (!to->is_open || to->count == QUEUE_MAX)
        return to->is_open ? -EAGAIN : error_set(-EPIPE, "the peer closed the link");
    void *copy = malloc(len);
    REQUIRE(copy);
    to->queue[(to->first + to->count++) % QUEUE_MAX] = (tw_msg){memcpy(copy, data, len), len, 0};
    return 0;
}

int __wrap_tw_recv(tw_link *link, tw_msg *msg, unsigned flags)
{
    (void)flags;
    free((void *)link->held.data);
    link->held.data = NULL;
    if (!link->count)
        return link->peer->is_open ? -EAGAIN : error_set(-EPIPE, "the peer closed the link");
    link->count--;
    *msg = link->held = link->queue[link->first++ % QUEUE_MAX];
    return 0;
}

static void drain(tw_link *link)
{
    for (tw_msg message; link->peer && __wrap_tw_recv(link, &message, 0) == 0;)
        continue;
}

void __wrap_tw_close(tw_link *link)
{
    if (!link)
        return;
    drain(link);
    link->is_open = false;
}

#pragma GCC diagnostic ignored "-Wunused-parameter"

int __wrap_tw_open(const char *options, tw_ctx **out)
{
    *out = NULL;
    return 0;
}

int __wrap_tw_watch(tw_link *link, uint32_t events, uint64_t tag)
{
    return 0;
}

int __wrap_tw_flush(tw_link *link)
{
    return 0;
}

int __wrap_tw_stat(tw_link *link, const char *key, int64_t *value)
{
    *value = link->is_open;
    return 0;
}

int __wrap_clock_gettime(clockid_t clock, struct timespec *out)
{
    *out = (struct timespec){world.now_ns / NS_PER_S, world.now_ns % NS_PER_S};
    return 0;
}

void __wrap_randombytes_buf(void *bytes, size_t size)
{
    memset(bytes, ++world.draws | 0x80, size);
}

/* A strategy's counters are announced on a socket. It trades without them too. */
int __wrap_counters_open(counters_file *self, uint64_t cluster_id, const char *name, const char *path, size_t stamps)
{
    *self = (counters_file){0};
    return -ENOTSUP;
}

uint32_t __wrap_trace_host(void)
{
    return 1;
}

/* Clearing these at their real sizes would take most of each run. */

int __real_outbox_open(outbox *self, uint64_t capacity, size_t message_max);
int __wrap_outbox_open(outbox *self, uint64_t capacity, size_t message_max)
{
    return __real_outbox_open(self, MIN(capacity, 64), message_max);
}

int __real_report_log_open(report_log *self);
int __wrap_report_log_open(report_log *self)
{
    static report_log only;
    fuzz_allows_large_tables = true;
    REQUIRE(only.tables || __real_report_log_open(&only) == 0);
    fuzz_allows_large_tables = false;
    *self = only;
    for (uint32_t account = 0; account < 64; account++)
        report_log_forget(self, account);
    return 0;
}

void __wrap_report_log_close(report_log *self)
{
}

static void poll_strategy(void)
{
    tw_trader_event event;
    char text[256];
    if (!SUCCEEDS(tw_trader_login(world.trader, "A1", "secret-one", 0), ""))
        return;
    for (int got; SUCCEEDS(got = tw_trader_poll(world.trader, &event, 0), "") && got;) {
        REQUIRE(!event.tick != !event.report);
        if (event.tick)
            REQUIRE(strlen(event.tick->symbol) < TW_SYMBOL_SIZE);
        else
            REQUIRE(tw_report_explain(event.report, text, sizeof text) >= 0);
    }
}

static void take_turns(int count)
{
    for (int i = 0; i < count; i++) {
        world.now_ns += NS_PER_MS;
        agent_turn turn = {world.now_ns, world.now_ns, .chores = true};
        poll_strategy();
        SUCCEEDS(world.front->poll(world.front, &turn), "");
        turn.wall_ns += world.stepped_ns;
        REQUIRE_OK(world.core->poll(world.core, &turn));
        world.core->rehearse(world.core, &turn);
    }
}

/* No frame from a strategy or a stranger may act for an account that did not log in. */
static bool is_front_forged;

static void check_core(void *context)
{
    const core *counter = partition_core(((server *)context)->state);
    core_account other = {0};
    fuzz_check_books(counter);
    if (core_find_account(counter, "A2") >= 0)
        core_get_account(counter, (uint32_t)core_find_account(counter, "A2"), &other);
    REQUIRE(is_front_forged || other.totals.orders + other.totals.rejected + other.totals.cancels == 0);
}

static void play(step_kind end, const char *url, peer_kind kind)
{
    tw_link *link;
    frame_head hello = frame_make(FRAME_HELLO, kind, 0, 0);
    REQUIRE_OK(__wrap_tw_connect(NULL, url, &link));
    if (kind != PEER_UNKNOWN)
        __wrap_tw_send(link, &hello, sizeof hello, 0);
    world.ends[end] = link->peer;
}

static void start(cluster *layout, bool in_replay)
{
    static const char file[] = "[cluster]\ndir = .\nkey_file = k\nadmin_key_file = a\naccounts = accounts.csv\n"
                               "max_accounts = 2\nmax_instruments = 4\nmax_orders = 16\nrules = check_hours=no\n"
                               "instruments = contracts.csv\n"
                               "[front]\nlisten = shm://front\n[core]\nlisten = shm://core\nadmin = shm://admin\n"
                               "[gateway]\n[venue]\naddress = 127.0.0.1:9\n";
    static const char accounts[] = "id,cash,secret\nA1,1000000,secret-one\nA2,1000000,secret-two\n";
    static const char contracts[] = "symbol,multiplier,price_tick,margin\nrb2505,10,1,7%\n";
    static const char key[] = "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef\n";
    fuzz_file("/site/k", (fuzz_input){(const uint8_t *)key, strlen(key)});
    fuzz_file("/site/a", (fuzz_input){(const uint8_t *)key, strlen(key)});
    fuzz_file("/site/contracts.csv", (fuzz_input){(const uint8_t *)contracts, strlen(contracts)});
    fuzz_file("/site/accounts.csv", (fuzz_input){(const uint8_t *)accounts, strlen(accounts)});
    REQUIRE_OK(cluster_load(fuzz_file("/site/cluster.ini", (fuzz_input){(const uint8_t *)file, strlen(file)}), layout));
    static agent *no_gateway;
    agent_setup setup = {.cluster = layout, .role = cluster_next(layout, SECTION_CORE, NULL), .gateway = &no_gateway};
    array_log_start(check_core);
    REQUIRE_OK(core_agent_open(&setup, &world.core));
    setup.role = cluster_next(layout, SECTION_FRONT, NULL);
    tw_link *to_core = &world.links[world.link_count];
    REQUIRE_OK(front_agent_open(&setup, &world.front));
    world.ends[FRONT_FROM_CORE] = to_core;
    world.ends[CORE_FROM_FRONT] = to_core->peer;

    world.ends[STRATEGY_FROM_FEED] = &world.links[world.link_count];
    REQUIRE_OK(tw_trader_open(in_replay ? "front=shm://front feed=shm://ticks replay=shm://replay"
                                        : "front=shm://front feed=shm://ticks",
                              &world.trader));
    REQUIRE_OK(tw_trader_subscribe(world.trader, "rb2505"));
    tw_link *to_front = &world.links[world.link_count];
    poll_strategy();
    world.ends[STRATEGY_FROM_FRONT] = to_front;
    world.ends[STRATEGY_FROM_REPLAY] = in_replay ? to_front + 2 : world.ends[STRATEGY_FROM_FEED];
    world.ends[FRONT_FROM_STRATEGY] = to_front->peer;

    play(FRONT_FROM_STRANGER, "shm://front", PEER_UNKNOWN);
    play(CORE_FROM_GATEWAY, "shm://core", PEER_GATEWAY);
    play(CORE_FROM_FEED, "shm://core", PEER_FEED);
    play(CORE_FROM_OPERATOR, "shm://admin", PEER_UNKNOWN);
}

static void take_step(step_kind kind, const fuzz_step *step)
{
    is_front_forged |= kind == CORE_FROM_FRONT || kind == FRONT_FROM_CORE;
    if (kind < STEP_ORDER)
        __wrap_tw_send(world.ends[kind]->peer, step->data, step->size, 0);
    else if (kind == STEP_WAIT)
        world.now_ns += (int64_t)step->size * NS_PER_S;
    else if (kind == STEP_CLOCK)
        world.stepped_ns += step->size ? (int8_t)step->data[0] * NS_PER_S : 0;
    else if (step->size)
        world.last_order =
            tw_trader_order(world.trader, "rb2505", TW_BUY, TW_OPEN, (int32_t)step->size, 3500 * TW_PRICE_SCALE, 0);
    else
        tw_trader_cancel(world.trader, (uint64_t)world.last_order);
    take_turns(TURNS_PER_STEP);
    for (step_kind played = FRONT_FROM_STRANGER; played < STEP_ORDER; played++)
        drain(world.ends[played]->peer);
}

void fuzz_one(fuzz_input input)
{
    static cluster layout;
    uint8_t options = fuzz_byte(&input);
    memset(&world, 0, sizeof world);
    is_front_forged = false;
    world.now_ns = FUZZ_FIX_TIME_NS;
    start(&layout, options & 1);
    if (!(options & 2)) {
        take_turns(4 * TURNS_PER_STEP);
        REQUIRE_OK(tw_trader_login(world.trader, "A1", "secret-one", 0));
    }
    for (fuzz_step step = {0}; fuzz_next_step(&input, &step);)
        take_step(step.kind % STEP_KINDS, &step);
    tw_trader_close(world.trader);
    world.front->close(world.front);
    world.core->close(world.core);
    for (size_t i = 0; i < world.link_count; i++)
        drain(&world.links[i]);
    cluster_free(&layout);
}

#define SEED(end, type, ...) fuzz_seed_step(end, &(type){__VA_ARGS__}, sizeof(type))

static void seed_frame(step_kind end, frame_head head, const void *body, size_t size)
{
    uint8_t bytes[512];
    memcpy(mempcpy(bytes, &head, sizeof head), body, size);
    fuzz_seed_step(end, bytes, sizeof head + size);
}

static void seed_venue_input(uint64_t number, venue_input_kind kind, const char *line)
{
    size_t size;
    char body[400] = {(char)kind};
    char *message = fuzz_fix_message((fuzz_input){(const uint8_t *)line, strlen(line)}, false,
                                     "49=SHFE|56=TW0|52=" FUZZ_FIX_TIME "|", &size);
    memcpy(body + 8, message, size);
    seed_frame(CORE_FROM_GATEWAY, frame_make(FRAME_VENUE_INPUT, EXCHANGE_SHFE, 1, number), body,
               8 + (*line ? size : 0));
    free(message);
}

static void seed_start(const char *name, uint8_t options)
{
    fuzz_seed(name);
    fuzz_seed_bytes(&options, 1);
    record_tick tick = {FUZZ_FIX_TIME_NS, {"rb2505", 35000000, 37000000, 33000000, 35000000, 20181012, 0}};
    seed_frame(CORE_FROM_FEED, frame_make(FRAME_FEED_RECORD, RECORD_TICK, 0, 1), &tick, sizeof tick);
}

/* Sends one member as an act, first as a dry run. */
static void seed_act(unsigned type, record_act head, unsigned member_type, const void *data, size_t length)
{
    struct {
        record_member member;
        char data[sizeof(record_account_terms)];
    } part = {.member = {(uint16_t)member_type, (uint16_t)length, 0}};
    memcpy(part.data, data, length);
    head.staged_bytes = sizeof part.member + length;
    for (uint32_t is_dry = 2; is_dry-- > 0;) {
        seed_frame(CORE_FROM_OPERATOR, frame_make(FRAME_ADMIN_PART, 0, 0, 0), &part, head.staged_bytes);
        SEED(CORE_FROM_OPERATOR, act_frame, frame_make(FRAME_ADMIN_ACT, (uint16_t)type, is_dry, 0), head);
    }
}

#define SEED_RECORD(type, record, ...)                                                                                 \
    seed_frame(CORE_FROM_OPERATOR, frame_make(FRAME_ADMIN_RECORD, type, 0, 0), &(record){__VA_ARGS__}, sizeof(record))

static void seed_acts(void)
{
    seed_start("acts", 0);
    for (unsigned part = REFERENCE_SUMMARY; part <= REFERENCE_MESSAGE_FEES; part++)
        seed_frame(CORE_FROM_OPERATOR, frame_make(FRAME_ADMIN_REFERENCE, (uint16_t)part, 0, 0), "", 0);
    /* One of these has the revision that the set-up left. */
    for (uint64_t revision = 5; revision <= 7; revision++)
        seed_act(RECORD_APPLY, (record_act){.revision = revision}, RECORD_CLOSE_ACCOUNT, &(record_target){"A2"},
                 sizeof(record_target));
    SEED_RECORD(RECORD_TRADE, record_trade, "A1", {"rb2505", 35000000, 2, TW_BUY, TW_OPEN, 0, 0}, .trade_id = "P");
    SEED_RECORD(RECORD_BUST, record_bust, "A1", .trade_id = "P");
    SEED_RECORD(RECORD_ADJUST, record_adjust, "A1", "rb2505", TW_NO_PRICE, .today = {1});
    SEED_RECORD(RECORD_OPERATOR_ORDER, record_operator_order, "A1", {"rb2505", 35000000, 1, TW_BUY, TW_OPEN, 0, 0});
    SEED_RECORD(RECORD_LIQUIDATE, record_liquidate, "A1", .step = LIQUIDATE_CANCEL);
    seed_frame(CORE_FROM_OPERATOR, frame_make(FRAME_ADMIN_RISK, RISK_LIST, 0, 0), "", 0);
    seed_frame(CORE_FROM_OPERATOR, frame_make(FRAME_ADMIN_RISK, RISK_SHEET, 0, 0), &(record_target){"A1"},
               sizeof(record_target));
    seed_frame(CORE_FROM_OPERATOR, frame_make(FRAME_ADMIN_RISK, RISK_PLAN, 0, 0), &(liquidation_query){"A1", 5, 0},
               sizeof(liquidation_query));
    for (uint32_t amends = 0; amends <= ACT_AMEND; amends += ACT_AMEND)
        seed_act(RECORD_SETTLEMENT, (record_act){.flags = ACT_FORCE | amends}, RECORD_SETTLE_PRICE,
                 &(record_settle_price){"rb2505", 35000000 + amends}, sizeof(record_settle_price));
    fuzz_seed_step(STEP_CLOCK, "\x70", 1);
    fuzz_seed_step(STEP_ORDER, "a", 1);
    fuzz_seed_step(STEP_CLOCK, "\x90", 1);
    SEED_RECORD(RECORD_ACKNOWLEDGE, record_acknowledge, 2, "seen");
    seed_frame(CORE_FROM_OPERATOR, frame_make(FRAME_ADMIN_STATUS, 0, 0, 0), "", 0);
}

void fuzz_write_seeds(void)
{
    seed_start("trading", 0);
    SEED(CORE_FROM_GATEWAY, venue_state_frame, .head = frame_make(FRAME_VENUE_STATE, 0, 0, 0));
    seed_venue_input(2, VENUE_INPUT_CONNECTED, "");
    seed_venue_input(3, VENUE_INPUT_MESSAGE, "35=A|34=1|98=0|108=30|");
    fuzz_seed_step(STEP_ORDER, "ab", 2);
    seed_venue_input(4, VENUE_INPUT_MESSAGE, "35=8|34=2|11=00000000010000000001|150=F|39=1|17=T|32=1|31=3500|");
    fuzz_seed_step(STEP_ORDER, "", 0);
    SEED(CORE_FROM_GATEWAY, venue_state_frame, frame_make(FRAME_VENUE_STATE, 0, 0, 0), {{1, 1}});
    SEED(CORE_FROM_FEED, sync_frame, frame_make(FRAME_SYNC, SYNC_VENUES, 0, 1), .account_count = 1);
    seed_venue_input(5, VENUE_INPUT_DISCONNECTED, "");
    fuzz_seed_step(STEP_WAIT, "ten seconds", 10);

    seed_start("operator", 0);
    seed_frame(CORE_FROM_OPERATOR, frame_make(FRAME_ADMIN_STATUS, 0, 0, 0), "", 0);
    seed_frame(CORE_FROM_OPERATOR, frame_make(FRAME_ADMIN_HANDOVER, 0, 0, 0), "core-b", 7);
    seed_frame(CORE_FROM_OPERATOR, frame_make(FRAME_ADMIN_RECORD, RECORD_DEPOSIT, 0, 0), &(record_deposit){"A1", 5},
               sizeof(record_deposit));
    seed_frame(CORE_FROM_FEED, frame_make(FRAME_FEED_ATTACH, 0, 0, 0), "", 0);

    seed_acts();

    seed_start("strategy", 0);
    seed_frame(FRONT_FROM_STRANGER, frame_make(FRAME_LOGIN, 0, 0, 0), "", 0);
    SEED(FRONT_FROM_STRATEGY, request_frame, frame_make(FRAME_ORDER, 0, 1, 3),
         .order = {.symbol = "rb2505", .price = 35000000, .lots = 1, .side = TW_BUY, .offset = TW_OPEN});
    SEED(FRONT_FROM_STRATEGY, attach_frame, frame_make(FRAME_ATTACH, 0, 0, 0), "A2", 7, 1, .is_new = 1);
    SEED(CORE_FROM_FRONT, attach_frame, frame_make(FRAME_ATTACH, 0, 0, 0), "A2", 7, .attempt = 1);

    seed_start("library", 0);
    SEED(STRATEGY_FROM_FEED, tick_frame, frame_make(FRAME_TICK, 0, 0, 1), .tick.symbol = "rb2505");
    SEED(STRATEGY_FROM_FRONT, report_frame, frame_make(FRAME_REPORT, 0, 0, 0),
         {.number = 3, .symbol = "rb2505", .kind = TW_REPORT_ORDER, .state = TW_REJECTED, .reason = 5, .rule = 9});
    seed_frame(STRATEGY_FROM_FRONT, frame_make(FRAME_DETACH, REFUSAL_BEHIND, 0, 0), "", 0);
    seed_frame(FRONT_FROM_CORE, frame_make(FRAME_PRIMARY, 0, 0, 0), "", 0);
    seed_frame(FRONT_FROM_CORE, frame_make(FRAME_PRIMARY, 0, 0, 2), "", 0);

    seed_start("replay", 1);
    seed_frame(STRATEGY_FROM_REPLAY, frame_make(FRAME_START, 1, 0, 0), "", 0);
    SEED(STRATEGY_FROM_REPLAY, turn_frame, frame_make(FRAME_TURN, 0, 0, 0), 2, 0);
    fuzz_seed_step(STEP_ORDER, "a", 1);
    seed_frame(STRATEGY_FROM_REPLAY, frame_make(FRAME_END, 0, 0, 0), "", 0);

    seed_start("early", 2);
    seed_frame(STRATEGY_FROM_FRONT, frame_make(FRAME_WELCOME, 0, 0, 0), "", 0);
}
