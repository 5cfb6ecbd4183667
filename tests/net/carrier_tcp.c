/* The FIX session is on the user-space TCP, and the cases' client on the kernel's. */
#include <unistd.h>

#include "testbed.h"
#include "trade/fix/carrier.h"

static struct sockaddr_in address;
static int listener, clients[CARRIER_LINKS];
static net_connection *sessions[CARRIER_LINKS];

void carrier_start(void)
{
    bed_open("xdp");
    listener = bed_listen(FAR, FAR_IP, &address);
}

void carrier_stop(void)
{
    for (size_t link = 0; link < CARRIER_LINKS; link++)
        carrier_hang_up(link, true);
    bed_close();
}

void carrier_connect(size_t link)
{
    carrier_hang_up(link, false);
    clients[link] = bed_connect(listener, &address, (uint32_t)link, &sessions[link]);
}

void carrier_move(size_t link, bool to_session, char *bytes, size_t size)
{
    if (size == 0)
        return;
    assert_non_null(sessions[link]);
    assert_int_equal(to_session ? send(clients[link], bytes, size, 0) : net_write(sessions[link], bytes, size), size);
    memset(bytes, 0, size);
    for (int64_t since_ns = 0; size > 0; bed_wait(&since_ns)) {
        ssize_t got = to_session ? net_read(sessions[link], bytes, size) : recv(clients[link], bytes, size, 0);
        bytes += MAX(got, 0);
        size -= (size_t)MAX(got, 0);
    }
}

void carrier_hang_up(size_t link, bool by_session)
{
    char byte;
    if (!sessions[link])
        return;
    if (by_session) {
        net_hang_up(sessions[link]);
        BED_UNTIL(recv(clients[link], &byte, 1, 0) == 0);
        close(clients[link]);
    } else {
        close(clients[link]);
        BED_UNTIL(net_read(sessions[link], &byte, 1) == -EPIPE);
        net_hang_up(sessions[link]);
    }
    sessions[link] = NULL;
}
