/*
 * Preloaded beside rsockets in the lab. Rsockets asks for 7 retries, which a card takes as 7 and Soft-RoCE as for ever,
 * and its close waits for its last send. Without this, closing a socket whose peer has just gone never returns.
 */
#include <dlfcn.h>
#include <rdma/rdma_cma.h>

typedef int greeter(struct rdma_cm_id *id, struct rdma_conn_param *terms);

static int greet(const char *name, struct rdma_cm_id *id, struct rdma_conn_param *terms)
{
    uint8_t half_a_second = 17;
    rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_ACK_TIMEOUT, &half_a_second, sizeof half_a_second);
    terms->retry_count = 6;
    return ((greeter *)dlsym(RTLD_NEXT, name))(id, terms);
}

int rdma_connect(struct rdma_cm_id *id, struct rdma_conn_param *conn_param)
{
    return greet("rdma_connect", id, conn_param);
}

int rdma_accept(struct rdma_cm_id *id, struct rdma_conn_param *conn_param)
{
    return greet("rdma_accept", id, conn_param);
}
