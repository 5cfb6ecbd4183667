/* Turns a capture's counts into findings. */
#include <inttypes.h>

#include "base/clock.h"
#include "fabric/capture/capture.h"

enum { NAMED_MAX = 10 }; /* subjects of one kind of finding, since one fault can touch every flow */

#define STORM_NS (100 * NS_PER_MS)

static const char class_fix[] = "give both ends the same class= or tos=, and make every switch on the path trust "
                                "and keep it; 'tickwire fabric plan' writes the settings";

const char *bits_text(uint64_t bits, char out[BITS_TEXT_SIZE])
{
    int used = 0;
    snprintf(out, BITS_TEXT_SIZE, "none");
    for (; bits; bits &= bits - 1)
        used += snprintf(out + used, (size_t)(BITS_TEXT_SIZE - used), "%s%d", used ? ", " : "", __builtin_ctzll(bits));
    return out;
}

/* A rule gives whether it applies to the flow, and if so leaves what was seen in `out`. */
typedef struct {
    char text[3 * BITS_TEXT_SIZE];
} evidence;

#define SAY(out, ...) (snprintf((out)->text, sizeof(out)->text, __VA_ARGS__) > 0)

static bool has_loss(const capture *self, const flow *each, evidence *out)
{
    (void)self;
    uint64_t naks = flow_complaints(each)->naks - flow_complaints(each)->fatal_naks;
    /* After "receiver not ready" the sender repeats itself, though nothing was lost. */
    bool repeats = each->counts.retransmits && !flow_complaints(each)->rnr_naks;
    return (naks || repeats || each->counts.timeouts) &&
           SAY(out, "sequence NAKs: %" PRIu64 ", retransmitted: %" PRIu64 ", frames sent again: %" PRIu64, naks,
               each->counts.retransmits, each->counts.resent);
}

static bool has_fatal_nak(const capture *self, const flow *each, evidence *out)
{
    (void)self;
    static const char *const reasons[] = {[1] = "invalid request", "remote access error", "remote operational error"};
    uint8_t code = flow_complaints(each)->fatal_code;
    return code && SAY(out, "NAK code %u, %s", code, code < COUNT_OF(reasons) ? reasons[code] : "not a known one");
}

static bool lacks_cnps(const capture *self, const flow *each, evidence *out)
{
    return each->carrier == CARRIER_ROCE_V2 && each->ecn_marks && each->peer && each->peer->frames &&
           !self->complaints.cnps && SAY(out, "ECN marks: %" PRIu64 ", and no CNP came back", each->ecn_marks);
}

static bool has_congestion(const capture *self, const flow *each, evidence *out)
{
    (void)self;
    uint64_t cnps = flow_complaints(each)->cnps;
    return (cnps || each->ecn_marks) && SAY(out, "ECN marks: %" PRIu64 ", CNPs: %" PRIu64, each->ecn_marks, cnps);
}

/* Each bit is a class that was seen. Only the direction that sorts first reports a difference between the two. */
static bool classes_differ(const flow *each, const char *what, uint64_t forth, uint64_t back, evidence *out)
{
    char one[BITS_TEXT_SIZE], other[BITS_TEXT_SIZE];
    if (!each->is_connected || !forth)
        return false;
    if (forth & (forth - 1))
        return SAY(out, "%s changes within the flow: %s", what, bits_text(forth, one));
    return back && !(forth & back) && forth > back &&
           SAY(out, "%s %s one way, against %s back", what, bits_text(forth, one), bits_text(back, other));
}

static bool has_dscp_mismatch(const capture *self, const flow *each, evidence *out)
{
    (void)self;
    const route *back = each->route->back;
    return classes_differ(each, "DSCP", each->dscps,
                          each->peer ? each->peer->dscps
                          : back     ? back->unpaired_dscps
                                     : 0,
                          out);
}

static bool has_priority_mismatch(const capture *self, const flow *each, evidence *out)
{
    (void)self;
    const route *back = each->route->back;
    return classes_differ(each, each->carrier == CARRIER_INFINIBAND ? "SL" : "VLAN priority", each->priorities,
                          each->peer ? each->peer->priorities
                          : back     ? back->unpaired_priorities
                                     : 0,
                          out);
}

/* By the usual map, which is also the one that our plans write. */
static uint64_t dscp_priorities(const flow *each)
{
    uint64_t priorities = 0;
    for (uint64_t bits = each->dscps; bits; bits &= bits - 1)
        priorities |= 1U << (__builtin_ctzll(bits) >> 3);
    return priorities;
}

static bool tag_disagrees(const capture *self, const flow *each, evidence *out)
{
    (void)self;
    char dscps[BITS_TEXT_SIZE], tags[BITS_TEXT_SIZE];
    return each->dscps && each->priorities && !(dscp_priorities(each) & each->priorities) &&
           SAY(out, "DSCP %s in a tag of priority %s", bits_text(each->dscps, dscps),
               bits_text(each->priorities, tags));
}

static bool lacks_pfc(const capture *self, const flow *each, evidence *out)
{
    char used[BITS_TEXT_SIZE], announced[BITS_TEXT_SIZE];
    uint64_t priorities = each->priorities | dscp_priorities(each);
    return self->dcbx.frames && each->is_connected && each->carrier <= CARRIER_ROCE_V2 && priorities &&
           !(priorities & self->dcbx.priorities) &&
           SAY(out, "it uses priority %s, but DCBX announces PFC on %s", bits_text(priorities, used),
               bits_text(self->dcbx.priorities, announced));
}

#define COUNT_RULE(name, count, what)                                                                                  \
    static bool name(const capture *self, const flow *each, evidence *out)                                             \
    {                                                                                                                  \
        (void)self;                                                                                                    \
        return (count) && SAY(out, what ": %" PRIu64, (count));                                                        \
    }

COUNT_RULE(has_timeouts, each->counts.timeouts, "times that the sender went back with no NAK")
COUNT_RULE(has_rnr, flow_complaints(each)->rnr_naks, "RNR NAKs")
COUNT_RULE(has_reordering, each->counts.reordered, "packets that came after later ones")
COUNT_RULE(has_missed, each->counts.missed, "PSNs that were acknowledged but are not in the capture")
COUNT_RULE(has_unexplained, each->counts.unexplained, "PSNs that were skipped, with no answer in the capture")
COUNT_RULE(has_repairs, each->feed_repairs, "repair datagrams")

static const struct {
    const char *id;
    severity level;
    bool (*applies)(const capture *self, const flow *each, evidence *out);
    const char *cost, *fix;
} flow_rules[] = {
    {"fatal_nak", SEVERITY_ERROR, has_fatal_nak, "The responder refused a request, which ends the connection.",
     "check the rkey, bounds and access flags of the memory, and that the posted receives are large enough"},
    {"network_loss", SEVERITY_WARNING, has_loss,
     "The network lost packets. Each loss holds up all that follows it for at least a round trip.",
     "run 'tickwire doctor' at both ends, and look for discards and symbol errors on the path ('tickwire fabric "
     "check'); on Ethernet, turn PFC on for this priority at every hop"},
    {"ack_timeout", SEVERITY_WARNING, has_timeouts,
     "It waited for its timer, which takes far longer than a NAK: the last packet of a burst or its ACK was lost, or "
     "the responder stalled.",
     "remove the loss; a shorter ACK timeout only shortens each wait"},
    {"receiver_not_ready", SEVERITY_WARNING, has_rnr,
     "The receiver had no buffer posted, so the sender slept for the RNR timer.",
     "post enough receives for the peak rate times the receiver's longest stall"},
    {"congestion", SEVERITY_WARNING, has_congestion, "A queue built up on the path, which delays every packet in it.",
     "keep bulk traffic in another class (class=bulk), or give the congested port more capacity"},
    {"ecn_unanswered", SEVERITY_WARNING, lacks_cnps, "The sender is not told to slow down, so pauses or drops follow.",
     "on the receiver: echo 1 >/sys/class/net/DEVICE/ecn/roce_np/enable/PRIORITY"},
    {"dscp_mismatch", SEVERITY_WARNING, has_dscp_mismatch,
     "Part of the connection is in another queue, which may be slower or may drop.", class_fix},
    {"priority_mismatch", SEVERITY_WARNING, has_priority_mismatch,
     "Part of the connection is in another queue, which may be slower or may drop.", class_fix},
    {"priority_without_pfc", SEVERITY_WARNING, lacks_pfc, "A full queue will drop its packets.",
     "dcb pfc set dev DEVICE prio-pfc PRIORITY:on, and the same on the switch; or use a class that has PFC"},
    {"reordering", SEVERITY_WARNING, has_reordering, "A responder that needs them in order treats that as loss.",
     "balance links by flow, not by packet; if the capture merges several queues or ports, capture on one"},
    {"feed_repairs", SEVERITY_WARNING, has_repairs,
     "A subscriber lost part of a Tickwire feed, and waited for it to be sent again.",
     "run 'tickwire doctor' on the subscribers, and look for drops on their switch ports"},
    {"tag_disagrees_with_dscp", SEVERITY_INFO, tag_disagrees,
     "A switch that trusts the tag and one that trusts DSCP will usually choose different queues.",
     "ip link set VLAN_DEVICE type vlan egress-qos-map FROM:PRIORITY, or trust DSCP at every hop"},
    {"sniffer_loss", SEVERITY_INFO, has_missed, "They arrived: the sniffer lost them, not the network.",
     "capture less of each frame into a larger buffer: tcpdump -s 256 -B 262144"},
    {"gap_unexplained", SEVERITY_INFO, has_unexplained, "Whether the network or the sniffer lost them is unknown.",
     "capture both directions, from before the connection is made"},
};

static void judge_flows(const capture *self, const char *path, findings *out)
{
    for (size_t r = 0; r < COUNT_OF(flow_rules); r++) {
        size_t tripped = 0;
        for (size_t i = 0; i < self->flows.count; i++) {
            evidence seen;
            char name[FLOW_NAME_SIZE];
            if (!flow_rules[r].applies(self, self->flows.items[i], &seen) || ++tripped > NAMED_MAX)
                continue;
            flow_name(self->flows.items[i], name);
            findings_add(out, flow_rules[r].id, flow_rules[r].level, name, flow_rules[r].fix, "%s. %s", seen.text,
                         flow_rules[r].cost);
        }
        if (tripped > NAMED_MAX)
            findings_add(out, flow_rules[r].id, flow_rules[r].level, path, "see 'flows' in the output of --json",
                         "flows that have this too: %zu", tripped - NAMED_MAX);
    }
}

static void mac_text(const uint8_t *mac, char out[ADDRESS_TEXT_SIZE])
{
    snprintf(out, ADDRESS_TEXT_SIZE, "%02x:%02x:%02x:%02x:%02x:%02x", mac[0], mac[1], mac[2], mac[3], mac[4], mac[5]);
}

static void judge_pauses(const capture *self, const char *path, findings *out)
{
    char sender[ADDRESS_TEXT_SIZE], list[BITS_TEXT_SIZE];
    mac_text(self->link_pauses.sender, sender);
    if (self->link_pauses.count)
        findings_add(out, "link_pause", SEVERITY_WARNING, sender,
                     "ethtool -A DEVICE rx off tx off, at both ends of the link, and use PFC instead",
                     "link-wide pauses: %" PRIu64 ". This is not PFC: it stops every priority, orders included.",
                     self->link_pauses.count);
    for (int i = 0; i < PRIORITY_COUNT; i++) {
        const pause_record *pauses = &self->priority_pauses[i];
        mac_text(pauses->sender, sender);
        if (pauses->longest_hold_ns >= STORM_NS)
            findings_add(
                out, "pfc_storm", SEVERITY_ERROR, sender,
                "find the receiver that has stopped ('tickwire doctor'), and turn the switch's PFC watchdog on",
                "priority %d was paused again and again for %" PRId64
                " ms with no release. That spreads upstream, and stops flows that go elsewhere.",
                i, (int64_t)(pauses->longest_hold_ns / NS_PER_MS));
        else if (pauses->count)
            findings_add(out, "pfc_pause", SEVERITY_WARNING, sender,
                         "set the ECN threshold below the PFC threshold, and keep bulk traffic off this priority",
                         "pauses of priority %d: %" PRIu64 ". Each holds up every flow of that priority on the link.",
                         i, pauses->count);
    }
    if (self->dcbx.disputed_priorities)
        findings_add(out, "pfc_disagreement", SEVERITY_WARNING, path,
                     "give both ends the same priorities: dcb pfc set dev DEVICE prio-pfc PRIORITY:on",
                     "DCBX announcements differ about PFC on priority %s, and are not willing to adapt. An end that "
                     "ignores pauses makes the other drop.",
                     bits_text(self->dcbx.disputed_priorities, list));
}

static void judge_file(const capture *self, const char *path, findings *out)
{
    if (self->is_cut_off)
        findings_add(out, "capture_cut_off", SEVERITY_WARNING, path,
                     "stop the sniffer with Ctrl-C before copying the file, and check that its disk had room",
                     "the file ends within frame %" PRIu64 ". All before it was read.", self->frames + 1);
    else if (self->stop_reason[0])
        findings_add(out, "capture_unreadable", SEVERITY_ERROR, path,
                     "copy it again; if it mixes interfaces, keep one: tshark -r FILE -Y frame.interface_id==0 -F pcap "
                     "-w PART",
                     "frame %" PRIu64 " cannot be read (%s). All before it was read, and the rest is unknown.",
                     self->frames + 1, self->stop_reason);
    if (self->short_frames)
        findings_add(out, "frames_short", SEVERITY_WARNING, path, "capture more of each frame: tcpdump -s 256",
                     "frames that end within their headers: %" PRIu64 ". What they held is unknown.",
                     self->short_frames);
    if (self->sniffer_drops)
        findings_add(out, "sniffer_loss", SEVERITY_INFO, path, "capture to memory, or less of each frame",
                     "frames that the sniffer says it dropped: %" PRIu64 ".", self->sniffer_drops);
    if (self->sniffer_copies)
        findings_add(out, "sniffer_copies", SEVERITY_INFO, path, "capture on one interface, or mirror one port",
                     "frames that the sniffer saw twice: %" PRIu64 ". They are not counted as retransmissions.",
                     self->sniffer_copies);
    if (!self->flows.count)
        findings_add(out, "no_rdma", SEVERITY_INFO, path,
                     "capture on the RDMA device (tcpdump -i mlx5_0), since offloaded traffic bypasses the interface",
                     "it holds no RDMA or Tickwire traffic, so nothing is known about any.");
}

void capture_judge(const capture *self, const char *path, findings *out)
{
    judge_file(self, path, out);
    judge_flows(self, path, out);
    judge_pauses(self, path, out);
}
