#include "trade/tools/reconcile/mismatches.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>

#include "base/number.h"
#include "base/text/json.h"
#include "base/text/shell.h"
#include "trade/schema/rules.h"

enum { SENTENCE_SIZE = 512, WORD_SIZE = 64 };

/* Of an account's differences. The last two leave its trades out. */
typedef struct {
    bool has_other_trades, has_other_lots, has_mended, has_unmended;
} tally;

typedef struct {
    pairing *books;
    tally *tallies;
    history_list *histories;
    const char *cluster_file, *only;
    json_t *found, *left_out;
    hash_map disputed; /* each account's contracts in which a trade differs, and the symbols whose price does */
    bool has_other_price;
    size_t compared[PARTS];
} search;

typedef struct {
    const char *kind, *symbol;
    uint32_t account;
    books_part part;
    char text[SENTENCE_SIZE];
    const char *advice; /* where no command mends it */
} mismatch;

static void say(mismatch *self, const char *format, ...) PRINTF_LIKE(2, 3);
static void say(mismatch *self, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t used = strlen(self->text);
    vsnprintf(self->text + used, sizeof self->text - used, format, arguments);
    va_end(arguments);
}

#define YUAN(fen) decimal_format((char[DECIMAL_TEXT_MAX]){0}, fen, MONEY_DECIMALS, MONEY_DECIMALS)
#define PRICE(price) decimal_format((char[DECIMAL_TEXT_MAX]){0}, price, PRICE_DECIMALS, 0)
#define COUNT(number) decimal_format((char[DECIMAL_TEXT_MAX]){0}, number, 0, 0)
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

static char *write_command(const search *self, const char *const *words, const char *reason)
{
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return NULL;
    fprintf(out, "tickwire admin %s ", words[0]);
    shell_put_word(out, self->cluster_file);
    while (*++words) {
        fputc(' ', out);
        shell_put_word(out, *words);
    }
    fprintf(out, " --reason %s --once %s", reason, reason);
    fclose(out);
    return text;
}

/*
 * `words` may be NULL. The command's id comes from the difference, so it acts once however often it is run. A settled
 * day's books never change, so there the same id in the audit shows that the difference has been mended.
 */
static int add(search *self, const mismatch *what, const char *const *words)
{
    const char *account = self->books->accounts[what->account].id;
    char reason[WORD_SIZE];
    snprintf(reason, sizeof reason, "reconcile-%u-%016" PRIx64, self->books->day,
             hash_of(hash_text(what->text)) ^ hash_of(hash_text(account)));
    int is_mended = self->books->is_settled ? ours_has_act(self->books, self->histories, reason) : 0;
    TRY(is_mended);
    self->tallies[what->account].has_mended |= is_mended;
    self->tallies[what->account].has_unmended |= !is_mended && strcmp(what->kind, "trade") != 0;
    const char *advice = what->advice;
    if (words && self->books->is_settled && !self->books->is_last_settled) {
        words = NULL;
        advice = "mend it by reconciling the last settled day";
    }
    if (words && !self->only && !self->books->accounts[what->account].sources[what->part]) {
        words = NULL;
        advice =
            "the table has no row of this account: see that it is whole and how it spells the id, or give --account";
    }
    char *command = words && !is_mended ? write_command(self, words, reason) : NULL;
    json_t *row = json_pack("{ss ss ss? so ss? ss? sb}", "account", account, "kind", what->kind, "symbol", what->symbol,
                            "text", json_text(what->text), "command", command, "advice",
                            words || is_mended ? NULL : advice, "mended", is_mended);
    free(command);
    return json_array_append_new(self->found, row) == 0 ? 0 : error_set(-ENOMEM, "not enough memory");
}

static bool is_compared(const search *self, uint32_t account, books_part part)
{
    const paired_account *each = &self->books->accounts[account];
    return each->is_ours && pairing_covers(self->books, account, part) &&
           (!self->only || strcmp(self->only, each->id) == 0);
}

#define ORDER_BY(a, b)                                                                                                 \
    if ((a) != (b))                                                                                                    \
    return (a) < (b) ? -1 : 1

/* Whether a close was of today's lots is not compared: exchanges and counters name that differently. */
static int by_terms(const listed_trade *a, const listed_trade *b)
{
    ORDER_BY(a->key.account, b->key.account);
    ORDER_BY(a->offset == TW_OPEN, b->offset == TW_OPEN);
    ORDER_BY(a->price, b->price);
    ORDER_BY(a->lots, b->lots);
    return memcmp(&a->key, &b->key, sizeof a->key);
}

static int by_terms_and_id(const listed_trade *a, const listed_trade *b)
{
    int order = by_terms(a, b);
    return order ? order : strcmp(a->id + strspn(a->id, "0 "), b->id + strspn(b->id, "0 "));
}

typedef int trade_order(const listed_trade *a, const listed_trade *b);

static int unmatched_first(const void *left, const void *right, void *order)
{
    const listed_trade *a = left, *b = right;
    ORDER_BY(a->is_matched, b->is_matched);
    ORDER_BY(a->owner, b->owner);
    int result = (*(trade_order **)order)(a, b);
    return result ? result : strcmp(a->id, b->id);
}

static void match_trades(pairing *books, trade_order *order)
{
    if (books->trade_count == 0)
        return;
    qsort_r(books->trades, books->trade_count, sizeof *books->trades, unmatched_first, &order);
    listed_trade *ours = books->trades, *end = ours + books->trade_count, *middle = ours;
    while (middle < end && !middle->is_matched && middle->owner == OURS)
        middle++;
    for (listed_trade *theirs = middle; ours < middle && theirs < end && !theirs->is_matched;) {
        int result = order(ours, theirs);
        ours->is_matched = theirs->is_matched = result == 0;
        ours += result <= 0;
        theirs += result >= 0;
    }
}

static const instrument *contract_of(const search *self, const position_key *key)
{
    return instruments_find(&self->books->instruments, key->symbol);
}

static const char unlisted[] = "add the contract to the instruments file, and run 'admin apply'";

static int add_trade(search *self, const listed_trade *trade)
{
    const position_key *key = &trade->key;
    const char *side = side_name((int)key->side), *offset = offset_name(trade->offset);
    self->tallies[key->account].has_other_trades = true;
    TRY(hash_map_put_index(&self->disputed, (hash_key){key, offsetof(position_key, side)}, 0));
    mismatch what = {
        .kind = "trade", .part = PART_TRADES, .symbol = key->symbol, .account = key->account, .advice = unlisted};
    say(&what, "trade %s%s(%s %s %" PRId64 " %s at %s) is only %s", trade->id, trade->id[0] ? " " : "", side, offset,
        trade->lots, key->symbol, PRICE(trade->price), trade->owner == OURS ? "in our books" : "at the main counter");
    /* Trades with no id may be alike in everything. */
    const listed_trade *first = trade;
    while (first > self->books->trades && first[-1].owner == trade->owner && !first[-1].is_matched &&
           by_terms_and_id(first - 1, trade) == 0)
        first--;
    if (first < trade)
        say(&what, ", for time number %td", trade - first + 1);
    if (self->books->is_settled)
        what.advice = "the day is settled, so it is mended through the positions and the funds";
    if (self->books->is_settled || (trade->owner == THEIRS && !contract_of(self, key)))
        return add(self, &what, NULL);
    if (trade->owner == OURS)
        return add(self, &what, WORDS("bust", trade->booked_to, trade->id, "--symbol", key->symbol, "--side", side));
    bool has_id = trade->id[0] && !pairing_is_id_spent(self->books, trade);
    return add(self, &what,
               WORDS("trade", self->books->accounts[key->account].id, side, offset, key->symbol, COUNT(trade->lots),
                     PRICE(trade->price), has_id ? "--id" : NULL, trade->id));
}

/* A statement numbers its trades by itself, so what is left after the ids is paired by its terms. */
static int compare_trades(search *self)
{
    pairing *books = self->books;
    match_trades(books, by_terms_and_id);
    match_trades(books, by_terms);
    /* Wrong trades go before their ids are used again, and opens come before closes. */
    static const struct {
        whose owner;
        bool opens;
    } turns[] = {{OURS, false}, {OURS, true}, {THEIRS, true}, {THEIRS, false}};
    for (size_t turn = 0; turn < COUNT_OF(turns); turn++)
        for (const listed_trade *each = books->trades; each < books->trades + books->trade_count; each++) {
            if (each->owner != turns[turn].owner || (each->offset == TW_OPEN) != turns[turn].opens ||
                !is_compared(self, each->key.account, PART_TRADES))
                continue;
            self->compared[PART_TRADES] += each->owner == THEIRS;
            TRY(each->is_matched ? 0 : add_trade(self, each));
        }
    return 0;
}

static const char follows[] = "it may follow from a difference above: mend that, and run this again";

static int compare_price(search *self, const paired_position *held)
{
    const int64_t *settle = held->settle;
    hash_key symbol = hash_text(held->key.symbol);
    if (!self->books->is_settled || settle[OURS] == TW_NO_PRICE || settle[THEIRS] == TW_NO_PRICE ||
        settle[OURS] == settle[THEIRS] || hash_map_get_index(&self->disputed, symbol) != HASH_ABSENT)
        return 0;
    self->has_other_price = true;
    TRY(hash_map_put_index(&self->disputed, symbol, 0));
    mismatch what = {.kind = "price", .part = PART_POSITIONS, .symbol = held->key.symbol, .account = held->key.account};
    say(&what, "%s was settled at %s here, and at %s at the main counter", what.symbol, PRICE(settle[OURS]),
        PRICE(settle[THEIRS]));
    char price[WORD_SIZE];
    snprintf(price, sizeof price, "%s=%s", what.symbol, PRICE(settle[THEIRS]));
    return add(self, &what, WORDS("settle", "--amend", price));
}

/* Only SHFE and INE keep today's lots apart. Elsewhere, lots that no trade explains are older ones, while any are held.
 */
static int compare_lots(search *self, const paired_position *held)
{
    const instrument *contract = contract_of(self, &held->key);
    bool is_split = !self->books->is_settled && held->today[THEIRS] != NOT_GIVEN && contract &&
                    (contract->exchange == EXCHANGE_SHFE || contract->exchange == EXCHANGE_INE);
    int64_t more = held->lots[THEIRS] - held->lots[OURS];
    int64_t more_today = is_split ? held->today[THEIRS] - held->today[OURS] : MIN(held->earlier_now + more, 0);
    self->compared[PART_POSITIONS] += held->lots[OURS] || held->lots[THEIRS];
    if (more == 0 && more_today == 0)
        return 0;
    self->tallies[held->key.account].has_other_lots = true;
    const char *side = held->key.side == TW_BUY ? "long" : "short";
    mismatch what = {
        .kind = "position", .part = PART_POSITIONS, .symbol = held->key.symbol, .account = held->key.account};
    say(&what, "%s %s is %" PRId64 " lots here, and %" PRId64 " at the main counter", side, what.symbol,
        held->lots[OURS], held->lots[THEIRS]);
    if (is_split)
        say(&what, "; today's are %" PRId64 " and %" PRId64, held->today[OURS], held->today[THEIRS]);
    int64_t today = held->today_now + more_today, earlier = held->earlier_now + more - more_today;
    bool is_disputed =
        hash_map_get_index(&self->disputed, (hash_key){&held->key, offsetof(position_key, side)}) != HASH_ABSENT;
    what.advice = !contract                                 ? unlisted
                  : is_disputed && !self->books->is_settled ? follows
                  : today < 0 || earlier < 0 ? "the account no longer holds that many: see its trades since, and the "
                                               "accounts that share its login"
                                             : NULL;
    char words[2][WORD_SIZE];
    snprintf(words[0], WORD_SIZE, "%s_yesterday=%" PRId64, side, earlier);
    snprintf(words[1], WORD_SIZE, "%s_today=%" PRId64, side, today);
    const char *account = self->books->accounts[what.account].id;
    return add(self, &what,
               what.advice ? NULL : WORDS("adjust", account, what.symbol, words[0], more_today ? words[1] : NULL));
}

/* What the balance would be with no open profit, which moves with the prices until the day is settled. */
static int64_t steady_funds(const int64_t fen[FIGURES])
{
    for (funds_figure figure = 0; figure < FIGURE_BALANCE; figure++)
        if (fen[figure] == NOT_GIVEN)
            return NOT_GIVEN;
    return fen[FIGURE_PREVIOUS_BALANCE] + fen[FIGURE_DEPOSITS] + fen[FIGURE_CLOSED_PROFIT] - fen[FIGURE_FEES];
}

static int compare_funds(search *self, uint32_t index)
{
    static const char *const names[] = {"previous balance", "deposits", "closed profit", "fees"};
    const paired_account *account = &self->books->accounts[index];
    const int64_t *ours = account->fen[OURS], *theirs = account->fen[THEIRS];
    bool by_balance = self->books->is_settled && theirs[FIGURE_BALANCE] != NOT_GIVEN;
    int64_t here = by_balance ? ours[FIGURE_BALANCE] : steady_funds(ours);
    int64_t there = by_balance ? theirs[FIGURE_BALANCE] : steady_funds(theirs);
    if (there == NOT_GIVEN)
        return error_set(
            -EINVAL, "%s: %u is %s, so the funds of %s need %sprevious_balance, deposits, closed_profit and fees%s",
            account->sources[PART_FUNDS], self->books->day, self->books->is_settled ? "settled" : "not settled",
            account->id, self->books->is_settled ? "a balance, or " : "",
            self->books->is_settled ? "" : ". For another day, give --day");
    self->compared[PART_FUNDS]++;
    if (here == there)
        return 0;
    mismatch what = {.kind = "funds", .account = index};
    say(&what, "the balance%s is %s here, and %s at the main counter", by_balance ? "" : " before open profit",
        YUAN(here), YUAN(there));
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (theirs[i] != NOT_GIVEN && theirs[i] != ours[i])
            say(&what, "; %s: %s and %s", names[i], YUAN(ours[i]), YUAN(theirs[i]));
    bool is_disputed = self->tallies[index].has_other_trades;
    what.advice = (self->books->is_settled ? self->has_other_price : is_disputed) ? follows : NULL;
    return add(self, &what, what.advice ? NULL : WORDS("deposit", account->id, YUAN(there - here)));
}

static int compare_margin(search *self, uint32_t index)
{
    const paired_account *account = &self->books->accounts[index];
    int64_t here = account->fen[OURS][FIGURE_MARGIN], there = account->fen[THEIRS][FIGURE_MARGIN];
    if (!self->books->is_settled || there == NOT_GIVEN || here == there || self->has_other_price ||
        self->tallies[index].has_other_lots)
        return 0;
    mismatch what = {.kind = "margin",
                     .account = index,
                     .advice = "its rates differ: mend the instruments or the rates file, and run 'admin apply'"};
    say(&what, "the margin is %s here, and %s at the main counter", YUAN(here), YUAN(there));
    return add(self, &what, NULL);
}

/* A settled day's trades are mended once all that they led to is. */
static bool are_all_mended(const search *self)
{
    bool are_all = true;
    for (size_t i = 0; i < json_array_size(self->found); i++) {
        json_t *row = json_array_get(self->found, i);
        const char *id = json_string_value(json_object_get(row, "account"));
        const tally *rest = &self->tallies[hash_map_get_index(&self->books->account_at, hash_text(id))];
        if (rest->has_mended && !rest->has_unmended)
            json_object_update_new(row, json_pack("{sb sn}", "mended", true, "advice"));
        are_all &= json_is_true(json_object_get(row, "mended"));
    }
    return are_all;
}

static int check_account(search *self, uint32_t index)
{
    const paired_account *account = &self->books->accounts[index];
    if (self->only && strcmp(self->only, account->id) != 0)
        return 0;
    bool is_covered = false;
    for (books_part part = 0; part < PARTS; part++)
        is_covered |= pairing_covers(self->books, index, part);
    if (!is_covered)
        json_array_append_new(self->left_out, json_string(account->id));
    if (account->is_ours || !is_covered)
        return is_covered;
    mismatch what = {.kind = "account",
                     .account = index,
                     .text = "the account is only at the main counter",
                     .advice = "add it to the accounts file, and run 'admin apply'"};
    TRY(add(self, &what, NULL));
    return 1;
}

static int compare(search *self)
{
    pairing *books = self->books;
    bool has_any = false;
    for (uint32_t i = 0; i < books->account_count; i++) {
        int is_covered = check_account(self, i);
        TRY(is_covered);
        has_any |= is_covered;
    }
    if (!has_any)
        return error_set(-ENOENT, "there is nothing of %s to compare", self->only ? self->only : "any account");
    TRY(compare_trades(self));
    for (const paired_position *held = books->positions; held < books->positions + books->position_count; held++)
        if (is_compared(self, held->key.account, PART_POSITIONS)) {
            TRY(compare_price(self, held));
            TRY(compare_lots(self, held));
        }
    for (uint32_t i = 0; i < books->account_count; i++)
        if (is_compared(self, i, PART_FUNDS)) {
            TRY(compare_funds(self, i));
            TRY(compare_margin(self, i));
        }
    return 0;
}

int mismatches_find(pairing *books, history_list *histories, const char *cluster_file, const char *only, json_t **out)
{
    tally *tallies = calloc(books->account_count + 1, sizeof *tallies);
    if (!tallies)
        return error_set(-ENOMEM, "not enough memory");
    search self = {books, tallies, histories, cluster_file, only, .found = json_array(), .left_out = json_array()};
    int result = compare(&self);
    hash_map_free(&self.disputed);
    *out = json_pack("{si sb sb s{sI sI sI} so so}", "trading_day", (int)books->day, "settled", books->is_settled,
                     "agree", are_all_mended(&self), "compared", "funds", (json_int_t)self.compared[PART_FUNDS],
                     "positions", (json_int_t)self.compared[PART_POSITIONS], "trades",
                     (json_int_t)self.compared[PART_TRADES], "not_compared", self.left_out, "differences", self.found);
    free(tallies);
    return result;
}
