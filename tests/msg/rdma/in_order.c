/*
 * Preloaded in the lab, it makes Soft-RoCE promise in-order placement, so that links go one-sided on real verbs. That
 * is safe there only as far as the tests show: they check every byte.
 */
#include <infiniband/verbs.h>

int ibv_query_qp_data_in_order(struct ibv_qp *qp, enum ibv_wr_opcode op, uint32_t flags)
{
    (void)qp, (void)op, (void)flags;
    return 1;
}
