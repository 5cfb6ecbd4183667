/*
 * Work that grows with an account's positions, done a little at a time so that no order waits for all of it: stating
 * them for a query, and revaluing them after marks.
 */
#include "trade/roles/core/state.h"

/* An order can afford to revalue this many holdings itself. */
enum { FEW_HOLDINGS = 4, STEPS_PER_TURN = 6 };

static int submit_query(server *self, server_client *client, uint64_t number, uint32_t from)
{
    return seat_submit(self, client, number, RECORD_QUERY, &(record_query){.from = from}, sizeof(record_query));
}

int positions_take_query(server *self, server_client *client, uint64_t number)
{
    server_positions *own = &self->positions;
    if (!core_end_of_page(partition_core(self->state), account_of(self, client), 0) || own->query_count == QUERIES_MAX)
        return submit_query(self, client, number, 0);
    own->queries[own->query_count++] = (paged_query){client->front, seat_of(self, client), client->route, number, 0};
    client->has_query = true;
    return FRAME_TAKEN;
}

static bool is_still_asked(const server *self, const paged_query *query)
{
    const server_client *client = &self->clients[query->seat];
    return client->front == query->front && client->route == query->route && !client->logging_in;
}

/* A strategy that has attached anew sends its query again, since the log does not have it. */
static int end_query(server *self, paged_query *query)
{
    server_positions *own = &self->positions;
    server_client *client = &self->clients[query->seat];
    TRY(is_still_asked(self, query) ? submit_query(self, client, query->number, query->from) : 0);
    client->has_query = false;
    *query = own->queries[--own->query_count];
    return FRAME_TAKEN;
}

int positions_end_query(server *self, server_client *client)
{
    server_positions *own = &self->positions;
    for (paged_query *query = own->queries; query < own->queries + own->query_count; query++)
        if (query->seat == seat_of(self, client))
            return end_query(self, query);
    return FRAME_TAKEN;
}

bool positions_chores(server *self)
{
    server_positions *own = &self->positions;
    paged_query *query = &own->queries[own->query_turn++ % own->query_count];
    record_positions page = {.account = account_of(self, &self->clients[query->seat]), .from = query->from};
    page.until =
        is_still_asked(self, query) ? core_end_of_page(partition_core(self->state), page.account, page.from) : 0;
    if (!page.until)
        return end_query(self, query) == FRAME_TAKEN;
    if (server_submit(self, PRODUCER_PRIMARY, 0, RECORD_POSITIONS, &page, sizeof page) != FRAME_TAKEN)
        return false;
    query->from = page.until;
    return true;
}

void positions_follow_seat(server *self, server_client *client)
{
    server_positions *own = &self->positions;
    for (uint32_t i = 0; i < own->followed_count; i++)
        if (own->followed[i] == seat_of(self, client))
            return;
    if (own->followed_count < FOLLOWED_MAX)
        own->followed[own->followed_count++] = seat_of(self, client);
    own->priced_at--;
}

bool positions_follow_prices(server *self)
{
    server_positions *own = &self->positions;
    const core *counter = partition_core(self->state);
    if (own->to_visit == 0) {
        own->priced_at = core_price_moves(counter);
        own->to_visit = own->followed_count;
    }
    if (own->to_visit == 0)
        return false;
    uint32_t *seat = &own->followed[own->to_visit - 1], account = account_of(self, &self->clients[*seat]);
    if (!self->clients[*seat].front)
        *seat = own->followed[--own->followed_count];
    else if (core_holding_count(counter, account) > FEW_HOLDINGS &&
             !core_follow_prices(counter, account, STEPS_PER_TURN))
        return true;
    own->to_visit--;
    return own->to_visit > 0;
}
