/* The far end on a host of its own: it has the card stamp packets, and waits for the host that is to be measured. */
#include <arpa/inet.h>
#include <linux/net_tstamp.h>
#include <linux/sockios.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/address.h"
#include "base/error.h"
#include "base/log.h"
#include "bench/wire/far_end.h"
#include "bench/wire/network.h"
#include "bench/wire/wire.h"

static int ask_card(int fd, const char interface[IF_NAMESIZE], unsigned long question, struct hwtstamp_config *config)
{
    struct ifreq request = {.ifr_data = (void *)config};
    memcpy(request.ifr_name, interface, IF_NAMESIZE);
    return ioctl(fd, question, &request);
}

static int stamp_in_hardware(int fd, const char interface[IF_NAMESIZE])
{
    struct hwtstamp_config config = {.tx_type = HWTSTAMP_TX_ON, .rx_filter = HWTSTAMP_FILTER_ALL};
    int result = ask_card(fd, interface, SIOCSHWTSTAMP, &config) != 0 ? error_errno("%s", interface)
                 : config.rx_filter != HWTSTAMP_FILTER_ALL ? error_set(-ENOTSUP, "%s stamps only PTP", interface)
                                                           : 0;
    return result < 0 ? error_wrap(result, "hardware stamps need root, and a card that stamps every packet. "
                                           "'--stamps software' does without")
                      : 0;
}

static void interrupt(int signal_number)
{
    (void)signal_number;
}

static int serve_one(int listener, wire_lane *pattern, bool uses_hardware)
{
    struct sockaddr_in peer = {0};
    if (poll(&(struct pollfd){.fd = listener, .events = POLLIN}, 1, -1) < 0)
        return error_set(-EINTR, "stopped by a signal");
    int control = accept4(listener, (struct sockaddr *)&peer, &(socklen_t){sizeof peer}, SOCK_CLOEXEC);
    if (control < 0)
        return error_errno("cannot take the trader's call");
    pattern->near = peer.sin_addr;
    log_line("measuring %s", inet_ntoa(peer.sin_addr));
    int result = far_end_serve(control, pattern, uses_hardware);
    close(control);
    return result;
}

int wire_serve(const char *listen, const char *group, bool uses_hardware)
{
    socket_address address;
    wire_lane pattern = {0};
    if (inet_pton(AF_INET, group, &pattern.group) != 1 || !IN_MULTICAST(ntohl(pattern.group.s_addr)))
        return error_set(-EINVAL, "--group: '%s' is no IPv4 multicast group", group);
    TRY(address_resolve(listen, &address));
    uint16_t port = address_port(&address.storage);
    if (address.storage.ss_family != AF_INET || port == 0 || port > UINT16_MAX - WIRE_PATHS_MAX)
        return error_set(-EINVAL, "--serve takes an IPv4 address, and a port with %d more after it", WIRE_PATHS_MAX);
    pattern.far = ((const struct sockaddr_in *)&address.storage)->sin_addr;
    pattern.port = port + 1;
    TRY(network_find_interface(pattern.far, pattern.interface));
    int listener = address_listen(&address, 1);
    TRY(listener);

    /* A signal must still put the card's setting back, since PTP may depend on it. */
    sigaction(SIGINT, &(struct sigaction){.sa_handler = interrupt}, NULL);
    sigaction(SIGTERM, &(struct sigaction){.sa_handler = interrupt}, NULL);
    struct hwtstamp_config before = {0};
    bool restores = uses_hardware && ask_card(listener, pattern.interface, SIOCGHWTSTAMP, &before) == 0;
    int result = uses_hardware ? stamp_in_hardware(listener, pattern.interface) : 0;
    if (result == 0) {
        log_line("on the trader's host, run: tickwire bench wire --far %s", address_format(&address).text);
        result = serve_one(listener, &pattern, uses_hardware);
    }
    if (restores)
        ask_card(listener, pattern.interface, SIOCSHWTSTAMP, &before);
    close(listener);
    return result;
}
