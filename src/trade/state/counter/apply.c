/* Checks a record's frame, and hands it to its handler. */
#include "trade/state/counter/record_list.h"
#include "trade/state/counter/state.h"

enum { EPOCH_LIMIT = 1 << (64 - VENUE_ID_COUNTER_BITS) };

static int apply_venue_report(core *self, const core_stamp *stamp, const venue_report *report)
{
    core_apply_venue(self, stamp->time_ns, report);
    return 0;
}

static int apply_execution(core *self, const core_stamp *stamp, const venue_execution *execution)
{
    core_apply_execution(self, stamp->time_ns, execution);
    return 0;
}

static bool stamp_is_readable(const core_stamp *stamp)
{
    return stamp->version == RECORD_VERSION && stamp->epoch < EPOCH_LIMIT;
}

/* Each copies the record first: its bytes may be unaligned. */
#define APPLY_CASE(type, name, record_struct, handler)                                                                 \
    case RECORD_##type:                                                                                                \
        if (length == sizeof(record_struct)) {                                                                         \
            record_struct record;                                                                                      \
            memcpy(&record, data, sizeof record);                                                                      \
            return handler(self, stamp, &record);                                                                      \
        }                                                                                                              \
        break;

int core_dispatch(core *self, const core_stamp *stamp, const void *data, size_t length)
{
    bool is_in_force = stamp->type < RECORD_CONTRACT || core_has_rules(self, RULES_0_2);
    switch (stamp_is_readable(stamp) && is_in_force ? stamp->type : 0) {
        OTHER_RECORDS(APPLY_CASE)
    default:
        break;
    }
    return core_refuse(self, -EBADMSG, "cannot read a record of type %u, version %u, epoch %u and %zu bytes",
                       stamp->type, stamp->version, stamp->epoch, length);
}

int core_tidy(core *self)
{
    if (self->tables.needs_repack)
        return core_repack(self, self->tables.capacity, REPACK_ALL);
    if (self->tables.needs_recharge)
        core_recharge_holdings(self);
    return 0;
}

__attribute__((noinline)) static int apply_other(core *self, const core_stamp *stamp, const void *data, size_t length)
{
    TRY(core_dispatch(self, stamp, data, length));
    return UNLIKELY(self->tables.needs_repack | self->tables.needs_recharge) ? core_tidy(self) : 0;
}

/*
 * A tagged order, or a request that cannot be read. A strategy waits for an answer, so that one is answered as an order
 * with no valid field.
 */
__attribute__((noinline)) static int apply_other_request(core *self, const core_stamp *stamp, const void *data,
                                                         size_t length)
{
    tagged_order request = {.tag = 0};
    if (stamp->type == RECORD_ORDER && length == sizeof request && stamp_is_readable(stamp))
        memcpy(&request, data, sizeof request);
    self->tag = request.tag;
    int result = core_place(self, stamp, &request.order);
    self->tag = 0;
    return result;
}

int core_apply(core *self, const core_stamp *stamp, const void *data, size_t length)
{
    if (stamp->type - 1U >= RECORD_DISARM)
        return apply_other(self, stamp, data, length);
    if (UNLIKELY(stamp->account >= self->tables.account_count))
        return core_refuse(self, -ENOENT, "there is no account number %u", stamp->account);
    ledger *account = &self->tables.accounts[stamp->account];
    if (UNLIKELY(stamp->request <= account->kept.last_request))
        return core_refuse(self, -EALREADY, "%s has already made request %llu", account->id,
                           (unsigned long long)stamp->request);
    /* The caller counts a named login's requests, and a rehearsal looks like one of those. */
    account->kept.last_request = login_of_request(stamp->request) ? account->kept.last_request : stamp->request;
    switch (LIKELY(stamp_is_readable(stamp)) ? __builtin_expect(stamp->type, RECORD_ORDER) : 0) {
        REQUEST_RECORDS(APPLY_CASE)
    default:
        break;
    }
    return apply_other_request(self, stamp, data, length);
}
