/* Checks a message against a dictionary: tables that say which fields exist, and which belong in each message. */
#pragma once

#include "trade/fix/message.h"

typedef enum {
    FORMAT_TEXT,
    FORMAT_CHAR,
    FORMAT_INTEGER,
    FORMAT_DECIMAL,
    FORMAT_TIME,
    FORMAT_WORDS, /* several values with spaces between them */
} fix_format;

typedef struct {
    int32_t tag;
    fix_format format;
    const char *values; /* those allowed, with spaces between them; NULL for any */
} fix_field_rule;

/* A list of these ends with tag 0. */
typedef struct fix_member {
    int32_t tag;
    bool required;
    const struct fix_member *group; /* if this field counts a repeating group: the members of each entry */
} fix_member;

typedef struct {
    const char *type;
    const fix_member *members;
} fix_message_rule;

typedef struct {
    const fix_field_rule *fields; /* by rising tag */
    size_t field_count;
    const fix_message_rule *messages;
    size_t message_count;
    const fix_member *header, *trailer;
    bool partial; /* fields and message types that are not listed pass unchecked */
} fix_dictionary;

/* What a Reject says. */
typedef struct {
    fix_reject_reason reason;
    bool has_tag;
    int32_t tag;
} fix_fault;

/* Returns false, with the first fault, if the message breaks a rule. */
bool fix_validate(const fix_dictionary *dictionary, const fix_message *message, fix_fault *fault);
