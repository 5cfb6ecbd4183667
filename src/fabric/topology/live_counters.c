/* Reads every cabled port's error counters. They travel by LID, so the same pass shows which LIDs can be reached. */
#include <infiniband/mad.h>

#include "fabric/topology/live.h"

static void take_counters(const question *asked, uint8_t *answer)
{
    static const enum MAD_FIELDS fields[COUNTER_COUNT] = {
        [COUNTER_SYMBOL_ERRORS] = IB_PC_ERR_SYM_F,
        [COUNTER_LINK_RECOVERIES] = IB_PC_LINK_RECOVERS_F,
        [COUNTER_LINK_DOWNED] = IB_PC_LINK_DOWNED_F,
        [COUNTER_RECEIVE_ERRORS] = IB_PC_ERR_RCV_F,
        [COUNTER_REMOTE_ERRORS] = IB_PC_ERR_PHYSRCV_F,
        [COUNTER_RELAY_ERRORS] = IB_PC_ERR_SWITCH_REL_F,
        [COUNTER_DISCARDS] = IB_PC_XMT_DISCARDS_F,
        [COUNTER_SEND_CONSTRAINT] = IB_PC_ERR_XMTCONSTR_F,
        [COUNTER_RECEIVE_CONSTRAINT] = IB_PC_ERR_RCVCONSTR_F,
        [COUNTER_INTEGRITY_ERRORS] = IB_PC_ERR_LOCALINTEG_F,
        [COUNTER_BUFFER_OVERRUNS] = IB_PC_ERR_EXCESS_OVR_F,
    };
    topo_port *port = asked->subject;
    port->counters_reading = answer ? READING_DONE : READING_FAILED;
    for (int i = 0; answer && i < COUNTER_COUNT; i++)
        port->counters[i] = (uint16_t)mad_get_field(answer, 0, fields[i]);
}

static void take_identity(const question *asked, uint8_t *answer)
{
    topo_port *port = asked->subject;
    port->is_unreachable = !answer || mad_get_field64(answer, 0, IB_NODE_GUID_F) != port->node->guid;
}

static void ask_identity(fabric_asker *asker, topo_port *port)
{
    asker_ask(asker, &(question){.kind = ASK_BY_LID,
                                 .lid = port->lid,
                                 .attribute = IB_ATTR_NODE_INFO,
                                 .on_answer = take_identity,
                                 .subject = port});
}

int live_read_counters(fabric_asker *asker, topology *fabric)
{
    const topo_port *own = fabric->local_port ? port_endpoint(fabric->local_port) : NULL;
    if (!own || !own->lid || !port_is_active(own)) /* nothing can be sent by LID, and the checks say why */
        return 0;
    /* Switches first, so that one which is out of reach costs one timeout and not one for each port. */
    for (size_t i = 0; i < fabric->port_count; i++)
        if (fabric->ports[i]->number == 0 && fabric->ports[i]->lid)
            ask_identity(asker, fabric->ports[i]);
    TRY(asker_wait(asker));
    for (size_t i = 0; i < fabric->port_count; i++) {
        topo_port *port = fabric->ports[i];
        const topo_port *owner = port_endpoint(port);
        if (!port->peer || !owner || !owner->lid || owner->is_unreachable || (owner == port && !port_is_active(port)))
            continue;
        question asked = {.kind = ASK_COUNTERS,
                          .lid = owner->lid,
                          .attribute = IB_GSI_PORT_COUNTERS,
                          .on_answer = take_counters,
                          .subject = port};
        mad_set_field(asked.data, 0, IB_PC_PORT_SELECT_F, (uint32_t)port->number);
        asker_ask(asker, &asked);
    }
    TRY(asker_wait(asker));
    /* A partition may keep us from a host's counters, but not from its management agent. */
    for (size_t i = 0; i < fabric->port_count; i++)
        if (fabric->ports[i]->counters_reading == READING_FAILED && port_is_endpoint(fabric->ports[i]))
            ask_identity(asker, fabric->ports[i]);
    return asker_wait(asker);
}
