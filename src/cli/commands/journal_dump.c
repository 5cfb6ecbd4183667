#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/log.h"
#include "base/nearest.h"
#include "base/text/csv_write.h"
#include "base/text/json.h"
#include "cli/cli.h"
#include "trade/tools/journal/journals.h"

enum { COMPACT = JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15) };

/* Records are printed as they are read, so a journal of any size takes the same memory. */
typedef struct {
    bool as_json, as_csv;
    const char *type; /* only these, or NULL */
    int64_t from;
    const journal_place *place;
    uint64_t count;
} dump;

typedef struct {
    char time[MOMENT_TEXT_MAX], account[ACCOUNT_ID_SIZE];
    const char *type;
    json_t *fields;
} entry;

static void print_json(const dump *self, const bus_record *record, const entry *each)
{
    json_t *object = json_pack("{si sI si ss ss ss* sI sO}", "partition", (int)self->place->summary.partition,
                               "sequence", (json_int_t)record->sequence, "epoch", (int)record->epoch, "time",
                               each->time, "type", each->type, "account", each->account[0] ? each->account : NULL,
                               "number", (json_int_t)record->number, "fields", each->fields);
    printf("%s\n", self->count ? "," : "");
    json_dumpf(object, stdout, COMPACT);
    json_decref(object);
}

static void print_csv(const dump *self, const bus_record *record, const entry *each)
{
    csv_writer row = {.out = stdout};
    char *fields = json_dumps(each->fields, COMPACT);
    csv_put_integer(&row, self->place->summary.partition);
    csv_put_integer(&row, (int64_t)record->sequence);
    csv_put_integer(&row, record->epoch);
    csv_put_text(&row, each->time);
    csv_put_text(&row, each->type);
    csv_put_text(&row, each->account);
    csv_put_integer(&row, (int64_t)record->number);
    csv_put_text(&row, fields ? fields : "");
    csv_end_row(&row);
    free(fields);
}

static void print_text(const bus_record *record, const entry *each)
{
    printf("%8" PRIu64 " %3u %s %-15s", record->sequence, record->epoch, each->time, each->type);
    if (each->account[0])
        printf(" %s #%" PRIu64, each->account, record->number);
    for (void *at = json_object_iter(each->fields); at; at = json_object_iter_next(each->fields, at)) {
        printf(" %s=", json_object_iter_key(at));
        json_dumpf(json_object_iter_value(at), stdout, COMPACT);
    }
    putchar('\n');
}

static void print_record(void *context, const partition_state *state, const bus_record *record)
{
    dump *self = context;
    entry each = {.type = partition_record_name(record->type) ? partition_record_name(record->type) : "unknown"};
    if (record->sequence < (uint64_t)self->from || (self->type && strcmp(self->type, each.type) != 0))
        return;
    uint32_t index = (uint32_t)(record->producer - PRODUCER_ACCOUNTS);
    if (record_is_named_request(record->type) && record->length >= sizeof(record_named_request))
        index = ((const record_named_request *)bus_record_data(record))->account;
    if (index < core_account_count(partition_core(state))) {
        core_account account;
        core_get_account(partition_core(state), index, &account);
        memcpy(each.account, account.id, sizeof each.account);
    }
    calendar_format(each.time, record->time_ns);
    each.fields = partition_record_describe(record);
    if (self->as_json)
        print_json(self, record, &each);
    else if (self->as_csv)
        print_csv(self, record, &each);
    else
        print_text(record, &each);
    json_decref(each.fields);
    self->count++;
}

static int print_journal(dump *self, journal_place *place, bool is_one_of_several)
{
    partition_state *state;
    TRY(partition_create(NULL, &state));
    if (is_one_of_several && !self->as_json && !self->as_csv)
        printf("# partition %u, from %s\n", place->summary.partition, place->folder);
    self->place = place;
    int result = journal_replay(place, BUS_READ_ALL, state, print_record, self);
    partition_destroy(state);
    return result;
}

static int print_all(dump *self, journal_list *journals, const char *dir)
{
    TRY(journals_find(journals, dir));
    TRY(journals_keep_longest(journals));
    int result = bus_read(journals->places[0].folder, BUS_READ_STATE, &(bus_app){0}, &journals->places[0].summary);
    if (result < 0 && result != -EBADMSG)
        return result;
    printf("%s", self->as_json  ? "{\"entries\": ["
                 : self->as_csv ? "partition,sequence,epoch,time,type,account,number,fields\n"
                                : "");
    result = 0;
    for (size_t i = 0; i < journals->count && result == 0; i++)
        result = print_journal(self, &journals->places[i], journals->count > 1);
    if (self->as_json)
        printf("\n], \"records\": %" PRIu64 ", \"ok\": %s}\n", self->count, result == 0 ? "true" : "false");
    if (result != -EBADMSG)
        return result;
    log_line("%s", error_text());
    return STATUS_CHECK_FAILED;
}

static int check_type(const char *name)
{
    nearest guess = {.typed = name};
    for (unsigned type = 1; name && type <= BUS_TYPE_EPOCH; type++)
        if (partition_record_name(type))
            nearest_offer(&guess, partition_record_name(type));
    if (guess.best && strcmp(guess.best, name) != 0)
        return error_set(-EINVAL, "--type: no record is called '%s'; the nearest is '%s'", name, guess.best);
    return 0;
}

static int run(const cli_args *args)
{
    dump self = {
        .as_json = cli_has(args, "json"), .as_csv = cli_has(args, "csv"), .type = cli_text(args, "type", NULL)};
    if (self.as_json && self.as_csv)
        return error_set(-EINVAL, "give --json or --csv, not both");
    TRY(check_type(self.type));
    TRY(cli_integer(args, "from", 1, INT64_MAX, &self.from));
    journal_list journals = {0};
    int result = print_all(&self, &journals, args->operands[0]);
    journals_free(&journals);
    return result;
}

const cli_command journal_dump_command = {
    .name = "journal dump",
    .operands = "DIR",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Print a journal's records",
    .details = "Each line has the sequence, the epoch, the time in Beijing, the type, and the record's fields.",
    .example = "tickwire journal dump day1 --type order --csv",
    .options = (const cli_option[]){{"type", "NAME", "only these records, such as order or venue_message", false},
                                    {"from", "SEQUENCE", "start here", false},
                                    {.name = "csv", .help = "print CSV"},
                                    CLI_JSON_OPTION,
                                    {0}},
    .run = run,
};
