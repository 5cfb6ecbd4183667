/* Who is behind an operator's record, and the ids of those that were carried out, so that none is carried out twice. */
#include <stdio.h>
#include <stdlib.h>

#include "base/crc32c.h"
#include "base/error.h"
#include "base/text/json.h"
#include "trade/schema/names.h"
#include "trade/state/partition/state.h"

/* Snapshots store this struct as it is. */
typedef struct {
    char id[ACT_ID_SIZE];
    uint64_t sequence;
    uint32_t type, digest;
    char result[320];
} done_act;
ASSERT_SIZE(done_act, 384);

/* A ring. The hashes of the ids lie apart, so that a search reads few cache lines. */
struct done_acts {
    uint32_t hashes[ACTS_REMEMBERED];
    done_act acts[ACTS_REMEMBERED];
};

static uint32_t hash_of(const void *data, size_t size)
{
    return crc32c(0, data, size);
}

static uint64_t remembered(const signature_notes *notes)
{
    return MIN(notes->done_count, ACTS_REMEMBERED);
}

static const done_act *find(const partition_state *self, const char id[ACT_ID_SIZE])
{
    uint32_t hash = hash_of(id, ACT_ID_SIZE);
    for (uint64_t i = 0; id[0] && i < remembered(&self->signatures); i++)
        if (self->done->hashes[i] == hash && memcmp(self->done->acts[i].id, id, ACT_ID_SIZE) == 0)
            return &self->done->acts[i];
    return NULL;
}

/* The other types are worked out from the state when they are sent, so a repeat of one may differ from the first. */
static uint32_t digest_of(const bus_record *record)
{
    bool is_typed = record->type <= RECORD_OPERATOR_CANCEL || record->type == RECORD_VENUE_SESSION;
    return is_typed ? hash_of(bus_record_data(record), record->length) : 0;
}

const char *partition_done_act(const partition_state *self, const char id[ACT_ID_SIZE], unsigned type)
{
    const done_act *done = find(self, id);
    return done && done->type == type ? done->result : NULL;
}

const record_signature *partition_signature(const partition_state *self, const bus_record *record)
{
    const signature_notes *notes = &self->signatures;
    bool covers = record->sequence == notes->act_sequence && record->epoch == notes->epoch &&
                  record->type == notes->last.type && record_is_operators(record->type);
    return covers ? &notes->last : NULL;
}

int signatures_take(partition_state *self, const bus_record *record)
{
    if (record->length != (record->type == RECORD_VISIT ? sizeof(record_visit) : sizeof(record_signature)))
        return partition_refuse(
            self, error_set(-EINVAL, "a record of type %u cannot have %u bytes", record->type, record->length));
    self->result = "";
    if (record->type == RECORD_VISIT)
        return 0;
    self->signatures.last = *(const record_signature *)bus_record_data(record);
    self->signatures.act_sequence = record->sequence + 1;
    self->signatures.epoch = record->epoch;
    return 0;
}

int signatures_check(partition_state *self, const bus_record *record)
{
    const record_signature *signature = partition_signature(self, record);
    const done_act *done = signature ? find(self, signature->id) : NULL;
    if (!done)
        return 0;
    if (done->type == record->type && done->digest == digest_of(record))
        return partition_refuse(self, error_set(ACT_IS_REPEAT, "%s", done->result));
    return partition_refuse(self, error_set(-EEXIST, "that id was taken by another act, in record %llu: %s",
                                            (unsigned long long)done->sequence, done->result));
}

static int make_room(partition_state *self)
{
    if (!self->done)
        self->done = calloc(1, sizeof *self->done);
    return self->done ? 0 : error_set(-ENOMEM, "not enough memory for the ids of operators' acts");
}

int signatures_keep(partition_state *self, const bus_record *record)
{
    const record_signature *signature = partition_signature(self, record);
    if (!signature || !signature->id[0])
        return 0;
    if (make_room(self) < 0)
        return partition_refuse(self, -ENOMEM);
    uint64_t place = self->signatures.done_count++ % ACTS_REMEMBERED;
    done_act *done = &self->done->acts[place];
    *done = (done_act){.sequence = record->sequence, .type = record->type, .digest = digest_of(record)};
    memcpy(done->id, signature->id, ACT_ID_SIZE);
    memcpy(done->result, partition_result(self), strnlen(partition_result(self), sizeof done->result - 1));
    self->done->hashes[place] = hash_of(done->id, ACT_ID_SIZE);
    return 0;
}

void signatures_free(partition_state *self)
{
    free(self->done);
    self->done = NULL;
    self->signatures = (signature_notes){.done_count = 0};
}

int signatures_save(const partition_state *self, bus_stream *out)
{
    uint64_t count = remembered(&self->signatures);
    TRY(bus_stream_write(out, &self->signatures, sizeof self->signatures));
    return count ? bus_stream_write(out, self->done->acts, count * sizeof(done_act)) : 0;
}

int signatures_load(partition_state *self, bus_stream *in)
{
    signature_notes notes;
    TRY(bus_stream_read(in, &notes, sizeof notes));
    if (notes.done_count > INT64_MAX)
        return error_set(-EBADMSG, "the snapshot's count of operators' acts is out of range");
    for (uint64_t i = 0; i < remembered(&notes); i++) {
        TRY(make_room(self));
        done_act *done = &self->done->acts[i];
        TRY(bus_stream_read(in, done, sizeof *done));
        if (done->result[sizeof done->result - 1])
            return error_set(-EBADMSG, "the snapshot has an act's sentence that does not end");
        self->done->hashes[i] = hash_of(done->id, ACT_ID_SIZE);
    }
    self->signatures = notes;
    return 0;
}

/* An empty field is left out. */
static void set_text(json_t *fields, const char *key, const char *field, size_t size)
{
    char text[REASON_SIZE + 1];
    snprintf(text, sizeof text, "%.*s", (int)size, field);
    if (text[0])
        json_object_set_new(fields, key, json_text(text));
}

static const char *visit_name(const record_visit *visit)
{
    static const char *const names[VISIT_KINDS] = {"login", "operator_login", "handover", "recover"};
    return visit->kind < VISIT_ACT ? names[visit->kind] : partition_record_name(visit->by.type);
}

json_t *signatures_describe(const bus_record *record)
{
    const record_visit *visit = record->type == RECORD_VISIT ? bus_record_data(record) : NULL;
    const record_signature *by = bus_record_data(record);
    if (record->length != (visit ? sizeof *visit : sizeof *by))
        return json_pack("{ss}", "error", "this release cannot read it");
    json_t *fields = json_pack("{ss?}", "act", visit ? visit_name(visit) : partition_record_name(by->type));
    set_text(fields, "name", by->name, sizeof by->name);
    if (by->role)
        json_object_set_new(fields, "role", json_string(operator_role_name(by->role)));
    set_text(fields, "address", by->address, sizeof by->address);
    set_text(fields, "origin", by->origin, sizeof by->origin);
    set_text(fields, "id", by->id, sizeof by->id);
    set_text(fields, "reason", by->reason, sizeof by->reason);
    if (!visit)
        return fields;
    set_text(fields, "account", visit->account, sizeof visit->account);
    set_text(fields, "text", visit->text, sizeof visit->text);
    json_object_set_new(fields, "refused", json_boolean(visit->is_refused));
    return fields;
}
