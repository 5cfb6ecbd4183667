/*
 * Prints what a 32-byte message costs on rdma:// and on a bare verbs loop, by SEND and by WRITE, as JSON. Run it with
 * `lab/run.sh -i`, where a nanosecond is one instruction, and with librdma_in_order.so preloaded. One thread plays both
 * ends, so a figure covers the sender, the receiver and the Soft-RoCE driver. The bare loops are tuned ones: inline,
 * with few signals, and receives posted in batches.
 */
#include <arpa/inet.h>
#include <rdma/rdma_cma.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/common.h"
#include "tickwire/msg.h"

enum { SIZE = 32, DEPTH = 64, BATCH = 16, SIGNAL_INTERVAL = 32, MESSAGES = 2048, ROUNDS = 3, PORT = 7100 };

#define CHECK(condition) (LIKELY(condition) ? (void)0 : die(#condition))

typedef struct {
    struct ibv_qp *queues;
    struct ibv_recv_wr receives[BATCH];
    struct ibv_sge slot, buffer, stamped_buffer;
    struct ibv_send_wr send, write;
    unsigned sent, received;
} bare_end;

typedef struct {
    char bytes[SIZE];
    uint64_t number;
} stamped;

static char payload[SIZE];
static stamped outgoing;
static volatile stamped landing;
static struct ibv_cq *completions;
static bare_end bare_ends[2];
static tw_link *links[2];

static _Noreturn void die(const char *condition)
{
    fprintf(stderr, "%s failed: errno %d, '%s'\n", condition, errno, tw_last_error());
    exit(1);
}

static struct rdma_cm_id *await_event(struct rdma_event_channel *channel, enum rdma_cm_event_type type)
{
    struct rdma_cm_event *event;
    CHECK(rdma_get_cm_event(channel, &event) == 0 && event->event == type);
    struct rdma_cm_id *id = event->id;
    rdma_ack_cm_event(event);
    return id;
}

static void bare_repost(bare_end *end)
{
    struct ibv_recv_wr *refused;
    CHECK(ibv_post_recv(end->queues, end->receives, &refused) == 0);
}

static void bare_open(bare_end *end, struct rdma_cm_id *id)
{
    if (!completions)
        completions = ibv_create_cq(id->verbs, 4 * DEPTH, NULL, NULL, 0);
    struct ibv_mr *region =
        ibv_reg_mr(id->pd, (void *)&landing, sizeof landing, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE);
    struct ibv_qp_init_attr wish = {.send_cq = completions,
                                    .recv_cq = completions,
                                    .qp_type = IBV_QPT_RC,
                                    .cap = {DEPTH, DEPTH, 1, 1, sizeof outgoing}};
    CHECK(completions && region && rdma_create_qp(id, NULL, &wish) == 0);
    *end = (bare_end){.queues = id->qp,
                      .slot = {(uintptr_t)&landing, SIZE, region->lkey},
                      .buffer = {(uintptr_t)payload, SIZE, 0},
                      .send = {.sg_list = &end->buffer, .num_sge = 1, .opcode = IBV_WR_SEND},
                      .stamped_buffer = {(uintptr_t)&outgoing, sizeof outgoing, 0},
                      .write = {.sg_list = &end->stamped_buffer,
                                .num_sge = 1,
                                .opcode = IBV_WR_RDMA_WRITE,
                                .wr.rdma = {(uintptr_t)&landing, region->rkey}}};
    for (int at = 0; at < BATCH; at++)
        end->receives[at] = (struct ibv_recv_wr){
            .next = at + 1 < BATCH ? &end->receives[at + 1] : NULL, .sg_list = &end->slot, .num_sge = 1};
    for (int posted = 0; posted < DEPTH; posted += BATCH)
        bare_repost(end);
}

static void bare_connect(const char *ip)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(PORT + 1), .sin_addr = {inet_addr(ip)}};
    struct rdma_event_channel *channel = rdma_create_event_channel();
    struct rdma_cm_id *listener, *near, *far;
    struct rdma_conn_param terms = {.retry_count = 6};
    CHECK(channel && !rdma_create_id(channel, &listener, NULL, RDMA_PS_TCP) &&
          !rdma_create_id(channel, &near, NULL, RDMA_PS_TCP));
    CHECK(!rdma_bind_addr(listener, (struct sockaddr *)&address) && !rdma_listen(listener, 1));
    CHECK(!rdma_resolve_addr(near, NULL, (struct sockaddr *)&address, 2000));
    CHECK(!rdma_resolve_route(await_event(channel, RDMA_CM_EVENT_ADDR_RESOLVED), 2000));
    bare_open(&bare_ends[0], await_event(channel, RDMA_CM_EVENT_ROUTE_RESOLVED));
    CHECK(!rdma_connect(near, &terms));
    bare_open(&bare_ends[1], far = await_event(channel, RDMA_CM_EVENT_CONNECT_REQUEST));
    CHECK(!rdma_accept(far, &terms));
    await_event(channel, RDMA_CM_EVENT_ESTABLISHED);
    await_event(channel, RDMA_CM_EVENT_ESTABLISHED);
}

static void bare_send(int from)
{
    bare_end *sender = &bare_ends[from], *receiver = &bare_ends[!from];
    struct ibv_send_wr *refused;
    struct ibv_wc completion;
    sender->send.send_flags = IBV_SEND_INLINE | (++sender->sent % SIGNAL_INTERVAL ? 0 : IBV_SEND_SIGNALED);
    CHECK(ibv_post_send(sender->queues, &sender->send, &refused) == 0);
    do {
        while (ibv_poll_cq(completions, 1, &completion) == 0)
            continue;
        CHECK(completion.status == IBV_WC_SUCCESS);
    } while (completion.opcode != IBV_WC_RECV);
    if (++receiver->received % BATCH == 0)
        bare_repost(receiver);
}

static void bare_write(int from)
{
    bare_end *sender = &bare_ends[from];
    struct ibv_send_wr *refused;
    struct ibv_wc completion;
    bool signalled = ++sender->sent % SIGNAL_INTERVAL == 0;
    sender->write.send_flags = IBV_SEND_INLINE | (signalled ? IBV_SEND_SIGNALED : 0);
    outgoing.number++;
    CHECK(ibv_post_send(sender->queues, &sender->write, &refused) == 0);
    while (landing.number != outgoing.number)
        continue;
    while (signalled && ibv_poll_cq(completions, 1, &completion) == 0)
        continue;
}

static tw_ctx *link_connect(const char *ip, const char *delivery)
{
    char url[96];
    tw_ctx *ctx;
    tw_link *listener;
    snprintf(url, sizeof url, "rdma://%s:%d?delivery=%s", ip, PORT, delivery);
    CHECK(!tw_open(NULL, &ctx) && !tw_listen(ctx, url, &listener) && !tw_connect(ctx, url, &links[0]));
    CHECK(!tw_accept(listener, &links[1], TW_WAIT));
    for (int from = 0; from < 2; from++)
        CHECK(!tw_send(links[from], payload, SIZE, TW_WAIT) && !tw_recv(links[!from], &(tw_msg){0}, TW_WAIT));
    int64_t deadline_ns = clock_now_ns() + 10 * NS_PER_S;
    for (int end = 0; end < 2 && *delivery == 'w'; end++)
        for (int64_t one_sided = 0; !one_sided; tw_poll(ctx, NULL, 0, NS_PER_MS))
            CHECK(!tw_stat(links[end], "rdma_one_sided", &one_sided) && clock_now_ns() < deadline_ns);
    return ctx;
}

static void link_message(int from)
{
    tw_msg message;
    int result;
    CHECK(tw_send(links[from], payload, SIZE, 0) == 0);
    while ((result = tw_recv(links[!from], &message, 0)) == -EAGAIN)
        continue;
    CHECK(result == 0 && message.len == SIZE);
}

/* The least of several rounds, since the kernel's own timers add to some. */
static int64_t measure(void (*message)(int from))
{
    int64_t least_ns = INT64_MAX;
    for (int round = 0; round < ROUNDS; round++) {
        int64_t start_ns = clock_now_ns();
        for (int count = 0; count < MESSAGES; count++)
            message(count & 1);
        int64_t spent_ns = clock_now_ns() - start_ns;
        least_ns = MIN(least_ns, spent_ns);
    }
    return least_ns / MESSAGES;
}

static void compare(const char *ip, const char *delivery, void (*bare_message)(int from))
{
    tw_ctx *ctx = link_connect(ip, delivery);
    long long bare = measure(bare_message), link = measure(link_message);
    printf("\"%s\": {\"bare\": %lld, \"link\": %lld, \"added\": %lld}", delivery, bare, link, link - bare);
    tw_destroy(ctx);
}

int main(int argc, char **argv)
{
    const char *ip = argc > 1 ? argv[1] : "10.77.0.1";
    bare_connect(ip);
    printf("{");
    compare(ip, "send", bare_send);
    printf(", ");
    compare(ip, "write", bare_write);
    printf("}\n");
    return 0;
}
