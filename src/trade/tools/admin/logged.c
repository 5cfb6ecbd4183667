#include "trade/tools/admin/logged.h"

#include <stdlib.h>

#include "base/error.h"
#include "trade/market/products.h"

enum { ATTEMPTS = 8 };

/* Gives -ESTALE if the revision has moved on. */
static int fetch_part(logged_reference *self, console *link, console_core *primary, reference_part part, void *items,
                      size_t count, size_t size)
{
    for (size_t first = 0; first < count; first += REFERENCE_PAGE_ITEMS) {
        tw_msg answer;
        TRY(console_query(link, primary, frame_make(FRAME_ADMIN_REFERENCE, (uint16_t)part, (uint32_t)first, 0),
                          &answer));
        frame_head head = frame_head_of(&answer);
        if (head.kind != FRAME_ADMIN_REFERENCE)
            return error_set(-EPROTO, "core %s gave an answer that makes no sense", primary->section->head.name);
        if (part == REFERENCE_SUMMARY)
            self->revision = head.number;
        if (head.number != self->revision ||
            frame_body_size(&answer) != MIN(count - first, REFERENCE_PAGE_ITEMS) * size)
            return -ESTALE;
        memcpy((char *)items + first * size, frame_body(&answer), frame_body_size(&answer));
    }
    return 0;
}

/* Each starts with its name. */
static int by_name(const void *a, const void *b)
{
    _Static_assert((int)TW_SYMBOL_SIZE == ACCOUNT_ID_SIZE, "one size of name");
    return memcmp(a, b, TW_SYMBOL_SIZE);
}

static int fetch_once(logged_reference *self, console *link)
{
    console_core *primary;
    const reference_summary *summary = &self->summary;
    TRY(console_await_primary(link, self->partition, NULL, &primary));
    TRY(fetch_part(self, link, primary, REFERENCE_SUMMARY, &self->summary, 1, sizeof *summary));
    self->contracts = calloc((size_t)summary->contracts + 1, sizeof *self->contracts);
    self->accounts = calloc((size_t)summary->accounts + 1, sizeof *self->accounts);
    self->rates = calloc((size_t)summary->rates + 1, sizeof *self->rates);
    self->message_fees = calloc((size_t)summary->message_fees + 1, sizeof *self->message_fees);
    if (!self->contracts || !self->accounts || !self->rates || !self->message_fees)
        return error_set(-ENOMEM, "not enough memory");
    TRY(fetch_part(self, link, primary, REFERENCE_CONTRACTS, self->contracts, summary->contracts,
                   sizeof *self->contracts));
    TRY(fetch_part(self, link, primary, REFERENCE_ACCOUNTS, self->accounts, summary->accounts, sizeof *self->accounts));
    TRY(fetch_part(self, link, primary, REFERENCE_RATES, self->rates, summary->rates, sizeof *self->rates));
    TRY(fetch_part(self, link, primary, REFERENCE_MESSAGE_FEES, self->message_fees, summary->message_fees,
                   sizeof *self->message_fees));
    qsort(self->contracts, summary->contracts, sizeof *self->contracts, by_name);
    qsort(self->accounts, summary->accounts, sizeof *self->accounts, by_name);
    return 0;
}

int logged_fetch(logged_reference *self, console *link, uint32_t partition)
{
    *self = (logged_reference){.partition = partition};
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        logged_reference fresh = {.partition = partition};
        int result = fetch_once(&fresh, link);
        if (result != -ESTALE) {
            *self = fresh;
            return result;
        }
        logged_free(&fresh);
    }
    return error_set(-EAGAIN, "the reference data of partition %u keeps changing, so nothing was done", partition);
}

void logged_free(logged_reference *self)
{
    free(self->contracts);
    free(self->accounts);
    free(self->rates);
    free(self->message_fees);
    *self = (logged_reference){.partition = self->partition};
}

const record_contract *logged_match(const logged_reference *self, const char *symbol)
{
    const record_contract *alike = NULL;
    for (const logged_contract *each = self->contracts; each < self->contracts + self->summary.contracts; each++) {
        if (strcmp(each->contract.terms.symbol, symbol) == 0)
            return &each->contract;
        if (symbol_is_same(each->contract.terms.symbol, symbol))
            alike = &each->contract;
    }
    return alike;
}
