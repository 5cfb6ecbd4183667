/* Whether orders travel on a lossless priority with ECN, and whether that priority is being paused or dropped. */
#include <inttypes.h>

#include "base/error.h"
#include "base/number.h"
#include "fabric/host/checks.h"
#include "fabric/host/nic.h"
#include "msg/url.h"

enum { PACKETS_PER_PAUSE_MIN = 100, PAUSES_MIN = 1000 };

typedef struct {
    const char *qos_subject, *statistics_subject; /* NULL if there is no such file */
    const char *interface;                        /* for commands */
    nic_qos qos;
    nic_statistics statistics;
} roce;

static void note_unknown(host *self, const char *what, const char *command)
{
    INFO("unknown", what, command, "Not checked: no output that shows it was given.");
}

/* The vendor's driver can overwrite the ToS of every connection. */
static int forced_dscp(host *self, roce *seen)
{
    FOR_EACH_PORT (port) {
        const char *path = TEXT("%s/tc/%d/traffic_class", port->card->path, port->shown.number);
        const char *text = port->is_roce ? host_field(self, tree_text(&self->tree, path), "Global tclass=") : NULL;
        int64_t tos;
        if (text && !seen->qos.has_tos && integer_parse(text, 0, UINT8_MAX, &tos) == 0)
            return (int)tos >> 2;
    }
    return seen->qos.has_tos ? seen->qos.tos >> 2 : self->dscp;
}

static void find_priority(host *self, roce *seen)
{
    const nic_qos *qos = &seen->qos;
    int dscp = forced_dscp(self, seen);
    if (dscp != self->dscp)
        WARN("tos_forced", "orders", "echo -1 > /sys/class/infiniband/DEVICE/tc/1/traffic_class",
             "The card forces DSCP %d on all RDMA traffic, in place of the orders' %d, so orders queue behind market "
             "data and bulk.",
             dscp, self->dscp);
    self->dscp = dscp;
    if (!seen->qos_subject)
        return;
    const char *fix = TEXT("dcb app replace dev %s dscp-prio %d:%d", seen->interface, dscp, dscp >> 3);
    unsigned mapped = qos->priorities[dscp];
    if (qos->trusts_dscp == SWITCH_OFF) {
        WARN("dscp_untrusted", seen->qos_subject, TEXT("mlnx_qos -i %s --trust dscp", seen->interface),
             "The card trusts PCP and ignores DSCP %d, so orders may travel on a priority that drops them.", dscp);
    } else if (mapped & (mapped - 1)) {
        WARN("dscp_unmapped", seen->qos_subject, fix,
             "DSCP %d is mapped to several priorities, and the driver picks one.", dscp);
    } else if (mapped) {
        self->priority = __builtin_ctz(mapped);
    } else if (qos->has_map) {
        WARN("dscp_unmapped", seen->qos_subject, fix,
             "No rule maps DSCP %d to a priority, so the driver's default decides whether orders are lossless.", dscp);
    } else if (qos->trusts_dscp == SWITCH_ON) {
        self->priority = dscp >> 3;
        INFO("dscp_assumed", seen->qos_subject, "give the whole output of mlnx_qos",
             "It has no dscp2prio table, so the default is assumed: DSCP %d on priority %d.", dscp, self->priority);
    } else {
        WARN("dscp_unmapped", seen->qos_subject,
             TEXT("add the output of dcb app show dev %s; if that is empty: %s", seen->interface, fix),
             "It maps no DSCP to a priority, so where DSCP %d lands is unknown.", dscp);
    }
}

static void check_pfc(host *self, const roce *seen)
{
    const char *lossless = "";
    for (int priority = 0; priority < PRIORITY_COUNT; priority++)
        if (seen->qos.pfc[priority] == SWITCH_ON)
            lossless = TEXT("%s %d", lossless, priority);
    if (seen->qos.pfc[0] == SWITCH_UNKNOWN)
        note_unknown(self, "PFC",
                     TEXT("{ dcb pfc show dev %s; dcb app show dev %s; } > qos.txt, then give --qos qos.txt",
                          seen->interface, seen->interface));
    else if (self->priority == HOST_UNKNOWN ? !lossless[0] : seen->qos.pfc[self->priority] == SWITCH_OFF)
        FAIL("pfc_off", seen->qos_subject,
             TEXT("dcb pfc set dev %s prio-pfc %d:on, and the same on the switches; the plan's roce/host-qos.sh sets "
                  "it all",
                  seen->interface, self->priority == HOST_UNKNOWN ? self->dscp >> 3 : self->priority),
             "Orders have DSCP %d%s, but PFC is on for %s%s. A full queue drops them, and each drop costs a "
             "retransmission.",
             self->dscp, self->priority == HOST_UNKNOWN ? "" : TEXT(" and priority %d", self->priority),
             lossless[0] ? "priority" : "no priority", lossless);
    else if (self->priority != HOST_UNKNOWN)
        INFO("pfc_on", seen->qos_subject, NULL, "Orders have DSCP %d and priority %d, which has PFC.", self->dscp,
             self->priority);
}

static void judge_ecn(host *self, const char *subject, const char *interface, int priority, nic_switch ecn)
{
    if (ecn == SWITCH_OFF)
        WARN("ecn_off", subject, TEXT("echo 1 | tee /sys/class/net/%s/ecn/roce_[nr]p/enable/%d", interface, priority),
             "ECN is off for priority %d, so senders never slow down and congestion ends in pauses.", priority);
    else if (ecn == SWITCH_UNKNOWN)
        INFO("unknown", TEXT("ECN of %s", subject), "mstconfig -d PCI_ADDRESS query | grep ROCE_CC_PRIO_MASK",
             "Not checked: only the vendor's driver shows it, in /sys/class/net/%s/ecn.", interface);
}

static void check_ecn(host *self, const roce *seen)
{
    int priority = self->priority == HOST_UNKNOWN ? self->dscp >> 3 : self->priority;
    bool is_judged = seen->qos.ecn[priority] != SWITCH_UNKNOWN;
    if (is_judged) {
        judge_ecn(self, seen->qos_subject, seen->interface, priority, seen->qos.ecn[priority]);
        return;
    }
    FOR_EACH_PORT (port) {
        const char *interface = host_word(self, port->shown.interface);
        int64_t notifies, reacts;
        if (!port->is_roce || !port->is_active)
            continue;
        bool is_known =
            tree_number(&self->tree, TEXT("sys/class/net/%s/ecn/roce_np/enable/%d", interface, priority), &notifies) &&
            tree_number(&self->tree, TEXT("sys/class/net/%s/ecn/roce_rp/enable/%d", interface, priority), &reacts);
        judge_ecn(self, port->name, interface, priority,
                  !is_known            ? SWITCH_UNKNOWN
                  : notifies && reacts ? SWITCH_ON
                                       : SWITCH_OFF);
        is_judged = true;
    }
    if (!is_judged)
        judge_ecn(self, "orders", seen->interface, priority, SWITCH_UNKNOWN);
}

static void check_priority_statistics(host *self, const roce *seen, int priority)
{
    const nic_statistics *counts = &seen->statistics;
    uint64_t received = counts->pauses_received[priority], sent = counts->pauses_sent[priority],
             most = MAX(received, sent);
    bool has_orders = priority == (self->priority == HOST_UNKNOWN ? self->dscp >> 3 : self->priority);
    bool is_often = most >= PAUSES_MIN && most > counts->packets[priority] / PACKETS_PER_PAUSE_MIN;
    if (most)
        findings_add(self->found, "pfc_pauses", has_orders && is_often ? SEVERITY_WARNING : SEVERITY_INFO,
                     seen->statistics_subject,
                     sent > received
                         ? "this host drains its card too slowly: fix its PCIe and NUMA findings"
                         : "find the congested switch port by its PFC counters, and mark with ECN before it pauses",
                     "Priority %d%s received %" PRIu64 " pauses and sent %" PRIu64
                     ". Each stops all of that priority on the link.",
                     priority, has_orders ? ", which carries orders," : "", received, sent);
    if (counts->discards[priority] && (has_orders || seen->qos.pfc[priority] == SWITCH_ON))
        WARN("roce_drops", seen->statistics_subject,
             TEXT("turn on PFC for priority %d on this card and on its switch port", priority),
             "The card dropped %" PRIu64 " packets of priority %d, which should be lossless.",
             counts->discards[priority], priority);
}

static void check_statistics(host *self, const roce *seen)
{
    const nic_statistics *counts = &seen->statistics;
    const char *subject = seen->statistics_subject;
    if (!counts->has_pauses || !counts->has_storms)
        note_unknown(self, counts->has_pauses ? "pause storms" : "pauses",
                     TEXT("ethtool -S %s > statistics.txt, then give --ethtool statistics.txt", seen->interface));
    if (counts->storm_warnings || counts->storm_errors)
        findings_add(self->found, "pause_storm", counts->storm_errors ? SEVERITY_ERROR : SEVERITY_WARNING, subject,
                     TEXT("find in dmesg why the host stalled; limit a storm with ethtool --set-tunable %s "
                          "pfc-prevention-tout 100",
                          seen->interface),
                     "The card stalled and paused its switch without a break (%" PRIu64 " warnings, %" PRIu64
                     " errors). Such a storm spreads, and stops other hosts' orders.",
                     counts->storm_warnings, counts->storm_errors);
    if (counts->link_pauses)
        WARN("link_pause", subject, TEXT("ethtool -A %s rx off tx off, and use PFC", seen->interface),
             "The whole link was paused %" PRIu64 " times. That is not PFC: bulk traffic stops orders too.",
             counts->link_pauses);
    if (counts->port_discards)
        WARN("roce_drops", subject, "check PFC on this card and on its switch port, and the PCIe findings",
             "The port dropped %" PRIu64 " packets for lack of buffers. Each RDMA packet among them was sent again.",
             counts->port_discards);
    if (counts->damaged)
        WARN("frames_damaged", subject, "clean or replace the cable and its transceivers",
             "%" PRIu64 " frames had a bad checksum. PFC cannot prevent that kind of loss.", counts->damaged);
    for (int priority = 0; priority < PRIORITY_COUNT; priority++)
        check_priority_statistics(self, seen, priority);
}

static const char *find_file(host *self, const char *given, const char *note)
{
    return given || tree_is_live(&self->tree) ? given : tree_locate(&self->tree, TEXT("tickwire/%s", note));
}

/* A file that was asked for must be good. One in a saved tree is like any other there. */
static int accept_file(host *self, int result, const char *given, const char *note, const char **subject)
{
    if (result == 0)
        *subject = given ? given : TEXT("/tickwire/%s", note);
    else if (!given)
        tree_reject(&self->tree, TEXT("tickwire/%s", note), error_text());
    return given ? result : 0;
}

static int read_files(host *self, roce *seen)
{
    const host_request *request = &self->request;
    const char *path = find_file(self, request->qos_file, "qos");
    if (path)
        TRY(accept_file(self, nic_qos_read(&self->tree, path, "qos", &seen->qos), request->qos_file, "qos",
                        &seen->qos_subject));
    if (!seen->qos_subject)
        seen->qos = (nic_qos){0};
    path = find_file(self, request->ethtool_file, "ethtool");
    if (path)
        TRY(accept_file(self, nic_statistics_read(&self->tree, path, "ethtool", &seen->statistics),
                        request->ethtool_file, "ethtool", &seen->statistics_subject));
    if (!seen->statistics_subject)
        seen->statistics = (nic_statistics){0};
    return 0;
}

int host_check_roce(host *self)
{
    msg_options orders = options_default;
    orders.class = CLASS_ORDER;
    self->dscp = self->request.dscp ? self->request.dscp : options_tos(&orders) >> 2;
    self->priority = HOST_UNKNOWN;
    roce seen = {.interface = "INTERFACE"};
    int ports = 0;
    FOR_EACH_PORT (port)
        if (port->is_roce && port->is_active && !port->card->is_software)
            seen.interface =
                ++ports == 1 && port->shown.interface[0] ? host_word(self, port->shown.interface) : "INTERFACE";
    TRY(read_files(self, &seen));
    if (!ports && !seen.qos_subject && !seen.statistics_subject)
        return 0;
    find_priority(self, &seen);
    check_pfc(self, &seen);
    check_ecn(self, &seen);
    check_statistics(self, &seen);
    return 0;
}
