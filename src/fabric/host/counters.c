/* A port's counters: how wide each is, and what it means when one rises. */
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "fabric/host/checks.h"

typedef struct {
    const char *name;
    int bits; /* in counters/, where it stops at its maximum; 32 may also be 64 */
    const char *meaning;
} counter_kind;

static const char damaged[] = "the cable or a transceiver damages packets";
static const char lost[] = "packets were lost or reordered, and sent again";
static const char no_receive[] = "a receiver had no buffer posted";
static const char wrong_partition[] = "packets had a P_Key that the port may not use";
static const char gave_up[] = "a connection ran out of retries";

static const counter_kind kinds[] = {
    {"local_link_integrity_errors", 4, damaged},
    {"excessive_buffer_overrun_errors", 4, "the port's receive buffer overflowed"},
    {"link_error_recovery", 8, "the link had to train again"},
    {"link_downed", 8, "the link went down"},
    {"port_xmit_constraint_errors", 8, wrong_partition},
    {"port_rcv_constraint_errors", 8, wrong_partition},
    {"symbol_error", 16, damaged},
    {"port_rcv_errors", 16, damaged},
    {"port_rcv_remote_physical_errors", 16, "packets were damaged on an earlier link"},
    {"port_rcv_switch_relay_errors", 16, "packets could not be forwarded"},
    {"port_xmit_discards", 16, "packets were dropped because the port was down or congested"},
    {"VL15_dropped", 16, "management packets were dropped"},
    {"port_xmit_wait", 32, NULL},
    {"port_xmit_data", 32, NULL},
    {"port_rcv_data", 32, NULL},
    {"port_xmit_packets", 32, NULL},
    {"port_rcv_packets", 32, NULL},
    {"out_of_buffer", 0, no_receive},
    {"rnr_nak_retry_err", 0, no_receive},
    {"rcvd_rnr_err", 0, no_receive},
    {"send_rnr_err", 0, no_receive},
    {"out_of_sequence", 0, lost},
    {"out_of_seq_request", 0, lost},
    {"packet_seq_err", 0, lost},
    {"rcvd_seq_err", 0, lost},
    {"implied_nak_seq_err", 0, lost},
    {"duplicate_request", 0, lost},
    {"local_ack_timeout_err", 0, lost},
    {"roce_adp_retrans", 0, lost},
    {"rx_icrc_encapsulated", 0, damaged},
    {"retry_exceeded_err", 0, gave_up},
    {"retry_rnr_exceeded_err", 0, gave_up},
};

static counter_kind find_kind(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (strcmp(kinds[i].name, name) == 0)
            return kinds[i];
    return (counter_kind){0};
}

static void read_counter(host *self, const char *path, bool has_width, host_counter *out)
{
    counter_kind kind = find_kind(out->name);
    const char *text = tree_text(&self->tree, path);
    out->meaning = kind.meaning;
    out->state = COUNTER_UNAVAILABLE;
    if (!text || strncmp(text, "N/A", 3) == 0)
        return;
    char *end;
    errno = 0;
    uint64_t value = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)text[0]) || *end || errno) {
        tree_reject(&self->tree, path, "it holds no count");
        return;
    }
    bool is_full = value == UINT64_MAX || (has_width && kind.bits && value == (UINT64_C(1) << kind.bits) - 1);
    bool counts_words = strcmp(out->name, "port_xmit_data") == 0 || strcmp(out->name, "port_rcv_data") == 0;
    out->state = is_full ? COUNTER_SATURATED : COUNTER_COUNTING;
    out->value = !counts_words ? value : value > UINT64_MAX / 4 ? UINT64_MAX : value * 4;
}

static bool is_listed(tree_folder folder, const char *name)
{
    FOR_EACH_NAME (each, folder)
        if (strcmp(each, name) == 0)
            return true;
    return false;
}

int host_read_counters(host *self, port_state *port)
{
    static const char *const folders[] = {"counters", "hw_counters"};
    tree_folder lists[2];
    for (size_t i = 0; i < 2; i++)
        lists[i] = tree_list(&self->tree, TEXT("%s/%s", port->path, folders[i]));
    host_port *shown = &port->shown;
    shown->counters = calloc(lists[0].count + lists[1].count + 1, sizeof *shown->counters);
    if (!shown->counters)
        return error_set(-ENOMEM, "not enough memory for the counters");
    for (size_t i = 0; i < 2; i++)
        FOR_EACH_NAME (name, lists[i]) {
            if (strcmp(name, "lifespan") == 0 || strlen(name) >= HOST_NAME_SIZE || (i && is_listed(lists[0], name)))
                continue;
            host_counter *next = &shown->counters[shown->counter_count++];
            snprintf(next->name, sizeof next->name, "%s", name);
            read_counter(self, TEXT("%s/%s/%s", port->path, folders[i], name), i == 0, next);
        }
    return 0;
}

static void check_port_counters(host *self, const port_state *port)
{
    const char *errors = "", *device = host_word(self, port->card->name);
    const char *clear = port->is_infiniband
                            ? TEXT("perfquery -R -C %s -P %d", device, port->shown.number)
                            : "restart the host to clear it, because perfquery works only on InfiniBand";
    size_t unavailable = 0;
    for (size_t i = 0; i < port->shown.counter_count; i++) {
        const host_counter *each = &port->shown.counters[i];
        unavailable += each->state == COUNTER_UNAVAILABLE;
        if (each->state == COUNTER_SATURATED)
            WARN("counter_saturated", port->name, clear,
                 "%s is saturated: it has stopped at its maximum and can show nothing new.%s", each->name,
                 each->meaning ? TEXT(" It rose because %s.", each->meaning) : "");
        else if (each->meaning && each->value)
            errors =
                TEXT("%s%s %s %" PRIu64 " (%s)", errors, errors[0] ? "," : "", each->name, each->value, each->meaning);
    }
    if (errors[0])
        INFO("counter_errors", port->name, "run tickwire inspect twice to see whether they still rise",
             "Since the counters were last cleared:%s. Each lost packet stalls its link until it is sent again.",
             errors);
    if (unavailable)
        INFO("counter_unavailable", port->name, NULL, "%zu counters are unavailable, which does not mean 0.",
             unavailable);
    if (!port->shown.counter_count)
        INFO("counter_unavailable", port->name, NULL, "The port lists no counters, so its errors are unknown.");
}

void host_check_counters(host *self)
{
    FOR_EACH_PORT (port)
        check_port_counters(self, port);
}
