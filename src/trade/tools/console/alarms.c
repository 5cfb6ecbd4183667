#include "trade/tools/console/alarms.h"

#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/number.h"

#define CALM_NS (60 * NS_PER_S)
enum { STAMP_AT = 24 };

void alarms_raise(alarm_log *self, const char *kind, const char *text, int64_t time_ns)
{
    books_alarm *alarm = &self->alarms[self->count++ % ALARMS_KEPT];
    *alarm = (books_alarm){.kind = kind, .time_ns = time_ns};
    snprintf(alarm->text, sizeof alarm->text, "%s", text);
}

uint64_t alarms_acknowledge(alarm_log *self, const alarm_note *note)
{
    self->notes[self->note_count++ % ALARM_NOTES_KEPT] = *note;
    self->acknowledged_count = self->count;
    for (uint64_t i = 0; i < MIN(self->count, ALARMS_KEPT); i++)
        if (!self->alarms[i].note)
            self->alarms[i].note = self->note_count;
    return self->note_count;
}

const alarm_note *alarms_note(const alarm_log *self, uint64_t number)
{
    return number && self->note_count - number < ALARM_NOTES_KEPT ? &self->notes[(number - 1) % ALARM_NOTES_KEPT]
                                                                  : NULL;
}

void standing_alarm_update(standing_alarm *self, unsigned level, int64_t time_ns)
{
    if (level > self->level)
        *self = (standing_alarm){.since_ns = time_ns, .level = level};
    if (level == self->level || time_ns - self->held_ns > CALM_NS) {
        self->level = level;
        self->held_ns = time_ns;
    }
}

void alarms_stamp_id(char id[ACT_ID_SIZE], int64_t seen_ns)
{
    snprintf(id + STAMP_AT, ACT_ID_SIZE - STAMP_AT, "@%lld", (long long)(seen_ns / NS_PER_MS));
}

int64_t alarms_read_stamp(const char id[ACT_ID_SIZE])
{
    int64_t seen_ms = 0;
    if (id[STAMP_AT] != '@' || id[ACT_ID_SIZE - 1] ||
        integer_parse(id + STAMP_AT + 1, 0, INT64_MAX / NS_PER_MS - 1, &seen_ms) < 0)
        return 0;
    return (seen_ms + 1) * NS_PER_MS - 1;
}
