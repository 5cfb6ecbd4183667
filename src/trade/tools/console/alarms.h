/*
 * One partition's alarms, and who acknowledged them. Those of the books are events in the log. One about an account's
 * risk or limits stands for as long as its cause does.
 */
#pragma once

#include "trade/schema/operators.h"

enum { ALARMS_KEPT = 256, ALARM_NOTES_KEPT = 256, ALARM_TEXT_SIZE = 400 };

typedef struct {
    char name[OPERATOR_NAME_SIZE], reason[REASON_SIZE];
    int64_t time_ns;
} alarm_note;

typedef struct {
    const char *kind;
    char text[ALARM_TEXT_SIZE];
    int64_t time_ns;
    uint64_t note; /* counted from 1; 0 until it is acknowledged */
} books_alarm;

/* All zero is none. */
typedef struct {
    int64_t since_ns, held_ns;
    uint64_t note;
    unsigned level;
} standing_alarm;

/* Two rings. All zero is empty. */
typedef struct {
    books_alarm alarms[ALARMS_KEPT];
    alarm_note notes[ALARM_NOTES_KEPT];
    uint64_t count, note_count, acknowledged_count;
} alarm_log;

/* `kind` is a constant. */
void alarms_raise(alarm_log *self, const char *kind, const char *text, int64_t time_ns);
/* Covers every alarm of the books, and gives the note's number. */
uint64_t alarms_acknowledge(alarm_log *self, const alarm_note *note);
/* NULL for 0, or once it has been forgotten. */
const alarm_note *alarms_note(const alarm_log *self, uint64_t number);

/* A higher level is a new alarm. One that comes back within a minute is not, so a price that wavers raises only one. */
void standing_alarm_update(standing_alarm *self, unsigned level, int64_t time_ns);

/*
 * The id of a console's acknowledgement ends with the time of its preview. So the log tells every console, then and
 * later, which standing alarms the operator had before him. The second gives 0 for any other id.
 */
void alarms_stamp_id(char id[ACT_ID_SIZE], int64_t seen_ns);
int64_t alarms_read_stamp(const char id[ACT_ID_SIZE]);
