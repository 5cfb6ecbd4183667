#include "trade/metrics/spans.h"

const latency_span latency_spans[LATENCY_SPANS] = {
    {"feed_to_strategy", "feed -> strategy", TRACE_TICK_SENT, TRACE_TICK_SEEN},
    {"strategy", "strategy decides", TRACE_TICK_SEEN, TRACE_ORDER_CALLED},
    {"strategy_to_front", "strategy -> front", TRACE_ORDER_CALLED, TRACE_FRONT_IN},
    {"front_to_core", "front -> core", TRACE_FRONT_IN, TRACE_CORE_IN},
    {"core_to_gateway", "journal, risk, core -> gateway", TRACE_CORE_IN, TRACE_GATEWAY_IN},
    {"gateway_to_socket", "gateway encodes FIX", TRACE_GATEWAY_IN, TRACE_ON_WIRE},
    {"socket_write", "gateway writes to the socket", TRACE_ON_WIRE, TRACE_WRITTEN},
    {"order_path", "order path (order call to socket)", TRACE_ORDER_CALLED, TRACE_ON_WIRE},
    {"tick_to_order", "tick to order", TRACE_TICK_SENT, TRACE_ON_WIRE},
};
