#include "cli/operator.h"

#include <stdlib.h>
#include <strings.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "base/number.h"
#include "base/text/json.h"
#include "trade/cluster/accounts.h"
#include "trade/schema/names.h"
#include "trade/schema/rules.h"
#include "trade/tools/admin/logged.h"

/* The command's own, so that whatever prints a result can tell a repeat. */
static const console *current_link;

static int read_text(const cli_args *args, const char *name, size_t most, const char **out)
{
    *out = cli_text(args, name, NULL);
    if (*out && (!**out || strlen(*out) > most))
        return error_set(-EINVAL, "--%s takes 1 to %zu bytes", name, most);
    return 0;
}

static int read_user(const cli_args *args, console_user *out)
{
    const char *usual = getenv("TICKWIRE_OPERATOR");
    *out = (console_user){.name = cli_text(args, "as", usual && usual[0] ? usual : NULL),
                          .key_file = cli_text(args, "key", NULL)};
    TRY(read_text(args, "reason", REASON_SIZE - 1, &out->reason));
    TRY(read_text(args, "origin", PEER_ADDRESS_SIZE - 1, &out->origin));
    return read_text(args, "once", ONCE_LENGTH_MAX, &out->once);
}

int operator_run(const cli_args *args, int (*act)(const cli_args *args, console *link))
{
    int64_t timeout_ns = 5 * NS_PER_S;
    TRY(cli_duration(args, "timeout", &timeout_ns));
    console_user user;
    TRY(read_user(args, &user));
    cluster layout;
    console link = {0};
    current_link = &link;
    int result = cluster_load(args->operands[0], &layout);
    if (result == 0 && (result = console_open_as(&link, &layout, timeout_ns, &user)) == 0)
        result = act(args, &link);
    if (result == -EPERM || result == -ETIMEDOUT || result == -EAGAIN) {
        log_line("%s", error_text());
        result = STATUS_CHECK_FAILED;
    }
    current_link = NULL;
    console_close(&link);
    cluster_free(&layout);
    return result;
}

/* The file is asked first, so that a partition that is down holds up no other. It lacks the accounts that are closed.
 */
static int find_partition(console *link, const char *id, int64_t *out)
{
    *out = link->cluster->partitions == 1 ? 0 : UNSET;
    account_list filed = {0};
    if (*out == UNSET && accounts_load(link->cluster->settings->accounts, link->cluster->partitions, &filed) == 0) {
        for (size_t i = 0; i < filed.count && *out == UNSET; i++)
            if (strcmp(filed.rows[i].record.owner, id) == 0)
                *out = filed.rows[i].partition;
        if (accounts_find(&filed, id))
            *out = accounts_find(&filed, id)->partition;
    }
    accounts_free(&filed);
    for (uint32_t partition = 0; partition < link->cluster->partitions && *out == UNSET; partition++) {
        logged_reference log;
        int result = logged_fetch(&log, link, partition);
        for (uint32_t i = 0; result == 0 && i < log.summary.accounts; i++)
            if (!log.accounts[i].is_retired && strcmp(log.accounts[i].terms.id, id) == 0)
                *out = partition;
        logged_free(&log);
        TRY(result);
    }
    return *out == UNSET ? error_set(-ENOENT, "%s has no account or owner %s", link->cluster->settings->accounts, id)
                         : 0;
}

void operator_note(const cli_args *args, operator_results *self, uint32_t partition, int result, const char *answer,
                   json_t *changes)
{
    const char *sentence = result < 0 ? error_text() : answer;
    if (!self->results)
        self->results = json_array();
    for (size_t i = 0; i < json_array_size(changes) && !cli_has(args, "json"); i++)
        printf("partition %u: %s\n", partition, json_string_value(json_array_get(changes, i)));
    bool is_repeat = result >= 0 && current_link && current_link->was_repeat;
    json_array_append_new(self->results,
                          json_pack("{si sb so so* so*}", "partition", (int)partition, "ok", result >= 0, "message",
                                    json_text(sentence), "changes", changes, "repeat", is_repeat ? json_true() : NULL));
    fflush(stdout);
    if (result < 0)
        log_line("partition %u: %s", partition, sentence);
    else if (!cli_has(args, "json"))
        printf("partition %u: %s%s\n", partition, is_repeat ? "this had been done already, and then: " : "", sentence);
    self->has_failed |= result < 0;
}

int operator_finish(const cli_args *args, operator_results *self)
{
    int result = cli_has(args, "json")
                     ? json_print(stdout, json_pack("{sb sO}", "ok", !self->has_failed, "results", self->results))
                     : 0;
    json_decref(self->results);
    return result < 0 ? result : self->has_failed ? STATUS_CHECK_FAILED : STATUS_OK;
}

int operator_chosen_partition(const cli_args *args, const console *link, int64_t *only)
{
    *only = UNSET;
    return cli_integer(args, "partition", 0, link->cluster->partitions - 1, only);
}

/* One partition's failure does not keep a halt from the others. */
int operator_submit(const cli_args *args, console *link, const char *id, unsigned type, const void *record, size_t size)
{
    int64_t only;
    TRY(operator_chosen_partition(args, link, &only));
    if (id[0])
        TRY(find_partition(link, id, &only));
    operator_results results = {0};
    for (uint32_t partition = 0; partition < link->cluster->partitions; partition++) {
        char answer[ADMIN_TEXT_SIZE] = "";
        if (only == UNSET || only == partition)
            operator_note(args, &results, partition, console_submit(link, partition, type, record, size, answer),
                          answer, NULL);
    }
    return operator_finish(args, &results);
}

typedef struct {
    operator_act draft;
    saved_error check;
    char answer[ADMIN_TEXT_SIZE];
} checked_act;

static int carry_out(const cli_args *args, console *link, uint32_t partition, checked_act *each, bool all_passed)
{
    TRY(error_restore(&each->check));
    if (each->draft.needless)
        snprintf(each->answer, sizeof each->answer, "%s", each->draft.needless);
    if (each->draft.needless || cli_has(args, "dry-run"))
        return 0;
    if (!all_passed)
        return error_set(-EPERM,
                         "nothing was done here, since another partition cannot do it; --partition does one alone");
    return console_act(link, partition, &each->draft.act, false, each->answer);
}

int operator_act_on_all(const cli_args *args, console *link,
                        int (*prepare)(console *link, uint32_t partition, const void *context, operator_act *out),
                        const void *context)
{
    int64_t only;
    TRY(operator_chosen_partition(args, link, &only));
    uint32_t first = only == UNSET ? 0 : (uint32_t)only, end = only == UNSET ? link->cluster->partitions : first + 1;
    checked_act *acts = calloc(end, sizeof *acts);
    if (!acts)
        return error_set(-ENOMEM, "not enough memory");
    bool all_passed = true;
    for (uint32_t partition = first; partition < end; partition++) {
        checked_act *each = &acts[partition];
        int result = prepare(link, partition, context, &each->draft);
        if (result == 0 && !each->draft.needless)
            result = console_act(link, partition, &each->draft.act, true, each->answer);
        each->check = error_save(result);
        all_passed &= result == 0 || each->draft.was_done;
    }
    operator_results results = {0};
    for (uint32_t partition = first; partition < end; partition++) {
        checked_act *each = &acts[partition];
        operator_note(args, &results, partition, carry_out(args, link, partition, each, all_passed), each->answer,
                      each->draft.changes);
        act_free(&each->draft.act);
    }
    free(acts);
    if (cli_has(args, "dry-run") && !cli_has(args, "json"))
        printf("This was a dry run: nothing has changed.\n");
    return operator_finish(args, &results);
}

int operator_read_price(const char *text, int64_t *out)
{
    if (decimal_parse(text, strlen(text), PRICE_DECIMALS, out) != 0 || *out <= 0)
        return error_set(-EINVAL, "'%.40s' is not a price above 0, with at most four decimals", text);
    return 0;
}

int operator_read_side(const char *text, uint8_t *out)
{
    *out = strcasecmp(text, "buy") == 0 ? TW_BUY : strcasecmp(text, "sell") == 0 ? TW_SELL : 0;
    return *out ? 0 : error_set(-EINVAL, "a side is buy or sell, not '%.40s'", text);
}

static int read_offset(const char *text, uint8_t *out)
{
    for (*out = TW_OPEN; *out <= TW_CLOSE_YESTERDAY; ++*out)
        if (strcasecmp(text, offset_name(*out)) == 0)
            return 0;
    return error_set(-EINVAL, "an offset is open, close, close_today or close_yesterday, not '%.40s'", text);
}

int operator_read_terms(const char **words, order_request *out)
{
    int64_t lots;
    TRY(operator_read_side(words[0], &out->side));
    TRY(read_offset(words[1], &out->offset));
    TRY(record_set_symbol(out->symbol, words[2]));
    if (integer_parse(words[3], 1, INT32_MAX, &lots) < 0)
        return error_set(-EINVAL, "'%.40s' is not a number of lots", words[3]);
    out->lots = (int32_t)lots;
    return operator_read_price(words[4], &out->price);
}

int operator_read_trade_id(const char *text, char out[TW_TRADE_ID_SIZE])
{
    if (!text[0] || !name_pad(out, TW_TRADE_ID_SIZE, text))
        return error_set(-EINVAL, "a trade id has 1 to %d bytes", TW_TRADE_ID_SIZE - 1);
    return 0;
}

int operator_submit_target(const cli_args *args, console *link, unsigned type)
{
    record_target target = {""};
    if (args->operand_count > 1)
        TRY(record_set_id(target.account, args->operands[1]));
    return operator_submit(args, link, target.account, type, &target, sizeof target);
}

int operator_print(const cli_args *args, const char *sentence)
{
    if (cli_has(args, "json"))
        return json_print(stdout, json_pack("{sb so}", "ok", true, "message", json_text(sentence)));
    printf("%s\n", sentence);
    return STATUS_OK;
}

int operator_find_core(const cli_args *args, console *link, console_core **out)
{
    for (*out = link->cores; *out < link->cores + link->count; (*out)++)
        if (strcmp((*out)->section->head.name, args->operands[1]) == 0)
            return 0;
    return error_set(-ENOENT, "%s has no [core %s]", link->cluster->path, args->operands[1]);
}
