/* Reads the cards and their ports. */
#include <infiniband/verbs.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/error.h"
#include "base/number.h"
#include "fabric/host/checks.h"

enum { ROCE_HEADER_BYTES = 96 };

static const char *read_name(host *self, const char *folder, const char *name)
{
    const char *text = tree_text(&self->tree, TEXT("%s/%s", folder, name));
    return text && text[0] ? text : NULL;
}

static const char *read_port_file(host *self, const port_state *port, const char *name)
{
    const char *text = read_name(self, port->path, name);
    if (!text)
        tree_reject(&self->tree, TEXT("%s/%s", port->path, name), "it is absent or empty");
    return text;
}

/* "4: ACTIVE" gives "ACTIVE". */
static void read_label(host *self, const port_state *port, const char *name, char out[HOST_NAME_SIZE])
{
    const char *text = read_port_file(self, port, name), *colon = text ? strstr(text, ": ") : NULL;
    snprintf(out, HOST_NAME_SIZE, "%s", colon ? colon + 2 : text ? text : "unknown");
}

static void read_rate(host *self, port_state *port)
{
    const char *path = TEXT("%s/rate", port->path);
    int64_t mbps;
    /* Some drivers refuse to give the rate of a port that has no link. */
    if (strcmp(port->shown.state, "DOWN") == 0 && !tree_peek(&self->tree, path))
        return;
    const char *text = read_port_file(self, port, "rate");
    if (text && decimal_parse(text, strcspn(text, " "), 3, &mbps) >= 0 && mbps >= 0 && strcasestr(text, " Gb/s")) {
        port->shown.rate_mbps = mbps;
        port->is_narrow = strstr(text, "(1X");
    } else {
        tree_reject(&self->tree, path, "it holds no rate");
    }
}

static const char *ask_mtu(host *self, const host_port *port)
{
    const char *answer = NULL;
    struct ibv_device **devices = ibv_get_device_list(NULL);
    for (struct ibv_device **each = devices; each && *each; each++) {
        struct ibv_context *context = strcmp(ibv_get_device_name(*each), port->device) ? NULL : ibv_open_device(*each);
        struct ibv_port_attr attributes;
        if (!context)
            continue;
        if (ibv_query_port(context, (uint8_t)port->number, &attributes) == 0)
            answer = TEXT("%d", 128 << attributes.active_mtu);
        ibv_close_device(context);
    }
    if (devices)
        ibv_free_device_list(devices);
    return answer;
}

/* No file holds it. Where the card cannot be asked, RoCE's follows from the interface's. */
static void read_mtu(host *self, port_state *port)
{
    host_port *shown = &port->shown;
    const char *text =
        tree_note(&self->tree, TEXT("mtu/%s", port->name), tree_is_live(&self->tree) ? ask_mtu(self, shown) : NULL);
    int64_t link_mtu;
    if (text && integer_parse(text, 256, 4096, &link_mtu) == 0)
        shown->mtu = link_mtu;
    else if (port->is_roce && shown->interface[0] &&
             tree_number(&self->tree, TEXT("sys/class/net/%s/mtu", shown->interface), &link_mtu))
        for (int64_t size = 256; size <= 4096 && size + ROCE_HEADER_BYTES <= link_mtu; size *= 2)
            shown->mtu = size;
}

static int read_port(host *self, host_card *card, int number)
{
    if (array_reserve(&self->ports, &self->port_capacity, self->port_count + 1, sizeof *self->ports) < 0)
        return error_set(-ENOMEM, "not enough memory for the ports");
    port_state *port = &self->ports[self->port_count++];
    host_port *shown = &port->shown;
    *port = (port_state){
        .shown = {.number = number, .rate_mbps = HOST_UNKNOWN, .mtu = HOST_UNKNOWN, .gid_index = HOST_UNKNOWN},
        .card = card,
        .path = TEXT("%s/ports/%d", card->path, number),
        .name = TEXT("%s/%d", card->name, number),
    };
    snprintf(shown->device, sizeof shown->device, "%s", card->name);
    read_label(self, port, "state", shown->state);
    read_label(self, port, "phys_state", shown->physical_state);
    read_label(self, port, "link_layer", shown->link_layer);
    port->is_active = strcmp(shown->state, "ACTIVE") == 0;
    port->is_roce = !card->is_iwarp && strcmp(shown->link_layer, "Ethernet") == 0;
    port->is_infiniband = !card->is_iwarp && strcmp(shown->link_layer, "InfiniBand") == 0;
    card->is_active |= port->is_active;
    read_rate(self, port);
    port->link_rate_mbps = shown->rate_mbps;
    host_read_addresses(self, port);
    read_mtu(self, port);
    return host_read_counters(self, port);
}

static void read_identity(host *self, host_card *card)
{
    const char *type = read_name(self, card->path, "node_type"), *pci = TEXT("%s/device", card->path);
    card->is_iwarp = type && strstr(type, "RNIC");
    card->is_software = read_name(self, card->path, "parent");
    card->board = read_name(self, card->path, "board_id");
    card->firmware = read_name(self, card->path, "fw_ver");
    if (card->is_software || !tree_has_folder(&self->tree, pci))
        return;
    card->pci = pci;
    tree_number(&self->tree, TEXT("%s/numa_node", pci), &card->numa_node);
    card->driver = host_field(self, read_name(self, pci, "uevent"), "DRIVER=");
    if (card->driver)
        card->driver_version = read_name(self, TEXT("sys/module/%s", host_word(self, card->driver)), "version");
    /* The kernel's own drivers have no version but the kernel's. */
    if (card->driver && !card->driver_version)
        card->driver_version = read_name(self, "proc/sys/kernel", "osrelease");
}

int host_read_cards(host *self)
{
    tree_folder devices = tree_list(&self->tree, "sys/class/infiniband");
    self->cards = calloc(devices.count + 1, sizeof *self->cards);
    if (!self->cards)
        return error_set(-ENOMEM, "not enough memory for the cards");
    FOR_EACH_NAME (name, devices) {
        const char *path = TEXT("sys/class/infiniband/%s", name);
        if (!tree_has_folder(&self->tree, path))
            continue;
        host_card *card = &self->cards[self->card_count++];
        *card = (host_card){.name = name, .path = path, .numa_node = HOST_UNKNOWN};
        read_identity(self, card);
        tree_folder ports = tree_list(&self->tree, TEXT("%s/ports", path));
        if (!ports.count)
            tree_reject(&self->tree, TEXT("%s/ports", path), "it lists no port");
        int64_t number;
        FOR_EACH_NAME (port, ports)
            if (integer_parse(port, 0, UINT8_MAX, &number) == 0)
                TRY(read_port(self, card, (int)number));
    }
    host_read_bonds(self);
    return 0;
}
