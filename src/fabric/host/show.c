/* What was seen on a host, as JSON and as text. */
#include <ctype.h>
#include <inttypes.h>

#include "base/number.h"
#include "base/text/json.h"
#include "fabric/host/checks.h"

static json_t *known_text(const char *text)
{
    return text && text[0] ? json_text(text) : json_null();
}

static json_t *known_number(int64_t value, int decimals)
{
    return value == HOST_UNKNOWN ? json_null() : decimals ? json_decimal(value, decimals) : json_integer(value);
}

static json_t *counters_json(const host_port *port)
{
    static const char *const states[] = {
        [COUNTER_COUNTING] = "counting", [COUNTER_UNAVAILABLE] = "unavailable", [COUNTER_SATURATED] = "saturated"};
    json_t *all = json_object();
    for (size_t i = 0; i < port->counter_count; i++) {
        const host_counter *each = &port->counters[i];
        json_t *value = each->state == COUNTER_UNAVAILABLE ? json_null()
                        : each->value > INT64_MAX          ? json_real((double)each->value)
                                                           : json_integer((json_int_t)each->value);
        json_object_set_new(all, each->name, json_pack("{ss so}", "state", states[each->state], "value", value));
    }
    return all;
}

static json_t *port_json(const port_state *each)
{
    const host_port *port = &each->shown;
    return json_pack("{so si so so so so so so so so so so so so}", "device", json_text(port->device), "port",
                     port->number, "state", json_text(port->state), "physical_state", json_text(port->physical_state),
                     "link_layer", json_text(port->link_layer), "rate_gbps", known_number(port->rate_mbps, 3), "mtu",
                     known_number(port->mtu, 0), "interface", known_text(port->interface), "gid_index",
                     known_number(port->gid_index, 0), "gid", known_text(port->gid), "firmware",
                     known_text(each->card->firmware), "driver", known_text(each->card->driver), "numa_node",
                     known_number(each->card->numa_node, 0), "counters", counters_json(port));
}

json_t *host_json(const host *self)
{
    json_t *ports = json_array(), *cores = json_array(), *jitter = json_array();
    FOR_EACH_PORT (port)
        json_array_append_new(ports, port_json(port));
    FOR_EACH_CORE (core, &self->trading)
        json_array_append_new(cores, json_integer((json_int_t)core));
    for (size_t i = 0; i < self->jitter_count; i++) {
        const core_jitter *each = &self->jitter[i];
        if (each->result == 0)
            json_array_append_new(jitter, json_pack("{si sI sI sI}", "core", (int)each->core, "stalls",
                                                    (json_int_t)each->stalls, "stalled_ns",
                                                    (json_int_t)each->stalled_ns, "max_ns", (json_int_t)each->max_ns));
    }
    return json_pack("{so so so s{si so}}", "ports", ports, "cores", cores, "jitter", jitter, "orders", "dscp",
                     self->dscp, "priority", known_number(self->priority, 0));
}

static void print_cell(FILE *out, const char *text, int width)
{
    for (const char *at = text ? text : "unknown"; *at; at++, width--)
        fputc(iscntrl((unsigned char)*at) ? '?' : *at, out);
    if (width > 0)
        fprintf(out, "%*s", width, "");
}

static void print_number(FILE *out, int64_t value, int decimals)
{
    char text[DECIMAL_TEXT_MAX];
    fprintf(out, " %-7s", value == HOST_UNKNOWN ? "unknown" : decimal_format(text, value, decimals, 0));
}

void host_print(FILE *out, const host *self)
{
    if (self->port_count)
        fputs("port             state   link       Gb/s    MTU     NUMA    firmware\n", out);
    FOR_EACH_PORT (port) {
        print_cell(out, port->name, 16);
        fputc(' ', out);
        print_cell(out, port->shown.state, 7);
        fputc(' ', out);
        print_cell(out, port->shown.link_layer, 10);
        print_number(out, port->shown.rate_mbps, 3);
        print_number(out, port->shown.mtu, 0);
        print_number(out, port->card->numa_node, 0);
        fputc(' ', out);
        print_cell(out, port->card->firmware, 0);
        fputc('\n', out);
    }
    char cores[CORES_TEXT_SIZE];
    if (CPU_COUNT(&self->trading))
        fprintf(out, "trading cores: %s\n", cores_format(cores, &self->trading));
    for (size_t i = 0; i < self->jitter_count; i++) {
        const core_jitter *each = &self->jitter[i];
        if (each->result == 0)
            fprintf(out, "core %zu: %" PRId64 " stalls, %.1f us in all, the longest %.1f us\n", each->core,
                    each->stalls, (double)each->stalled_ns / 1e3, (double)each->max_ns / 1e3);
    }
}
