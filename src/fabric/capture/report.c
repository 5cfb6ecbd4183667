/* A capture's counts, as JSON and as text. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/text/json.h"
#include "fabric/capture/capture.h"

enum { PRINTED_FLOWS_MAX = 20 };

static const char *const own_names[] = {[OWN_LINK] = "link", [OWN_FEED] = "feed"};

/* The connection manager may announce a flow that then stays silent, and about which nothing is said. */
static bool is_shown(const flow *each)
{
    const complaints *said = flow_complaints(each);
    return each->frames || said->naks || said->rnr_naks || said->cnps;
}

static json_t *json_count(uint64_t count)
{
    return json_integer((json_int_t)count);
}

static json_t *bits_json(uint64_t bits)
{
    json_t *list = json_array();
    for (; bits; bits &= bits - 1)
        json_array_append_new(list, json_integer(__builtin_ctzll(bits)));
    return list;
}

/* Adds the keys that a flow and the whole capture share. */
static json_t *with_counts(json_t *object, const sequence_counts *counts, const complaints *said, uint64_t ecn_marks)
{
    const struct {
        const char *key;
        uint64_t value;
    } rows[] = {
        {"messages", counts->messages},
        {"naks", said->naks},
        {"rnr_naks", said->rnr_naks},
        {"retransmits", counts->retransmits},
        {"resent_frames", counts->resent},
        {"timeouts", counts->timeouts},
        {"reordered", counts->reordered},
        {"lost_in_network", counts->lost},
        {"lost_by_sniffer", counts->missed},
        {"lost_unexplained", counts->unexplained},
        {"cnps", said->cnps},
        {"ecn_marks", ecn_marks},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        json_object_set_new(object, rows[i].key, json_count(rows[i].value));
    return object;
}

static json_t *flow_ack_time_json(const flow *each)
{
    if (!each->ack_time.count)
        return json_null();
    return json_pack(
        "{so so so so}", "count", json_count(each->ack_time.count), "min", json_count(each->ack_time.min_ns), "mean",
        json_count(each->ack_time.sum_ns / each->ack_time.count), "max", json_count(each->ack_time.max_ns));
}

static json_t *flow_json(const flow *each)
{
    char from[ADDRESS_TEXT_SIZE], to[ADDRESS_TEXT_SIZE];
    route_address_text(each->route, each->route->source, from);
    route_address_text(each->route, each->route->destination, to);
    json_t *object =
        json_pack("{ss ss ss}", "transport", carrier_name(each->carrier), "source", from, "destination", to);
    if (each->carrier <= CARRIER_ROCE_V2) {
        json_object_set_new(object, "qp", json_count(each->id));
        json_object_set_new(object, "source_qp", each->peer ? json_count(each->peer->id) : json_null());
    } else {
        json_object_set_new(object, "port", json_count(each->id & 0xffff));
        json_object_set_new(object, "source_port", each->peer ? json_count(each->id >> 16) : json_null());
    }
    json_object_update_new(object, json_pack("{ss? so so so so so so}", "tickwire", own_names[each->own], "vlan",
                                             each->vlan < 0 ? json_null() : json_integer(each->vlan), "dscp",
                                             bits_json(each->dscps), "priority", bits_json(each->priorities), "frames",
                                             json_count(each->frames), "bytes", json_count(each->bytes), "ack_time_ns",
                                             flow_ack_time_json(each)));
    return with_counts(object, &each->counts, flow_complaints(each), each->ecn_marks);
}

static json_t *ack_time_json(const histogram *times)
{
    if (!times->count)
        return json_null();
    return json_pack("{so so so so so}", "count", json_count(times->count), "p50",
                     json_count(histogram_percentile(times, 50)), "p99", json_count(histogram_percentile(times, 99)),
                     "p99_9", json_count(histogram_percentile(times, 99.9)), "max", json_count(times->max));
}

json_t *capture_json(const capture *self, const findings *found)
{
    json_t *carriers = json_object(), *pauses = json_array(), *flows = json_array();
    bool failed = false;
    for (carrier each = 0; each < CARRIER_COUNT; each++)
        if (self->frames_by_carrier[each])
            json_object_set_new(carriers, carrier_name(each), json_count(self->frames_by_carrier[each]));
    for (int i = 0; i < PRIORITY_COUNT; i++)
        json_array_append_new(pauses, json_count(self->priority_pauses[i].count));
    for (size_t i = 0; i < self->flows.count; i++)
        if (is_shown(self->flows.items[i]))
            failed |= json_array_append_new(flows, flow_json(self->flows.items[i])) < 0;

    json_t *document = json_pack("{so so so so so so}", "frames", json_count(self->frames), "rdma_frames",
                                 json_count(self->rdma_frames), "grh_frames", json_count(self->grh_frames),
                                 "tickwire_frames", json_count(self->own_frames), "transports", carriers, "duration_ns",
                                 json_integer(self->last_ns - self->first_ns));
    with_counts(document, &self->counts, &self->complaints, self->ecn_marks);
    failed |=
        json_object_update_new(document, json_pack("{so so so so so so so so}", "cnp_dscp", bits_json(self->cnp_dscps),
                                                   "ack_time_ns", ack_time_json(&self->ack_time_ns), "pause_frames",
                                                   json_count(self->pause_frames), "pfc_frames",
                                                   json_count(self->pfc_frames), "pfc_pauses", pauses, "pfc_announced",
                                                   self->dcbx.frames ? bits_json(self->dcbx.priorities) : json_null(),
                                                   "flows", flows, "findings", findings_json(found))) < 0;
    if (failed)
        json_decref(document);
    return failed ? NULL : document;
}

static double in_us(uint64_t time_ns)
{
    return (double)time_ns / NS_PER_US;
}

static void print_totals(FILE *out, const capture *self)
{
    char list[BITS_TEXT_SIZE];
    fprintf(out, "frames       %" PRIu64 " in %.6f s; RDMA %" PRIu64 ", Tickwire %" PRIu64 "\n", self->frames,
            (double)(self->last_ns - self->first_ns) / NS_PER_S, self->rdma_frames, self->own_frames);
    for (carrier each = 0; each < CARRIER_COUNT; each++)
        if (self->frames_by_carrier[each])
            fprintf(out, "  %-10s %" PRIu64 "\n", carrier_name(each), self->frames_by_carrier[each]);
    fprintf(out, "recovery     NAKs %" PRIu64 ", RNR NAKs %" PRIu64 ", retransmits %" PRIu64 ", timeouts %" PRIu64 "\n",
            self->complaints.naks, self->complaints.rnr_naks, self->counts.retransmits, self->counts.timeouts);
    fprintf(out, "lost PSNs    in the network %" PRIu64 ", by the sniffer %" PRIu64 ", unexplained %" PRIu64 "\n",
            self->counts.lost, self->counts.missed, self->counts.unexplained);
    fprintf(out,
            "congestion   ECN marks %" PRIu64 ", CNPs %" PRIu64 ", PFC frames %" PRIu64
            ", link-wide pause frames %" PRIu64 "\n",
            self->ecn_marks, self->complaints.cnps, self->pfc_frames, self->pause_frames);
    if (self->cnp_dscps)
        fprintf(out, "CNP DSCP     %s\n", bits_text(self->cnp_dscps, list));
    if (self->dcbx.frames)
        fprintf(out, "DCBX         announces PFC on %s\n", bits_text(self->dcbx.priorities, list));
    const histogram *times = &self->ack_time_ns;
    if (times->count)
        fprintf(out, "time to ACK  p50 %.1f us, p99 %.1f us, max %.1f us, of %" PRIu64 "\n",
                in_us(histogram_percentile(times, 50)), in_us(histogram_percentile(times, 99)), in_us(times->max),
                times->count);
}

static uint64_t trouble_of(const flow *each)
{
    const complaints *said = flow_complaints(each);
    return said->naks + said->rnr_naks + said->cnps + each->counts.resent + each->ecn_marks;
}

static int compare_flows(const void *one, const void *other)
{
    const flow *a = *(const flow *const *)one, *b = *(const flow *const *)other;
    if (trouble_of(a) != trouble_of(b))
        return trouble_of(a) > trouble_of(b) ? -1 : 1;
    return (a->bytes < b->bytes) - (a->bytes > b->bytes);
}

static void print_flow(FILE *out, const flow *each)
{
    char name[FLOW_NAME_SIZE], dscps[BITS_TEXT_SIZE];
    const complaints *said = flow_complaints(each);
    fprintf(out, "%9" PRIu64 " %9" PRIu64 " %5" PRIu64 " %6" PRIu64 " %5" PRIu64 " %5" PRIu64 " %5" PRIu64,
            each->frames, each->counts.messages, said->naks, each->counts.retransmits, said->rnr_naks, said->cnps,
            each->ecn_marks);
    if (each->ack_time.count)
        fprintf(out, " %9.1f %9.1f", in_us(each->ack_time.sum_ns / each->ack_time.count), in_us(each->ack_time.max_ns));
    else
        fprintf(out, " %9s %9s", "-", "-");
    flow_name(each, name);
    fprintf(out, " %4s  %s%s%s\n", each->dscps ? bits_text(each->dscps, dscps) : "-", name,
            each->own ? ", Tickwire " : "", each->own ? own_names[each->own] : "");
}

int capture_print(FILE *out, const capture *self)
{
    const flow **shown = calloc(self->flows.count + 1, sizeof(flow *));
    if (!shown)
        return error_set(-ENOMEM, "not enough memory for the report");
    size_t count = 0;
    for (size_t i = 0; i < self->flows.count; i++)
        if (is_shown(self->flows.items[i]))
            shown[count++] = self->flows.items[i];
    qsort(shown, count, sizeof(flow *), compare_flows);
    print_totals(out, self);
    if (count)
        fputs("\n   frames  messages  NAKs retran   RNR  CNPs   ECN    ACK us    max us DSCP  flow\n", out);
    for (size_t i = 0; i < MIN(count, PRINTED_FLOWS_MAX); i++)
        print_flow(out, shown[i]);
    if (count > PRINTED_FLOWS_MAX)
        fprintf(out, "and %zu more, which --json lists\n", count - PRINTED_FLOWS_MAX);
    fputc('\n', out);
    free(shown);
    return 0;
}
