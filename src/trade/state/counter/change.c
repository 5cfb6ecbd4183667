/* A change of reference data as one act: every member is checked against the state before any takes effect. */
#include "trade/schema/names.h"
#include "trade/state/counter/ledger.h"

typedef union {
    core_capacity capacity;
    record_settings settings;
    holiday_list holidays;
    record_contract contract;
    record_symbol symbol;
    record_account account;
    record_account_terms terms;
    record_position position;
    record_target target;
    record_rates rates;
    record_message_fees message_fees;
} member_body;

/* Members come in this order, and those of a kind by name, so that no check depends on another member's effect. */
static const struct {
    uint16_t type, size;
    unsigned stage;
} kinds[] = {
    {RECORD_CAPACITY, sizeof(core_capacity), 1},
    {RECORD_SETTINGS, sizeof(record_settings), 2},
    {RECORD_HOLIDAYS, sizeof(holiday_list), 3},
    {RECORD_CONTRACT, sizeof(record_contract), 4},
    {RECORD_DELIST, sizeof(record_symbol), 4},
    {RECORD_ACCOUNT, sizeof(record_account), 5},
    {RECORD_ACCOUNT_TERMS, sizeof(record_account_terms), 5},
    {RECORD_POSITION, sizeof(record_position), 5},
    {RECORD_CLOSE_ACCOUNT, sizeof(record_target), 5},
    {RECORD_RATES, sizeof(record_rates), 6},
    {RECORD_MESSAGE_FEES, sizeof(record_message_fees), 6},
};

enum { FIRST_NAMED_STAGE = 4, ANY_ORDER_STAGE = 6 };

typedef struct {
    core *counter;
    const core_act *act;
    unsigned stage;
    char name[NAME_SIZE];          /* of the last member */
    bool is_new_account;           /* that name is an account that this act opens */
    record_position last_position; /* of that account */
    int64_t lots;
    uint32_t contracts, accounts, positions; /* that are new */
    uint32_t rates, message_fees;            /* at most so many are */
    uint32_t waiting;                        /* changes of terms that must wait for the settlement */
} change_check;

/* The member that lists or delists the symbol, or NULL. */
static const record_member *find_contract_member(const core_act *act, const char symbol[TW_SYMBOL_SIZE])
{
    const record_member *member;
    for (size_t offset = 0;
         (member = record_group_next(act->members, act->size, &offset)) && member->type != RECORD_ACCOUNT;)
        if ((member->type == RECORD_CONTRACT || member->type == RECORD_DELIST) &&
            memcmp(member + 1, symbol, TW_SYMBOL_SIZE) == 0)
            return member;
    return NULL;
}

static int check_position(change_check *self, const record_position *position)
{
    char shown[TW_SYMBOL_SIZE + 1];
    const listing *known = listing_find(self->counter, position->symbol);
    const record_member *member = find_contract_member(self->act, position->symbol);
    int64_t highest = known ? known->max_price : INT64_MAX;
    if (member && member->type == RECORD_CONTRACT) {
        instrument terms;
        memcpy(&terms, member + 1, sizeof terms);
        highest = MIN(highest, money_highest_price(terms.multiplier, terms.price_tick));
    }
    int order = memcmp(position->symbol, self->last_position.symbol, TW_SYMBOL_SIZE);
    bool follows = order > 0 || (order == 0 && position->price == self->last_position.price);
    self->last_position = *position;
    self->lots += position->lots;
    self->positions++;
    if (!self->is_new_account || !follows || (member ? member->type == RECORD_DELIST : !known) || position->price < 1 ||
        position->price > highest || position->lots < 1 || self->lots > ACCOUNT_LOTS_MAX ||
        (position->side != TW_BUY && position->side != TW_SELL))
        return core_refuse(self->counter, -EINVAL,
                           "%s cannot open with that position in '%s': it needs a listed contract, one price, and at "
                           "most %d lots in all",
                           self->name, name_printable(shown, position->symbol, TW_SYMBOL_SIZE), ACCOUNT_LOTS_MAX);
    return 0;
}

static int check_body(change_check *self, unsigned type, member_body *body)
{
    core *counter = self->counter;
    switch (type) {
    case RECORD_CAPACITY:
        return core_complete_capacity(counter, &body->capacity);
    case RECORD_SETTINGS:
        return core_check_settings(counter, &body->settings);
    case RECORD_HOLIDAYS:
        return core_check_holidays(counter, &body->holidays);
    case RECORD_CONTRACT:
        self->contracts += !listing_find(counter, body->contract.terms.symbol);
        self->waiting += core_contract_waits(counter, &body->contract);
        return core_check_contract(counter, &body->contract);
    case RECORD_DELIST:
        return core_check_delisting(counter, &body->symbol);
    case RECORD_ACCOUNT:
        self->is_new_account = true;
        self->accounts++;
        return core_check_account(counter, &body->account);
    case RECORD_ACCOUNT_TERMS:
        if (!self->is_new_account && !core_named_account(counter, body->terms.id))
            return -ENOENT;
        return core_check_account_terms(counter, &body->terms);
    case RECORD_RATES:
        self->rates += body->rates.given && !core_has_rates(counter, &body->rates);
        return core_check_rates(counter, &body->rates);
    case RECORD_MESSAGE_FEES:
        self->message_fees += body->message_fees.tier_count > 0;
        return core_check_message_fees(counter, &body->message_fees);
    case RECORD_POSITION:
        return check_position(self, &body->position);
    default:
        return core_check_closing(counter, &body->target);
    }
}

static int check_member(change_check *self, const record_member *member)
{
    size_t kind = 0;
    while (kind < COUNT_OF(kinds) && kinds[kind].type != member->type)
        kind++;
    if (kind == COUNT_OF(kinds) || kinds[kind].size != member->length)
        return core_refuse(self->counter, -EBADMSG, "a change cannot hold a record of type %u and %u bytes",
                           member->type, member->length);
    member_body body;
    memcpy(&body, member + 1, member->length);
    unsigned stage = kinds[kind].stage;
    int order = stage != self->stage         ? (int)stage - (int)self->stage
                : stage == ANY_ORDER_STAGE   ? 1
                : stage >= FIRST_NAMED_STAGE ? memcmp(&body, self->name, NAME_SIZE)
                                             : -1;
    bool goes_on = self->is_new_account && (member->type == RECORD_ACCOUNT_TERMS || member->type == RECORD_POSITION);
    if (order < 0 || (order == 0 && !goes_on))
        return core_refuse(self->counter, -EBADMSG, "the records of a change are out of order");
    if (order > 0) {
        self->stage = stage;
        self->is_new_account = false;
        self->last_position = (record_position){.lots = 0};
        self->lots = 0;
        memcpy(self->name, &body, MIN(sizeof self->name, member->length));
    }
    return check_body(self, member->type, &body);
}

static uint32_t count_accounts_in_use(const core_tables *tables)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < tables->account_count; i++)
        count += !(tables->accounts[i].kept.barred & BARRED_RETIRED);
    return count;
}

static void say_change(core *self, const char *verb)
{
    if (self->waiting_contracts)
        core_say(self, "the changes %s; contracts whose new terms wait for the next settlement: %u", verb,
                 self->waiting_contracts);
    else
        core_say(self, "the changes %s", verb);
}

int core_check_change(core *self, const core_stamp *stamp, const core_act *act)
{
    (void)stamp;
    const core_tables *tables = &self->tables;
    change_check check = {.counter = self, .act = act};
    const record_member *member;
    size_t offset = 0;
    while ((member = record_group_next(act->members, act->size, &offset)))
        TRY(member->type > RECORD_TYPE_CORE_MAX ? 0 : check_member(&check, member));
    if (offset < act->size)
        return core_refuse(self, -EBADMSG, "a change ends in the middle of a record");
    if (count_accounts_in_use(tables) + check.accounts > CORE_ACCOUNTS_MAX ||
        tables->listing_count + check.contracts > CORE_INSTRUMENTS_MAX ||
        tables->holding_count + check.positions > HOLDINGS_MAX)
        return core_refuse(self, -ENOSPC, "a partition holds at most %d accounts, %d contracts and %d positions",
                           CORE_ACCOUNTS_MAX, CORE_INSTRUMENTS_MAX, HOLDINGS_MAX);
    if (self->rate_count + check.rates > RATES_MAX || self->message_fees.count + check.message_fees > MESSAGE_FEES_MAX)
        return core_refuse(self, -ENOSPC, "a partition holds at most %d rows of rates, and %d tables of message fees",
                           RATES_MAX, MESSAGE_FEES_MAX);
    self->waiting_contracts = check.waiting;
    say_change(self, "can be applied");
    return 0;
}

int core_make_change(core *self, const core_stamp *stamp, const core_act *act)
{
    core_stamp each = *stamp;
    const record_member *member;
    for (size_t offset = 0; (member = record_group_next(act->members, act->size, &offset));) {
        each.type = member->type;
        TRY(member->type > RECORD_TYPE_CORE_MAX ? 0 : core_dispatch(self, &each, member + 1, member->length));
    }
    TRY(core_tidy(self));
    /* Margin may have changed, which a strategy would otherwise learn only with its next report. */
    for (uint32_t i = 0; i < self->tables.account_count; i++)
        if (self->tables.accounts[i].lots > 0)
            core_report_positions(self, &self->tables.accounts[i], stamp->time_ns, 0);
    say_change(self, "are applied");
    return 0;
}
