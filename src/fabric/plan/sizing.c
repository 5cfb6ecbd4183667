/* Queue depths and latency budgets. */
#include "fabric/plan/sizing.h"

#include "base/clock.h"
#include "msg/feed/wire.h"

/* The library's defaults, which a plan only ever raises. */
enum { LINK_DEPTH_MIN = 64, FEED_DEPTH_MIN = 512, HISTORY_MIN = 65536, HISTORY_SLOT_BYTES = 256 };
enum { MULTICAST_EXTRA_BYTES = 48 }; /* a DETH and, on InfiniBand, a GRH */

const plan_network *plan_network_of(bool is_roce)
{
    static const plan_network networks[] = {
        {"InfiniBand", .adapter_ns = 350, .switch_ns = 130, .header_bytes = 8 + 12 + 4 + 2},
        {"RoCE v2", .adapter_ns = 400, .switch_ns = 450, .header_bytes = 20 + 18 + 20 + 8 + 12 + 4 + 4},
    };
    return &networks[is_roce];
}

static int64_t divide_rounding_up(int64_t value, int64_t divisor)
{
    return (value + divisor - 1) / divisor;
}

static int64_t power_of_two_for(int64_t needed, int64_t least)
{
    while (least < needed)
        least *= 2;
    return least;
}

static int64_t depth_for(int64_t per_s, int64_t stall_ns, int64_t least)
{
    return power_of_two_for(divide_rounding_up(SIZING_HEADROOM * per_s * stall_ns, NS_PER_S), least);
}

plan_queues fabric_plan_queues(const fabric_plan *self)
{
    const plan_load *load = &self->load;
    int64_t datagram = (int64_t)(sizeof(feed_header) + feed_record_bytes((size_t)load->tick_bytes)), mebibyte = 1 << 20;
    int64_t packet = datagram + plan_network_of(self->request.is_roce)->header_bytes + MULTICAST_EXTRA_BYTES;
    int64_t kept = load->ticks_per_s * SIZING_HISTORY_MS / 1000 * divide_rounding_up(datagram, HISTORY_SLOT_BYTES);
    return (plan_queues){
        .link_depth = depth_for(load->orders_per_s, load->stall_ns, LINK_DEPTH_MIN),
        .feed_depth = depth_for(load->ticks_per_s, load->stall_ns, FEED_DEPTH_MIN),
        .feed_rate = divide_rounding_up(SIZING_HEADROOM * load->ticks_per_s * datagram, mebibyte) * mebibyte,
        .feed_history = power_of_two_for(kept, HISTORY_MIN),
        .datagram_bytes = datagram,
        .feed_wire_bps = load->ticks_per_s * packet * 8,
    };
}

plan_latency fabric_plan_latency(const fabric_plan *self, bool is_roce, int switches)
{
    const plan_network *network = plan_network_of(is_roce);
    int64_t gbps = self->request.rate->data_gbps, hops = switches, headers = network->header_bytes;
    plan_latency budget = {
        .adapters_ns = INT64_C(2) * network->adapter_ns,
        .wire_ns = divide_rounding_up((SIZING_ORDER_BYTES + headers) * 8, gbps), /* once: switches cut through */
        .cables_ns = (INT64_C(2) * SIZING_HOST_CABLE_M + (hops - 1) * SIZING_UPLINK_M) * SIZING_CABLE_NS_PER_M,
        .switches_ns = hops * network->switch_ns,
        .queued_ns = (hops + 1) * divide_rounding_up((PLAN_MTU + headers) * 8, gbps),
    };
    budget.total_ns = budget.adapters_ns + budget.wire_ns + budget.cables_ns + budget.switches_ns;
    return budget;
}

int64_t plan_fibre_ns(int64_t length_m)
{
    return length_m * SIZING_FIBRE_PS_PER_M / 1000;
}

int64_t plan_microwave_ns(int64_t length_m)
{
    int64_t spans = divide_rounding_up(length_m, SIZING_RADIO_SPAN_KM * INT64_C(1000));
    return length_m * SIZING_MICROWAVE_PS_PER_M / 1000 + spans * SIZING_RADIO_NS;
}
