#include "trade/tools/run/reconcile.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/array.h"
#include "base/error.h"
#include "base/number.h"
#include "trade/schema/instrument.h"

int audit_add(audit_list *self, const audit_entry *entries, size_t count)
{
    TRY(array_reserve(&self->entries, &self->capacity, self->count + count, sizeof *entries));
    for (size_t i = 0; i < count; i++)
        self->entries[self->count++] = entries[i];
    return 0;
}

int audit_read(audit_list *self, int fd)
{
    audit_entry entries[256];
    for (off_t at = 0;; at += (off_t)sizeof entries) {
        ssize_t got = pread(fd, entries, sizeof entries, at);
        if (got <= 0)
            return got < 0 ? error_errno("cannot read the record of the replay") : 0;
        TRY(audit_add(self, entries, (size_t)got / sizeof *entries));
    }
}

void audit_free(audit_list *self)
{
    free(self->entries);
    *self = (audit_list){0};
}

static int by_account(const void *a, const void *b)
{
    return memcmp(((const audit_entry *)a)->account, ((const audit_entry *)b)->account, ACCOUNT_ID_SIZE);
}

static int by_order_and_kind(const void *a, const void *b)
{
    const audit_entry *left = a, *right = b;
    int account = by_account(a, b);
    if (account || left->order != right->order)
        return account ? account : left->order < right->order ? -1 : 1;
    return left->kind - right->kind;
}

/* Of two endings of one order, the later one has more lots filled, and so it comes last. */
static int by_everything(const void *a, const void *b)
{
    const audit_entry *left = a, *right = b;
    int order = by_order_and_kind(a, b), symbol = memcmp(left->symbol, right->symbol, TW_SYMBOL_SIZE);
    if (order || symbol || left->side != right->side)
        return order ? order : symbol ? symbol : left->side - right->side;
    return left->lots != right->lots ? (left->lots < right->lots ? -1 : 1) : memcmp(a, b, sizeof *left);
}

static const audit_entry *find(const audit_list *list, const audit_entry *like, audit_kind kind)
{
    audit_entry wanted = *like;
    wanted.kind = (uint8_t)kind;
    return list->count ? bsearch(&wanted, list->entries, list->count, sizeof wanted, by_order_and_kind) : NULL;
}

/* Sorts, keeps each order's last ending, sums each position, and drops those that are flat. */
static void normalise(audit_list *list)
{
    if (list->count == 0)
        return;
    qsort(list->entries, list->count, sizeof *list->entries, by_everything);
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++) {
        audit_entry *entry = &list->entries[i], *next = i + 1 < list->count ? entry + 1 : NULL;
        bool goes_on = next && by_order_and_kind(entry, next) == 0;
        if (entry->kind == AUDIT_POSITION && goes_on && next->side == entry->side &&
            memcmp(entry->symbol, next->symbol, TW_SYMBOL_SIZE) == 0)
            next->lots += entry->lots;
        else if (entry->kind == AUDIT_POSITION ? entry->lots != 0 : entry->kind != AUDIT_ORDER_END || !goes_on)
            list->entries[kept++] = *entry;
    }
    list->count = kept;
}

static int add_positions_from_fills(audit_list *exchange)
{
    audit_list moves = {0};
    int result = 0;
    for (size_t i = 0; i < exchange->count && result == 0; i++) {
        const audit_entry *fill = &exchange->entries[i];
        const audit_entry *order = fill->kind == AUDIT_FILL ? find(exchange, fill, AUDIT_ORDER) : NULL;
        if (!order)
            continue;
        bool opens = order->offset == TW_OPEN;
        audit_entry move = {.kind = AUDIT_POSITION,
                            .side = (order->side == TW_BUY) == opens ? TW_BUY : TW_SELL,
                            .lots = opens ? fill->lots : -fill->lots};
        memcpy(move.account, order->account, sizeof move.account);
        memcpy(move.symbol, order->symbol, sizeof move.symbol);
        result = audit_add(&moves, &move, 1);
    }
    if (result == 0)
        result = audit_add(exchange, moves.entries, moves.count);
    audit_free(&moves);
    return result;
}

static void note_difference(reconciliation *out, const audit_entry *entry, const char *has, const char *lacks)
{
    if (out->differences++ >= DIFFERENCES_SHOWN)
        return;
    char what[120], price[DECIMAL_TEXT_MAX];
    decimal_format(price, entry->price, PRICE_DECIMALS, 0);
    if (entry->kind == AUDIT_ORDER)
        snprintf(what, sizeof what, "order %" PRIu64 " for %d lots at %s", entry->order, entry->lots, price);
    else if (entry->kind == AUDIT_ORDER_END)
        snprintf(what, sizeof what, "order %" PRIu64 " ending with %d lots filled", entry->order, entry->lots);
    else if (entry->kind == AUDIT_FILL)
        snprintf(what, sizeof what, "a fill of order %" PRIu64 " for %d lots at %s", entry->order, entry->lots, price);
    else
        snprintf(what, sizeof what, "a position of %d lots %s", entry->lots, entry->side == TW_BUY ? "long" : "short");
    snprintf(out->shown[out->differences - 1], DIFFERENCE_TEXT_SIZE,
             "%.15s %.15s: the %.8s has %s, and the %.8s does not", entry->account, entry->symbol, has, what, lacks);
}

static bool was_refused(const audit_list *cores, const audit_entry *entry)
{
    const audit_entry *end = entry->kind == AUDIT_POSITION ? NULL : find(cores, entry, AUDIT_ORDER_END);
    return end && end->refused;
}

static bool concerns_exchange(const audit_list *cores, const audit_list *other, const audit_entry *entry)
{
    (void)other;
    return !was_refused(cores, entry);
}

static bool concerns_strategies(const audit_list *cores, const audit_list *other, const audit_entry *entry)
{
    (void)cores;
    return other->count && bsearch(entry, other->entries, other->count, sizeof *entry, by_account);
}

typedef bool concern(const audit_list *cores, const audit_list *other, const audit_entry *entry);

static void compare(const audit_list *cores, const audit_list *other, const char *name, concern *concerns,
                    reconciliation *out)
{
    for (size_t ours = 0, theirs = 0; ours < cores->count || theirs < other->count;) {
        if (ours < cores->count && !concerns(cores, other, &cores->entries[ours])) {
            ours++;
            continue;
        }
        if (theirs < other->count && other->entries[theirs].kind >= AUDIT_DUPLICATES) {
            theirs++;
            continue;
        }
        int order = ours == cores->count     ? 1
                    : theirs == other->count ? -1
                                             : by_everything(&cores->entries[ours], &other->entries[theirs]);
        if (order < 0)
            note_difference(out, &cores->entries[ours], "core", name);
        if (order > 0)
            note_difference(out, &other->entries[theirs], name, "core");
        ours += order <= 0;
        theirs += order >= 0;
    }
}

int reconcile(audit_list *strategies, audit_list *cores, audit_list *exchange, reconciliation *out)
{
    memset(out, 0, sizeof *out);
    normalise(strategies);
    normalise(cores);
    compare(cores, strategies, "strategy", concerns_strategies, out);
    if (!exchange)
        return 0;
    normalise(exchange);
    TRY(add_positions_from_fills(exchange));
    normalise(exchange);
    compare(cores, exchange, "exchange", concerns_exchange, out);

    for (size_t i = 0; i < exchange->count; i++)
        out->duplicated += exchange->entries[i].kind == AUDIT_DUPLICATES ? exchange->entries[i].order : 0;
    for (size_t i = 0; i < strategies->count; i++) {
        const audit_entry *entry = &strategies->entries[i];
        out->lost += entry->kind == AUDIT_ORDER && !was_refused(cores, entry) && !find(exchange, entry, AUDIT_ORDER);
    }
    return 0;
}
