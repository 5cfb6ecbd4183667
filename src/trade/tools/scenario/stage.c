#include "trade/tools/scenario/stage.h"

#include <jansson.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"

enum { REQUEST_KEY_SIZE = 40, JOURNAL_BYTES = 4 << 20 };

static const char *request_key(char key[REQUEST_KEY_SIZE], uint32_t account, uint64_t request)
{
    snprintf(key, REQUEST_KEY_SIZE, "%u/%llu", account, (unsigned long long)request);
    return key;
}

static staged_order *order_at(const stage *self, const json_t *index, const char *key)
{
    const json_t *found = json_object_get(index, key);
    return found ? &self->orders[json_integer_value(found)] : NULL;
}

static void on_command(void *context, const venue_command *command)
{
    stage *self = context;
    char key[REQUEST_KEY_SIZE];
    staged_order *order = order_at(self, self->by_request, request_key(key, command->account_index, command->request));
    if (order && command->kind == VENUE_NEW) {
        order->venue_id = command->order_id;
        order->exchange = command->exchange;
    }
}

static void on_report(void *context, uint32_t account, const tw_report *report)
{
    stage *self = context;
    char key[REQUEST_KEY_SIZE];
    staged_order *order = order_at(self, self->by_request, request_key(key, account, report->order));
    /* A cancel that comes too late says nothing about the order. */
    if (order && report->reason != TW_REASON_NO_ORDER)
        order->last = *report;
}

static void on_alarm(void *context, const core_alarm *alarm)
{
    stage *self = context;
    char text[320];
    if (!self->replaying)
        self->options->note(self->options->context, SCENARIO_ALARM, self->line,
                            alarm_explain(self->counter, alarm, text, sizeof text));
}

/* Producer 0 is the script itself, and each account is the producer after its index. */
static void on_record(void *context, const bus_record *record)
{
    stage *self = context;
    core_stamp stamp = {.time_ns = record->time_ns,
                        .request = record->number,
                        .account = record->producer - 1U,
                        .epoch = record->epoch,
                        .type = record->type,
                        .version = record->version};
    if (record->type <= RECORD_TYPE_CORE_MAX)
        self->applied = core_apply(self->counter, &stamp, bus_record_data(record), record->length);
}

static void on_reset(void *context)
{
    core_reset(((stage *)context)->counter);
}

static int stage_start(stage *self)
{
    core_sink sink = {.context = self, .command = on_command, .report = on_report, .alarm = on_alarm};
    TRY(core_create(&self->capacity, &sink, &self->counter));
    bus_config config = {.cluster = "scenario",
                         .folder = self->folder,
                         .producers = MIN(self->capacity.accounts + 1, BUS_PRODUCERS_MAX),
                         .journal_bytes = JOURNAL_BYTES,
                         .app = {.context = self, .apply = on_record, .reset = on_reset}};
    self->replaying = true;
    TRY(bus_open(&config, &self->log));
    self->replaying = false;
    return bus_ready(self->log) ? 0 : error_set(-EIO, "the journal in %s did not become ready", self->folder);
}

static int stage_stop(stage *self)
{
    int result = self->log ? bus_close(self->log) : 0;
    core_destroy(self->counter);
    self->log = NULL;
    self->counter = NULL;
    return result;
}

int stage_open(stage *self)
{
    self->orders = calloc(self->capacity.orders, sizeof *self->orders);
    self->by_ref = json_object();
    self->by_request = json_object();
    if (!self->orders || !self->by_ref || !self->by_request)
        return error_set(-ENOMEM, "there is no memory for the scenario's orders");
    int result = folder_create_temporary(self->folder, "tickwire-scenario");
    if (result < 0) {
        self->folder[0] = 0;
        return result;
    }
    return stage_start(self);
}

int stage_close(stage *self)
{
    int stopped = stage_stop(self);
    int removed = self->folder[0] ? folder_remove(self->folder) : 0;
    json_decref(self->by_ref);
    json_decref(self->by_request);
    free(self->orders);
    return MIN(stopped, removed);
}

int stage_restart(stage *self)
{
    TRY(stage_stop(self));
    for (staged_order *order = self->orders; order < self->orders + self->order_count; order++)
        *order = (staged_order){.account = order->account, .request = order->request};
    return stage_start(self);
}

static int stage_append(stage *self, uint32_t producer, record_type type, const void *data, size_t length)
{
    uint64_t number = producer ? bus_accepted(self->log, producer) + 1 : 0;
    int64_t give_up_ns = clock_now_ns() + 60 * NS_PER_S;
    for (;;) {
        bus_poll(self->log, clock_now_ns());
        int result =
            bus_submit(self->log, producer, number, (uint16_t)type, RECORD_VERSION, data, length, self->time_ns);
        if (result == 0)
            return self->applied < 0 ? error_set(self->applied, "%s", core_result(self->counter)) : 0;
        if (result != BUS_FULL || clock_now_ns() > give_up_ns)
            return error_set(result, "the journal in %s takes no more records", self->folder);
        clock_sleep_ns(NS_PER_MS);
    }
}

int stage_submit(stage *self, record_type type, const void *data, size_t length)
{
    return stage_append(self, 0, type, data, length);
}

int stage_request(stage *self, uint32_t account, record_type type, const void *data, size_t length)
{
    return stage_append(self, account + 1, type, data, length);
}

int stage_add_order(stage *self, const char *ref, uint32_t account)
{
    if (json_object_get(self->by_ref, ref))
        return error_set(-EEXIST, "there is already an order '%.40s'", ref);
    char key[REQUEST_KEY_SIZE];
    uint64_t request = bus_accepted(self->log, account + 1) + 1;
    uint32_t index = self->order_count++;
    self->orders[index] = (staged_order){.account = account, .request = request};
    if (json_object_set_new_nocheck(self->by_ref, ref, json_integer(index)) < 0 ||
        json_object_set_new_nocheck(self->by_request, request_key(key, account, request), json_integer(index)) < 0)
        return error_set(-ENOMEM, "there is no memory for the scenario's orders");
    return 0;
}

staged_order *stage_order(const stage *self, const char *ref)
{
    staged_order *order = order_at(self, self->by_ref, ref);
    if (!order)
        error_write("there is no order '%.40s'", ref);
    return order;
}

int stage_account(const stage *self, const char *id)
{
    int index = core_find_account(self->counter, id);
    return index < 0 ? error_set(-ENOENT, "there is no account '%.40s'", id) : index;
}
