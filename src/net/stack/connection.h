/* Between a connection's life (connection.c) and its bytes (segments.c). */
#pragma once

#include "net/stack/lwip_port.h"
#include "net/stack/stack.h"

#define FOR_EACH_CONNECTION(each)                                                                                      \
    for (connection * (each) = the_stack.connections; (each) < the_stack.connections + the_stack.connection_count;     \
         (each)++)

/* Keeps the first cause. */
void connection_end(connection *self, int error);
/* Something has come that is not yet acknowledged. */
void connections_owe_ack(void);

err_t segments_output(struct netif *wire, struct pbuf *packet, const ip4_addr_t *to);
err_t segments_input(void *argument, struct tcp_pcb *pcb, struct pbuf *bytes, err_t error);
