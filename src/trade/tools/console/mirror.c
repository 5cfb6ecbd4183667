#include "trade/tools/console/mirror.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/error.h"
#include "base/memory.h"
#include "trade/market/instruments.h"

enum { READ_RECORDS = 8192 };
#define CHOOSE_AGAIN_NS NS_PER_S

static void raise_alarm(mirror *self, const char *kind, const char *text)
{
    if (self->sequence > self->heard)
        alarms_raise(&self->alarms, kind, text, self->time_ns);
}

static void on_core_alarm(void *context, const core_alarm *alarm)
{
    char text[ALARM_TEXT_SIZE];
    raise_alarm(context, "report", alarm_explain(mirror_counter(context), alarm, text, sizeof text));
}

static void on_venue_alarm(void *context, uint8_t exchange, const char *sentence)
{
    char text[ALARM_TEXT_SIZE];
    snprintf(text, sizeof text, "%s: %s", exchange_name(exchange), sentence);
    raise_alarm(context, "session", text);
}

static void on_clock_alarm(void *context, const char *sentence)
{
    raise_alarm(context, "clock", sentence);
}

static void sweep_account(mirror *self, uint32_t index, int64_t time_ns)
{
    const core *counter = mirror_counter(self);
    account_row *row = &self->rows[index];
    core_account account;
    limit_use uses[LIMIT_USES_MAX];
    core_get_account(counter, index, &account);
    if (index >= self->row_count || strcmp(row->risk.id, account.id) != 0)
        *row = (account_row){.partition = self->partition};
    core_get_risk(counter, index, &row->risk);
    memcpy(row->owner, account.owner, sizeof row->owner);
    row->profit = account.funds.balance - account.previous_balance - account.deposits;
    const limit_use *nearest =
        limit_uses_nearest(uses, core_get_limit_uses(counter, index, partition_trading_time(self->state), uses));
    row->nearest = nearest ? *nearest : (limit_use){.used = 0};
    standing_alarm_update(&row->risk_alarm, row->risk.level, time_ns);
    standing_alarm_update(&row->limit_alarm, nearest != NULL, time_ns);
}

static bool sweep_at(mirror *self, int64_t time_ns)
{
    uint32_t count = core_account_count(mirror_counter(self));
    if (array_reserve(&self->rows, &self->row_capacity, count, sizeof *self->rows) < 0) {
        self->failure = error_save(-ENOMEM);
        return false;
    }
    for (uint32_t index = 0; index < count; index++)
        sweep_account(self, index, time_ns);
    self->row_count = count;
    return true;
}

bool mirror_sweep(mirror *self)
{
    if (self->swept == self->sequence || !sweep_at(self, self->time_ns))
        return false;
    self->swept = self->sequence;
    return true;
}

static void cover(standing_alarm *alarm, int64_t seen_ns, uint64_t note)
{
    if (alarm->level && !alarm->note && alarm->since_ns <= seen_ns)
        alarm->note = note;
}

static void take_acknowledgement(mirror *self, const bus_record *record)
{
    const record_signature *by = partition_signature(self->state, record);
    alarm_note note = {.time_ns = record->time_ns};
    memcpy(note.reason, ((const record_acknowledge *)bus_record_data(record))->reason, sizeof note.reason - 1);
    if (by)
        memcpy(note.name, by->name, sizeof note.name - 1);
    uint64_t number = alarms_acknowledge(&self->alarms, &note);
    int64_t seen_ns = by ? alarms_read_stamp(by->id) : 0;
    /* A console that was not running then takes it that he saw those which stand at this record. */
    if (seen_ns && !self->swept)
        sweep_at(self, seen_ns);
    for (account_row *row = self->rows; row < self->rows + self->row_count; row++) {
        cover(&row->risk_alarm, seen_ns, number);
        cover(&row->limit_alarm, seen_ns, number);
    }
}

static void apply(void *context, const bus_record *record)
{
    mirror *self = context;
    self->sequence = record->sequence;
    self->time_ns = record->time_ns;
    if (record->type == RECORD_MARK)
        self->mark_ns = record->time_ns;
    if (partition_apply(self->state, record) == 0 && record->type == RECORD_ACKNOWLEDGE && self->sequence > self->heard)
        take_acknowledgement(self, record);
    self->heard = MAX(self->heard, self->sequence);
}

static void reset(void *context)
{
    partition_reset(((mirror *)context)->state);
}

static int load(void *context, bus_stream *in)
{
    return partition_load(((mirror *)context)->state, in);
}

int mirror_open(mirror *self, const cluster *layout, uint32_t partition)
{
    self->layout = layout;
    self->partition = partition;
    memory_take_lazily();
    return partition_create(
        &(partition_hooks){
            .context = self, .core_alarm = on_core_alarm, .venue_alarm = on_venue_alarm, .clock_alarm = on_clock_alarm},
        &self->state);
}

void mirror_close(mirror *self)
{
    bus_follower_close(self->log);
    partition_destroy(self->state);
    free(self->rows);
}

static void give_up(mirror *self, int result)
{
    self->failure = error_save(result);
    bus_follower_close(self->log);
    self->log = NULL;
    self->extent.is_running = false;
}

static bool is_further(const bus_extent *one, const bus_extent *other)
{
    return one->is_running != other->is_running ? one->is_running
           : one->epoch != other->epoch         ? one->epoch > other->epoch
                                                : one->end > other->end;
}

static int look_at(const char *folder, bus_extent *out)
{
    bus_follower *log;
    TRY(bus_follower_open(folder, &(bus_app){0}, &log));
    int result = bus_follower_look(log, out);
    bus_follower_close(log);
    return result;
}

/* Gives an empty text if none is further on than the one that it follows. */
static void find_best_core(const mirror *self, char best[PATH_MAX])
{
    bus_extent furthest = self->extent, each;
    char folder[PATH_MAX];
    best[0] = '\0';
    FOR_EACH_OF (core_section, member, self->layout)
        if (member->head.partition == self->partition && cluster_core_folder(self->layout, member, folder) == 0 &&
            !(self->log && strcmp(folder, self->folder) == 0) && look_at(folder, &each) == 0 &&
            ((!self->log && !best[0]) || is_further(&each, &furthest))) {
            furthest = each;
            memcpy(best, folder, PATH_MAX);
        }
}

static int follow(mirror *self, const char folder[PATH_MAX])
{
    bus_follower_close(self->log);
    self->log = NULL;
    memcpy(self->folder, folder, PATH_MAX);
    memory_take_lazily();
    TRY(bus_follower_open(folder, &(bus_app){.context = self, .apply = apply, .reset = reset, .load = load},
                          &self->log));
    TRY(bus_follower_look(self->log, &self->extent));
    TRY(bus_follower_seek(self->log, UINT64_MAX));
    self->sequence = bus_follower_mark(self->log).sequence;
    self->swept = 0;
    self->failure.code = 0;
    return 0;
}

/* A recovery or a restore gives records up, and a new cluster in the same folder has others. */
static int check_log(mirror *self)
{
    TRY(bus_follower_look(self->log, &self->extent));
    bool is_another = self->history && self->extent.history && self->history != self->extent.history;
    self->history = self->extent.history ? self->extent.history : self->history;
    if (!is_another && (!self->extent.is_running || bus_follower_mark(self->log).position <= self->extent.end))
        return 0;
    self->heard = 0;
    memset(&self->alarms, 0, sizeof self->alarms);
    for (account_row *row = self->rows; row < self->rows + self->row_count; row++)
        row->risk_alarm = row->limit_alarm = (standing_alarm){.level = 0};
    return error_set(-ESTALE, "the log in %s has changed, and is being read again", self->folder);
}

void mirror_look(mirror *self, bool is_lost)
{
    char best[PATH_MAX];
    int result = self->log ? check_log(self) : 0;
    if (result < 0)
        give_up(self, result);
    if ((self->extent.is_running && !is_lost) || clock_now_ns() < self->choose_ns)
        return;
    self->choose_ns = clock_now_ns() + CHOOSE_AGAIN_NS;
    find_best_core(self, best);
    if (best[0] && (result = follow(self, best)) < 0)
        give_up(self, result);
}

bool mirror_read(mirror *self)
{
    int count = self->log ? bus_follower_read(self->log, READ_RECORDS) : 0;
    if (count >= 0 && self->log && partition_fault(self->state) < 0)
        count = partition_fault(self->state);
    if (count < 0)
        give_up(self, count);
    return count > 0 && bus_follower_mark(self->log).position < self->extent.end;
}
