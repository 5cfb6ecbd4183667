/* Opening, changing and closing accounts, and their owner groups. */
#include "trade/schema/names.h"
#include "trade/state/counter/rates.h"

static void tally_start(core *self, tally *counts, const int64_t defaults[LIMIT_COUNT])
{
    for (int limit = 0; limit < LIMIT_COUNT; limit++)
        counts->own_limits[limit] = LIMIT_INHERIT;
    core_inherit_limits(self, counts, defaults);
}

static owner_group *group_join(core *self, const char owner[ACCOUNT_ID_SIZE])
{
    core_tables *tables = &self->tables;
    char **slot = owner[0] ? name_slot(&tables->group_ids, owner) : NULL;
    if (slot && *slot)
        return CONTAINER_OF(*slot, owner_group, id);
    owner_group *group = &tables->groups[tables->group_count];
    group->index = tables->group_count++;
    tally_start(self, &group->tally, self->kept.group_limits);
    if (slot) {
        memcpy(group->id, owner, sizeof group->id);
        memcpy(group->name, owner, sizeof group->id);
        *slot = group->id;
    }
    return group;
}

static int groups_reserve(core *self)
{
    core_tables *tables = &self->tables;
    return tables->group_count < group_room(&tables->capacity) ? 0 : core_repack(self, tables->capacity, REPACK_ALL);
}

static ledger *find_retired(const core_tables *tables)
{
    for (ledger *account = tables->accounts; account < tables->accounts + tables->account_count; account++)
        if (account->kept.barred & BARRED_RETIRED)
            return account;
    return NULL;
}

/* The numbers of its requests and reports go on, since the log's producer does. Reports came after the
 * logout at its closing, such as that of the last withdrawal, so a second one hides those too from the next owner. */
static void ledger_reuse(core *self, ledger *account)
{
    core_totals_add(&self->kept.retired_totals, &account->kept.totals);
    account->kept = (ledger_kept){.last_request = account->kept.last_request, .last_report = account->kept.last_report};
    self->tables.needs_repack = true;
    if (self->sink.logout)
        self->sink.logout(self->sink.context, account->index);
}

/* A retired account's slot goes to another id only once the table is full, so that the old id is remembered meanwhile.
 */
static int ledger_take(core *self, const char id[ACCOUNT_ID_SIZE], ledger **out)
{
    core_tables *tables = &self->tables;
    TRY(groups_reserve(self));
    core_capacity sizes = tables->capacity;
    bool can_grow = core_has_rules(self, RULES_0_2);
    bool is_full = tables->account_count >= (can_grow ? MIN(sizes.accounts, CORE_ACCOUNTS_MAX) : sizes.accounts);
    *out = ledger_find(self, id);
    if (*out || (is_full && (*out = find_retired(tables)))) {
        ledger_reuse(self, *out);
        return 0;
    }
    if (is_full && (!can_grow || sizes.accounts >= CORE_ACCOUNTS_MAX))
        return core_refuse(self, -ENOSPC, "there is no room for %s: the table holds %u accounts", id,
                           tables->account_count);
    sizes.accounts = MIN(2 * sizes.accounts, CORE_ACCOUNTS_MAX);
    TRY(is_full ? core_repack(self, sizes, REPACK_ALL) : 0);
    *out = &tables->accounts[tables->account_count];
    (*out)->index = tables->account_count++;
    return 0;
}

int core_check_account(core *self, const record_account *record)
{
    if (!name_is_valid(record->id, sizeof record->id) ||
        (record->owner[0] && !name_is_valid(record->owner, sizeof record->owner)))
        return core_refuse(self, -EINVAL, "the id of an account or owner is 1 to 15 letters, digits or \"_.-\"");
    if (record->cash < 0 || record->cash > CASH_MAX || record->flags > ACCOUNT_CANCEL_ON_DISCONNECT)
        return core_refuse(self, -ERANGE, "the cash of %s must be from 0 to 9999999999999.99, and its flags known ones",
                           record->id);
    const ledger *known = ledger_find(self, record->id);
    if (known && !(known->kept.barred & BARRED_RETIRED))
        return core_refuse(self, -EEXIST, "there is already an account %s", record->id);
    return 0;
}

int core_define_account(core *self, const core_stamp *stamp, const record_account *record)
{
    (void)stamp;
    ledger *account;
    TRY(core_check_account(self, record));
    TRY(ledger_take(self, record->id, &account));
    memcpy(account->id, record->id, sizeof account->id);
    *name_slot(&self->tables.account_ids, account->id) = account->id;
    account->group = group_join(self, record->owner);
    account->kept.previous_balance = record->cash;
    account->kept.flags = record->flags;
    for (int limit = 0; limit < LIMIT_COUNT; limit++)
        account->kept.filed_limits[limit] = LIMIT_INHERIT;
    account->priced_at = self->price_moves;
    account->request_salt = account->index * HASH_MULTIPLIER >> 37;
    core_sum_funds(self, account);
    list_init(&account->working);
    tally_start(self, &account->tally, self->kept.account_limits);
    core_say(self, "account %s is open", account->id);
    return 0;
}

static int owner_id_of(const record_account_terms *record, char owner[ACCOUNT_ID_SIZE])
{
    memset(owner, 0, ACCOUNT_ID_SIZE);
    return record->owner[OWNER_NAME_SIZE - 1] ? -EINVAL : record->owner[0] ? record_set_owner(owner, record->owner) : 0;
}

int core_check_account_terms(core *self, const record_account_terms *record)
{
    char shown[ACCOUNT_ID_SIZE + 1], owner[ACCOUNT_ID_SIZE];
    bool is_sound = owner_id_of(record, owner) == 0 && record->flags <= ACCOUNT_CANCEL_ON_DISCONNECT;
    for (int limit = 0; limit < LIMIT_COUNT; limit++)
        is_sound &= record->limits[limit] >= LIMIT_INHERIT;
    return is_sound ? 0
                    : core_refuse(self, -EINVAL, "the owner, a flag or a limit of %s is out of range",
                                  name_printable(shown, record->id, sizeof record->id));
}

static void ledger_log_out(core *self, const core_stamp *stamp, const ledger *account)
{
    core_end_session(self, stamp, &(record_session_end){.account = account->index});
    if (self->sink.logout)
        self->sink.logout(self->sink.context, account->index);
}

int core_set_account_terms(core *self, const core_stamp *stamp, const record_account_terms *record)
{
    TRY(core_check_account_terms(self, record));
    TRY(groups_reserve(self));
    ledger *account = core_named_account(self, record->id);
    if (!account)
        return -ENOENT;
    ledger_kept *kept = &account->kept;
    kept->flags = record->flags;
    kept->barred &= ~(uint32_t)BARRED_CLOSED;
    if (secret_marks_conflict(kept->secret_mark, record->secret_mark))
        ledger_log_out(self, stamp, account);
    kept->secret_mark = record->secret_mark;
    for (int limit = 0; limit < LIMIT_COUNT; limit++)
        if (record->limits[limit] != kept->filed_limits[limit])
            account->tally.own_limits[limit] = kept->filed_limits[limit] = record->limits[limit];
    core_inherit_limits(self, &account->tally, self->kept.account_limits);

    char owner[ACCOUNT_ID_SIZE];
    owner_id_of(record, owner);
    if (memcmp(owner, account->group->id, sizeof owner) != 0) {
        account->group = group_join(self, owner);
        self->tables.needs_repack = true;
    }
    name_pad(account->group->name, OWNER_NAME_SIZE, record->owner);
    core_say(self, "%s has its new terms", account->id);
    return 0;
}

int core_check_closing(core *self, const record_target *target)
{
    const ledger *account = core_named_account(self, target->account);
    if (!account)
        return -ENOENT;
    if (account->lots > 0 || account->tally.working > 0)
        return core_refuse(self, -EBUSY, "%s cannot be closed while it has lots or working orders", account->id);
    return 0;
}

int core_close_account(core *self, const core_stamp *stamp, const record_target *target)
{
    TRY(core_check_closing(self, target));
    ledger *account = ledger_find(self, target->account);
    account->kept.barred |= BARRED_CLOSED;
    ledger_log_out(self, stamp, account);
    core_say(self, "%s is closed", account->id);
    return 0;
}
