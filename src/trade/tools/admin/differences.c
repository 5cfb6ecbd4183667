#include "trade/tools/admin/differences.h"

#include <stdarg.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/number.h"
#include "base/text/json.h"
#include "trade/cluster/covers.h"
#include "trade/state/partition/partition.h"

enum { SENTENCE_SIZE = 1024 };

typedef struct {
    differences *out;
    const reference_files *files;
    const logged_reference *log;
    bool at_settlement;
} comparison;

PRINTF_LIKE(2, 3) static void say(const comparison *self, const char *format, ...)
{
    char text[SENTENCE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    json_array_append_new(self->out->sentences, json_text(text));
}

static json_t *fields_of(unsigned type, const void *record, size_t size)
{
    struct {
        record_member head;
        record_account_terms largest;
    } member = {.head = {.type = (uint16_t)type, .length = (uint16_t)size}};
    _Static_assert(sizeof member.largest >= sizeof(record_contract) &&
                       sizeof member.largest >= sizeof(venue_settings) &&
                       sizeof member.largest >= sizeof(record_message_fees),
                   "it is");
    memcpy(&member.largest, record, size);
    return partition_member_describe(RECORD_VERSION, &member.head);
}

static void say_field(const comparison *self, const char *subject, const char *name, const json_t *before,
                      const json_t *after)
{
    char *texts[2];
    for (int i = 0; i < 2; i++) {
        const json_t *value = i ? after : before;
        texts[i] = value && !json_is_null(value) ? json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15)) : NULL;
    }
    say(self, "%s: %s is %s in the log, and %s in the files", subject, name, texts[0] ? texts[0] : "not set",
        texts[1] ? texts[1] : "not set");
    free(texts[0]);
    free(texts[1]);
}

/* A sentence for each field of the record that differs, by the names that `journal dump` gives them. */
static void say_fields(const comparison *self, const char *subject, unsigned type, const void *logged,
                       const void *filed, size_t size)
{
    json_t *before = fields_of(type, logged, size), *after = fields_of(type, filed, size), *value;
    const char *name;
    json_object_foreach(after, name, value) if (!json_equal(value, json_object_get(before, name)))
        say_field(self, subject, name, json_object_get(before, name), value);
    json_object_foreach(before, name, value) if (!json_object_get(after, name))
        say_field(self, subject, name, value, NULL);
    json_decref(before);
    json_decref(after);
}

#define ADD(type, record) act_add(&self->out->act, type, &(record), sizeof(record))

/* The tables grow by themselves and never shrink, so only a key that asks for more is a difference. */
static int compare_capacity(const comparison *self)
{
    const cluster_section *settings = self->files->cluster->settings;
    core_capacity sizes = self->log->summary.capacity;
    const struct {
        const char *key;
        int64_t wanted;
        uint32_t *size;
    } keys[] = {{"max_accounts", settings->max_accounts, &sizes.accounts},
                {"max_instruments", settings->max_instruments, &sizes.instruments},
                {"max_orders", settings->max_orders, &sizes.orders}};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (keys[i].wanted > *keys[i].size) {
            say(self, "%s is %u in the log, and %lld in the files", keys[i].key, *keys[i].size,
                (long long)keys[i].wanted);
            *keys[i].size = (uint32_t)keys[i].wanted;
        }
    if (memcmp(&sizes, &self->log->summary.capacity, sizeof sizes) == 0)
        return 0;
    sizes.holdings = MAX(sizes.holdings, 32 * sizes.accounts);
    sizes.fills = MAX(sizes.fills, 2 * sizes.orders);
    return ADD(RECORD_CAPACITY, sizes);
}

static int compare_settings(const comparison *self)
{
    const reference_summary *logged = &self->log->summary;
    const record_settings *filed = &self->files->settings;
    record_clock_source clock = {.is_wall = cluster_follows_wall(self->files->cluster)};
    static const char *const days[DAY_SOURCES] = {"a replay's ticks", "the wall", "the wall, under a replay"};
    char changed[SENTENCE_SIZE / 2];
    if (clock.is_wall != logged->follows_wall || filed->day_source != logged->settings.day_source)
        say(self, "the clock is that of %s in the log, and of %s in the files",
            days[logged->settings.day_source % DAY_SOURCES], days[filed->day_source]);
    if (settings_compare(&logged->settings, filed, changed, sizeof changed)[0])
        say(self, "the files change the rules to %s", changed);
    TRY(clock.is_wall == logged->follows_wall ? 0 : ADD(RECORD_CLOCK_SOURCE, clock));
    return memcmp(filed, &logged->settings, sizeof *filed) == 0 ? 0 : ADD(RECORD_SETTINGS, *filed);
}

static bool has_date(const holiday_list *list, uint32_t date)
{
    for (uint32_t i = 0; i < MIN(list->count, HOLIDAYS_MAX); i++)
        if (list->dates[i] == date)
            return true;
    return false;
}

static int compare_holidays(const comparison *self)
{
    const holiday_list *lists[] = {&self->files->holidays, &self->log->summary.holidays};
    size_t said = json_array_size(self->out->sentences);
    for (int side = 0; side < 2; side++)
        for (uint32_t i = 0; i < MIN(lists[side]->count, HOLIDAYS_MAX); i++)
            if (!has_date(lists[!side], lists[side]->dates[i]))
                say(self, "%u is a holiday only in the %s", lists[side]->dates[i], side ? "log" : "files");
    return json_array_size(self->out->sentences) == said ? 0 : ADD(RECORD_HOLIDAYS, *lists[0]);
}

/* A session that no contract of the files needs is left as it is. */
static int compare_venue(const comparison *self, uint8_t exchange)
{
    const reference_summary *summary = &self->log->summary;
    const venue_settings *logged = &summary->venues[exchange];
    venue_settings filed;
    char subject[32];
    snprintf(subject, sizeof subject, "the session with %s", exchange_name(exchange));
    TRY(cluster_venue_settings(self->files->cluster, self->log->partition, exchange, &filed));
    if (!(summary->exchanges >> exchange & 1)) {
        say(self, "%s is new", subject);
        return ADD(RECORD_VENUE, filed);
    }
    uint32_t orders = MAX(summary->capacity.orders, (uint32_t)self->files->cluster->settings->max_orders);
    filed.max_working = MAX(logged->max_working, orders);
    filed.max_waiting = logged->max_waiting;
    if (memcmp(&filed, logged, sizeof filed) == 0)
        return 0;
    say_fields(self, subject, RECORD_VENUE, logged, &filed, sizeof filed);
    return ADD(RECORD_VENUE, filed);
}

static int compare_contract(const comparison *self, const record_contract *filed, const logged_contract *logged)
{
    uint32_t day = self->log->summary.trading_day;
    if (!filed) {
        record_symbol gone;
        memcpy(gone.symbol, logged->contract.terms.symbol, sizeof gone.symbol);
        if (logged->is_delisted || contract_has_expired(&logged->contract, day))
            return 0;
        say(self, "contract %s is not in the files, and would be delisted", gone.symbol);
        return ADD(RECORD_DELIST, gone);
    }
    record_contract change = *filed;
    if (!logged || logged->is_delisted) {
        if (contract_has_expired(filed, day))
            return 0;
        say(self, "contract %s is new", filed->terms.symbol);
        return ADD(RECORD_CONTRACT, change);
    }
    change.flags = logged->contract.flags;
    if (memcmp(&change, &logged->contract, sizeof change) == 0)
        return 0;
    char subject[32];
    snprintf(subject, sizeof subject, "contract %s", filed->terms.symbol);
    say_fields(self, subject, RECORD_CONTRACT, &logged->contract, &change, sizeof change);
    /* Terms that wait for the settlement go on waiting, if only the prices or the expiry have changed. */
    if (memcmp(&change.terms, &logged->contract.terms, sizeof change.terms) != 0)
        change.flags = self->at_settlement ? CONTRACT_AT_SETTLEMENT : 0;
    return ADD(RECORD_CONTRACT, change);
}

static int by_symbol(const void *a, const void *b)
{
    return memcmp(a, b, TW_SYMBOL_SIZE);
}

/* For walking two sorted lists side by side: which name comes first, where NULL is past a list's end. */
static int compare_names(const char *filed, const char *logged)
{
    return !filed ? 1 : !logged ? -1 : by_symbol(filed, logged);
}

static int compare_contracts(const comparison *self)
{
    size_t count = self->files->instruments.count;
    record_contract *sorted = calloc(count + 1, sizeof *sorted);
    if (!sorted)
        return error_set(-ENOMEM, "not enough memory");
    for (size_t i = 0; i < count; i++)
        sorted[i] = reference_contract(self->files, i);
    qsort(sorted, count, sizeof *sorted, by_symbol);
    const record_contract *filed = sorted;
    const logged_contract *logged = self->log->contracts, *end = logged + self->log->summary.contracts;
    int result = 0;
    while (result == 0 && (filed < sorted + count || logged < end)) {
        int order = compare_names(filed < sorted + count ? filed->terms.symbol : NULL,
                                  logged < end ? logged->contract.terms.symbol : NULL);
        result = compare_contract(self, order <= 0 ? filed++ : NULL, order >= 0 ? logged++ : NULL);
    }
    free(sorted);
    return result;
}

static int open_account(const comparison *self, const account_row *row)
{
    size_t count;
    char cash[DECIMAL_TEXT_MAX];
    const record_position *held = reference_positions(self->files, row->record.id, &count);
    say(self, "account %s is new, with %s of cash and %zu positions", row->record.id,
        decimal_format(cash, row->record.cash, MONEY_DECIMALS, MONEY_DECIMALS), count);
    TRY(ADD(RECORD_ACCOUNT, row->record));
    TRY(ADD(RECORD_ACCOUNT_TERMS, row->terms));
    for (size_t i = 0; i < count; i++)
        TRY(ADD(RECORD_POSITION, held[i]));
    return 0;
}

/* Cash and positions only open an account. After that they are the log's own. */
static int compare_account(const comparison *self, const account_row *row, const logged_account *logged)
{
    bool is_open = logged && !logged->is_closed;
    if (row && row->partition != self->log->partition)
        return !is_open ? 0
                        : error_set(-EPERM, "%s:%lld: account %s lives in partition %u, and cannot move to another",
                                    self->files->cluster->settings->accounts, (long long)row->line, row->record.id,
                                    self->log->partition);
    if (!row) {
        if (!is_open)
            return 0;
        record_target gone;
        memcpy(gone.account, logged->terms.id, sizeof gone.account);
        say(self, "account %s is not in the files, and would be closed", gone.account);
        return ADD(RECORD_CLOSE_ACCOUNT, gone);
    }
    if (!logged || logged->is_retired)
        return open_account(self, row);
    if (is_open && memcmp(&row->terms, &logged->terms, sizeof row->terms) == 0)
        return 0;
    char subject[32];
    snprintf(subject, sizeof subject, "account %s", row->record.id);
    if (!is_open)
        say(self, "%s is closed, and would open again with the balance that it has", subject);
    if (row->terms.secret_mark != logged->terms.secret_mark)
        say(self, "%s has another secret in the files%s", subject,
            secret_marks_conflict(row->terms.secret_mark, logged->terms.secret_mark) ? ", which would end its logins"
                                                                                     : ", or the cluster another key");
    say_fields(self, subject, RECORD_ACCOUNT_TERMS, &logged->terms, &row->terms, sizeof row->terms);
    return ADD(RECORD_ACCOUNT_TERMS, row->terms);
}

static int compare_accounts(const comparison *self)
{
    const account_row *row = self->files->accounts.rows, *last = row + self->files->accounts.count;
    const logged_account *logged = self->log->accounts, *end = logged + self->log->summary.accounts;
    while (row < last || logged < end) {
        int order = compare_names(row < last ? row->record.id : NULL, logged < end ? logged->terms.id : NULL);
        TRY(compare_account(self, order <= 0 ? row++ : NULL, order >= 0 ? logged++ : NULL));
    }
    return 0;
}

/* Either may be NULL. A row that is not in the files is sent with nothing given, which removes it. */
static int compare_rate_row(const comparison *self, const record_rates *filed, const record_rates *logged)
{
    if (filed && logged && memcmp(filed, logged, sizeof *filed) == 0)
        return 0;
    record_rates none = {.given = 0};
    memcpy(&none, filed ? filed : logged, offsetof(record_rates, rates));
    const logged_reference *log = self->log;
    bool is_in_use = !none.account[0] ||
                     bsearch(none.account, log->accounts, log->summary.accounts, sizeof *log->accounts, by_symbol);
    if (self->at_settlement && is_in_use)
        return error_set(-EPERM,
                         "the rates of account %s differ too, and a client's rates cannot wait for the "
                         "settlement: apply them after it, or without --at-settlement",
                         covers_text(none.account));
    char subject[64];
    snprintf(subject, sizeof subject, "the rates of account %s for %s", covers_text(none.account),
             covers_text(none.covers));
    say_fields(self, subject, RECORD_RATES, logged ? logged : &none, filed ? filed : &none, sizeof none);
    return ADD(RECORD_RATES, *(filed ? filed : &none));
}

static int compare_rates(const comparison *self)
{
    const record_rates *filed = self->files->charges.rates, *logged = self->log->rates;
    for (size_t left = self->files->charges.rate_count, kept = self->log->summary.rates; left > 0 || kept > 0;) {
        int order = left == 0 ? 1 : kept == 0 ? -1 : rates_compare(filed, logged);
        const record_rates *ours = order <= 0 ? (left--, filed++) : NULL,
                           *theirs = order >= 0 ? (kept--, logged++) : NULL;
        if (ours && !reference_rates_belong(self->files, ours, self->log->partition))
            ours = NULL;
        TRY(ours || theirs ? compare_rate_row(self, ours, theirs) : 0);
    }
    return 0;
}

static int compare_message_fees(const comparison *self)
{
    const record_message_fees *filed = self->files->charges.message_fees, *logged = self->log->message_fees;
    for (size_t left = self->files->charges.message_fee_count, kept = self->log->summary.message_fees;
         left > 0 || kept > 0;) {
        int order = compare_names(left ? filed->covers : NULL, kept ? logged->covers : NULL);
        record_message_fees none = {.ratio = (order <= 0 ? filed : logged)->ratio};
        memcpy(none.covers, (order <= 0 ? filed : logged)->covers, sizeof none.covers);
        const record_message_fees *ours = order <= 0 ? (left--, filed++) : &none,
                                  *theirs = order >= 0 ? (kept--, logged++) : &none;
        if (memcmp(ours, theirs, sizeof none) == 0)
            continue;
        if (self->at_settlement)
            return error_set(-EPERM, "the message fees differ too, and the next settlement would charge the new ones: "
                                     "apply them after it, or without --at-settlement");
        char subject[48];
        snprintf(subject, sizeof subject, "the message fees for %s", covers_text(none.covers));
        say_fields(self, subject, RECORD_MESSAGE_FEES, theirs, ours, sizeof none);
        TRY(ADD(RECORD_MESSAGE_FEES, *ours));
    }
    return 0;
}

int differences_find(differences *self, const reference_files *files, const logged_reference *log, bool at_settlement)
{
    *self = (differences){json_array(), {.type = RECORD_APPLY, .head.revision = log->revision}};
    comparison between = {self, files, log, at_settlement};
    TRY(compare_capacity(&between));
    TRY(compare_settings(&between));
    TRY(compare_holidays(&between));
    for (unsigned exchange = 0, used = reference_exchanges(files); exchange < EXCHANGE_COUNT; exchange++)
        TRY(used >> exchange & 1 ? compare_venue(&between, (uint8_t)exchange) : 0);
    TRY(compare_contracts(&between));
    TRY(compare_accounts(&between));
    TRY(compare_rates(&between));
    return compare_message_fees(&between);
}

void differences_free(differences *self)
{
    json_decref(self->sentences);
    act_free(&self->act);
    self->sentences = NULL;
}
