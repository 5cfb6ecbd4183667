/*
 * soak_end_day URL COMMANDS stands in for the feed on the simulator's control link. Once that many orders and cancels
 * have arrived it ends the day, prints the sums of the simulator's own record as JSON, and quotes the next day's
 * market.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "market.h"
#include "trade/wire/replay.h"

enum { ACCOUNTS_MAX = 16 };

typedef struct {
    char id[ACCOUNT_ID_SIZE];
    uint64_t orders, ended, fills, lots, digest;
    uint64_t first_order, last_order, out_of_turn;
    int64_t bought_lots, paid; /* both net of what was sold */
} account_sums;

typedef struct {
    account_sums accounts[ACCOUNTS_MAX];
    uint64_t duplicates, reports;
} day_sums;

static int add_entry(day_sums *day, const audit_entry *entry)
{
    if (entry->kind == AUDIT_DUPLICATES) {
        day->duplicates = entry->order;
        return 0;
    }
    account_sums *sums = day->accounts;
    while (sums->id[0] && memcmp(sums->id, entry->account, sizeof sums->id) != 0)
        if (++sums == day->accounts + ACCOUNTS_MAX)
            return error_set(-E2BIG, "the record has more than %d accounts", ACCOUNTS_MAX);
    memcpy(sums->id, entry->account, sizeof sums->id);
    sums->ended += entry->kind == AUDIT_ORDER_END;
    if (entry->kind == AUDIT_ORDER) {
        sums->first_order = sums->orders++ ? sums->first_order : entry->order;
        sums->out_of_turn += entry->order <= sums->last_order;
        sums->last_order = entry->order;
        sums->digest += digest_order(entry->order, entry->price, entry->lots, entry->side);
    } else if (entry->kind == AUDIT_FILL) {
        int64_t bought = entry->price == SOAK_ASK ? entry->lots : -entry->lots; /* Clients trade only with the quote. */
        sums->fills++;
        sums->lots += (uint64_t)entry->lots;
        sums->bought_lots += bought;
        sums->paid += bought * entry->price / TW_PRICE_SCALE;
        sums->digest += digest_fill(entry->order, entry->price, entry->lots, entry->trade_id);
    }
    return 0;
}

/* Sends the frame, and adds up what comes until one of kind `last`. */
static int ask(tw_link *link, const void *frame, size_t size, frame_kind last, day_sums *day)
{
    TRY(tw_send(link, frame, size, TW_WAIT));
    for (frame_kind kind = 0; kind != last;) {
        tw_msg message;
        TRY(tw_recv(link, &message, TW_WAIT));
        kind = frame_head_of(&message).kind;
        const audit_entry *entries = frame_body(&message);
        for (size_t i = 0; kind == FRAME_AUDIT && i < frame_body_size(&message) / sizeof *entries; i++)
            TRY(add_entry(day, &entries[i]));
        if (kind == FRAME_RELEASED)
            memcpy(&day->reports, frame_body(&message), sizeof day->reports);
    }
    return 0;
}

static int end_day(tw_ctx *ctx, const char *url, uint64_t commands, day_sums *day)
{
    tw_link *link;
    TRY(tw_connect(ctx, url, &link));
    release_frame release = {frame_make(FRAME_RELEASE, RELEASE_END_DAY, 0, 0), {commands}};
    TRY(ask(link, &release, sizeof release, FRAME_RELEASED, day));
    tick_frame quote = {.head = frame_make(FRAME_QUOTE, 0, 0, 0),
                        .tick = {.symbol = SOAK_SYMBOL,
                                 .last = TW_NO_PRICE,
                                 .bid = SOAK_BID,
                                 .ask = SOAK_ASK,
                                 .upper_limit = TW_NO_PRICE,
                                 .lower_limit = TW_NO_PRICE}};
    TRY(tw_send(link, &quote, sizeof quote, TW_WAIT));
    frame_head end = frame_make(FRAME_END, 0, 0, 0);
    return ask(link, &end, sizeof end, FRAME_FINISHED, day);
}

static void print(const day_sums *day)
{
    printf("{\"duplicates\": %" PRIu64 ", \"reports\": %" PRIu64 ", \"accounts\": {", day->duplicates, day->reports);
    for (const account_sums *each = day->accounts; each < day->accounts + ACCOUNTS_MAX && each->id[0]; each++)
        printf("%s\"%.15s\": {\"orders\": %" PRIu64 ", \"ended\": %" PRIu64 ", \"fills\": %" PRIu64
               ", \"lots\": %" PRIu64 ", \"digest\": %" PRIu64 ", \"first_order\": %" PRIu64
               ", \"last_order\": %" PRIu64 ", \"out_of_turn\": %" PRIu64 ", \"bought_lots\": %" PRId64
               ", \"paid\": %" PRId64 "}",
               each == day->accounts ? "" : ", ", each->id, each->orders, each->ended, each->fills, each->lots,
               each->digest, each->first_order, each->last_order, each->out_of_turn, each->bought_lots, each->paid);
    puts("}}");
}

int main(int count, char **words)
{
    static day_sums day;
    tw_ctx *ctx = NULL;
    int result = count == 3 ? tw_open("timeout=90s&connect_timeout=90s&wait=sleep", &ctx)
                            : error_set(-EINVAL, "usage: soak_end_day URL COMMANDS");
    if (result == 0)
        result = end_day(ctx, words[1], strtoull(words[2], NULL, 10), &day);
    if (result == 0)
        print(&day);
    else
        fprintf(stderr, "soak_end_day: %s\n", error_text());
    tw_destroy(ctx);
    return result == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
