/* A scenario file as steps of words, and the ways to read a word. Every error comes with a sentence. */
#pragma once

#include "base/common.h"

enum { SCRIPT_STEPS_MAX = 8000000 };

/* Plain words come first. A NAME=VALUE pair is two words after them. */
typedef struct {
    int64_t line;
    int plain_count, pair_count;
    char *words[];
} step;

typedef struct {
    step **steps;
    size_t count, room;
} script;

/* Free the script after a failure too. */
int script_load(const char *path, script *out);
void script_free(script *self);

static inline const char *step_pair_name(const step *self, int pair)
{
    return self->words[self->plain_count + 2 * pair];
}

static inline const char *step_pair_value(const step *self, int pair)
{
    return self->words[self->plain_count + 2 * pair + 1];
}

/* The value of that pair, or NULL. */
const char *step_value(const step *self, const char *name);

/* The word's place, from 0, among choices such as "buy|sell", in any letter case. */
int word_choose(const char *word, const char *choices);
/* A number with no more than these decimals. */
int word_decimal(const char *word, int decimals, int64_t *out);
int word_lots(const char *word, int32_t *out);
