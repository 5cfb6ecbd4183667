/* The least that a trader on kernel sockets can do: spin on one socket, and write fixed bytes to the other. */
#include <netinet/tcp.h>
#include <signal.h>
#include <unistd.h>

#include "base/error.h"
#include "bench/wire/market.h"
#include "bench/wire/traders.h"
#include "trade/fix/order.h"

static int join(const wire_lane *lane)
{
    struct sockaddr_in group = {.sin_family = AF_INET, .sin_port = htons(lane->port), .sin_addr = lane->group};
    struct ip_mreq request = {.imr_multiaddr = lane->group, .imr_interface = lane->near};
    int fd = socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || bind(fd, (struct sockaddr *)&group, sizeof group) != 0 ||
        setsockopt(fd, IPPROTO_IP, IP_ADD_MEMBERSHIP, &request, sizeof request) != 0)
        return error_errno("cannot join the group");
    return fd;
}

static int dial(const wire_lane *lane)
{
    struct sockaddr_in far = {.sin_family = AF_INET, .sin_port = htons(lane->port), .sin_addr = lane->far};
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) != 0 ||
        connect(fd, (struct sockaddr *)&far, sizeof far) != 0)
        return error_errno("cannot connect to the far end");
    return fd;
}

/* As long as the one that Tickwire sends. */
static size_t write_order(char out[FIX_WRITE_MAX])
{
    fix_writer writer;
    fix_writer_init(&writer, &(fix_identity){.sender = WIRE_TRADER, .target = WIRE_EXCHANGE});
    fix_stamp stamp = {.time_ns = clock_wall_ns(), .seq = 1000, .type = FIX_NEW_ORDER};
    venue_command order = {.order_id = 1,
                           .request = 1000,
                           .price = wire_ask(0),
                           .symbol = WIRE_SYMBOL,
                           .account = "A1",
                           .lots = 1,
                           .side = TW_BUY,
                           .offset = TW_OPEN,
                           .flags = TW_FAK};
    return fix_write_command(&writer, out, &stamp, 0, &order);
}

int bare_run(const wire_lane *lane, int core, call_log *calls)
{
    char order[FIX_WRITE_MAX], report[FIX_MESSAGE_MAX];
    size_t size = write_order(order);
    signal(SIGTERM, SIG_DFL);
    TRY(cpu_pin(core));
    int ticks = join(lane);
    TRY(ticks);
    int orders = dial(lane);
    TRY(orders);
    for (tw_tick tick;;) {
        if (recv(ticks, &tick, sizeof tick, 0) != sizeof tick)
            continue;
        call_log_note(calls, tick.volume);
        if (send(orders, order, size, MSG_NOSIGNAL) != (ssize_t)size)
            return error_errno("cannot send an order");
        ssize_t got;
        while ((got = recv(orders, report, sizeof report, MSG_DONTWAIT)) < 0 && errno == EAGAIN)
            continue;
        if (got <= 0)
            return error_set(-EPIPE, "the far end has gone");
    }
}
