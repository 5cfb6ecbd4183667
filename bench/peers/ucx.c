/*
 * UCX in shared memory, four ways: UCT active messages at their defaults and with queues sized for the message, and
 * UCP's tagged and active messages. All are single-threaded and polled.
 */
#include <stdio.h>
#include <ucp/api/ucp.h>

#include "bench/peers/uct_end.h"

enum { TAG = 7, HEADROOM = 64, INLINE_MAX = 4096 };

static uct_end plain, sized;
static ucp_worker_h worker;
static ucp_ep_h endpoint;

static void open_uct(uct_end *end, const char *const *settings)
{
    uct_end_open(end, "posix", settings);
    uct_end_connect(end, race_swap(&end->address, sizeof end->address));
}

static void open_plain(int side, size_t size)
{
    (void)side;
    open_uct(&plain, (const char *[]){NULL});
    RACE_CHECK(size <= plain.limits.cap.am.max_bcopy);
}

/* A longer queue for the shortest messages, slots that hold middling ones, and one segment for a long one. */
static void open_sized(int side, size_t size)
{
    char bytes[32];
    (void)side;
    snprintf(bytes, sizeof bytes, "%zu", (size_t)align_up(size + HEADROOM, CACHE_LINE));
    if (size == RACE_STREAM_SIZE)
        open_uct(&sized, (const char *[]){"UCX_POSIX_FIFO_SIZE", "2048", "UCX_POSIX_FIFO_ELEM_SIZE", "64",
                                          "UCX_POSIX_FIFO_MAX_POLL", "64", NULL});
    else
        open_uct(&sized, (const char *[]){size <= INLINE_MAX ? "UCX_POSIX_FIFO_ELEM_SIZE" : "UCX_POSIX_SEG_SIZE", bytes,
                                          "UCX_POSIX_FIFO_SIZE", size <= INLINE_MAX ? "64" : "8", NULL});
    RACE_CHECK(size <= sized.limits.cap.am.max_bcopy);
}

typedef struct {
    const void *data;
    size_t size;
} span;

static size_t pack(void *to, void *argument)
{
    const span *from = argument;
    memcpy(to, from->data, from->size);
    return from->size;
}

RACE_INLINE void send_uct(const uct_end *end, const void *data, size_t size)
{
    if (size <= end->limits.cap.am.max_short) {
        uct_end_send_short(end, data, size);
        return;
    }
    ssize_t sent;
    while ((sent = uct_ep_am_bcopy(end->endpoint, UCT_END_MESSAGE_ID, pack, &(span){data, size}, 0)) ==
           UCS_ERR_NO_RESOURCE)
        uct_iface_progress(end->iface);
    RACE_CHECK(sent == (ssize_t)size);
}

static const uct_end *playing;

RACE_INLINE void low_send(const void *data, size_t size, bool more)
{
    (void)more;
    send_uct(playing, data, size);
}

RACE_INLINE void low_receive(size_t size, uint64_t number)
{
    (void)size;
    uct_end_receive(playing, number);
}

static void play_uct(const uct_end *end, const race_round *round)
{
    playing = end;
    race_play(round, low_send, low_receive);
}

static void play_plain(const race_round *round)
{
    play_uct(&plain, round);
}

static void play_sized(const race_round *round)
{
    play_uct(&sized, round);
}

RACE_INLINE void finish(ucs_status_ptr_t request)
{
    if (!request)
        return;
    RACE_CHECK(!UCS_PTR_IS_ERR(request));
    ucs_status_t status;
    while ((status = ucp_request_check_status(request)) == UCS_INPROGRESS)
        ucp_worker_progress(worker);
    UCX_MUST(status);
    ucp_request_free(request);
}

static ucs_status_t on_active(void *unused, const void *header, size_t header_size, void *data, size_t size,
                              const ucp_am_recv_param_t *about)
{
    (void)unused, (void)header, (void)header_size, (void)about;
    race_read(data, size);
    return UCS_OK;
}

static void open_worker(void)
{
    ucp_config_t *config;
    ucp_context_h context;
    UCX_MUST(ucp_config_read(NULL, NULL, &config));
    UCX_MUST(ucp_config_modify(config, "TLS", "sm")); /* By default it also listens on every network interface. */
    ucp_params_t features = {.field_mask = UCP_PARAM_FIELD_FEATURES, .features = UCP_FEATURE_TAG | UCP_FEATURE_AM};
    UCX_MUST(ucp_init(&features, config, &context));
    ucp_config_release(config);
    ucp_worker_params_t threads = {.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE,
                                   .thread_mode = UCS_THREAD_MODE_SINGLE};
    UCX_MUST(ucp_worker_create(context, &threads, &worker));
    ucp_am_handler_param_t handler = {
        .field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_CB, .id = TAG, .cb = on_active};
    UCX_MUST(ucp_worker_set_am_recv_handler(worker, &handler));
}

static void open_ucp(int side, size_t size)
{
    (void)side, (void)size;
    if (worker)
        return;
    open_worker();
    ucp_address_t *address;
    size_t address_size;
    UCX_MUST(ucp_worker_get_address(worker, &address, &address_size));
    ucp_ep_params_t peer = {.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS,
                            .address = race_swap(address, address_size)};
    UCX_MUST(ucp_ep_create(worker, &peer, &endpoint));
    ucp_worker_release_address(worker, address);
}

/* Naming the memory's type spares UCX from finding it out. */
static const ucp_request_param_t on_host = {.op_attr_mask = UCP_OP_ATTR_FIELD_MEMORY_TYPE,
                                            .memory_type = UCS_MEMORY_TYPE_HOST};

RACE_INLINE void tagged_send(const void *data, size_t size, bool more)
{
    (void)more;
    finish(ucp_tag_send_nbx(endpoint, data, size, TAG, &on_host));
}

RACE_INLINE void tagged_receive(size_t size, uint64_t number)
{
    static _Alignas(4096) char buffer[RACE_SIZE_MAX];
    (void)number;
    finish(ucp_tag_recv_nbx(worker, buffer, size, TAG, UINT64_MAX, &on_host));
    race_read(buffer, size);
}

static void play_tagged(const race_round *round)
{
    race_play(round, tagged_send, tagged_receive);
}

/* Eager, so that the handler reads the message in place. The tagged contender covers rendezvous. */
RACE_INLINE void active_send(const void *data, size_t size, bool more)
{
    static const ucp_request_param_t eager = {.op_attr_mask = UCP_OP_ATTR_FIELD_MEMORY_TYPE | UCP_OP_ATTR_FIELD_FLAGS,
                                              .memory_type = UCS_MEMORY_TYPE_HOST,
                                              .flags = UCP_AM_SEND_FLAG_EAGER};
    (void)more;
    finish(ucp_am_send_nbx(endpoint, TAG, NULL, 0, data, size, &eager));
}

RACE_INLINE void active_receive(size_t size, uint64_t number)
{
    (void)size;
    while (race_expected <= number)
        ucp_worker_progress(worker);
}

static void play_active(const race_round *round)
{
    race_play(round, active_send, active_receive);
}

const race_contender race_peers[] = {
    {"uct", open_plain, play_plain, NULL},
    {"uct_sized", open_sized, play_sized, NULL},
    {"ucp_tag", open_ucp, play_tagged, NULL},
    {"ucp_am", open_ucp, play_active, NULL},
    {0},
};
