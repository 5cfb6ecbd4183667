#include "trade/tools/scenario/script.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/array.h"
#include "base/error.h"
#include "base/number.h"
#include "base/text/lines.h"

/* The length of the space that the text starts with: ASCII, no-break or ideographic. */
static size_t space_length(const char *text)
{
    if (*text == ' ' || *text == '\t')
        return 1;
    return strncmp(text, "\xc2\xa0", 2) == 0 ? 2 : strncmp(text, "\xe3\x80\x80", 3) == 0 ? 3 : 0;
}

static const char *skip_spaces(const char *text)
{
    while (space_length(text))
        text += space_length(text);
    return text;
}

/* Copies a word, and moves `text` past it and the spaces after it. */
static char *word_copy(const char **text, char **out)
{
    char *word = *out;
    while (**text && **text != '=' && !space_length(*text))
        *(*out)++ = *(*text)++;
    *(*out)++ = 0;
    *text = skip_spaces(*text);
    return word;
}

static int step_split(step *self, const char *text, char *out)
{
    int count = 0;
    while (*text) {
        char *word = word_copy(&text, &out);
        self->words[count++] = word;
        if (*text != '=') {
            if (self->pair_count > 0)
                return error_set(-EINVAL, "'%.40s' stands where NAME=VALUE belongs", word);
            self->plain_count++;
            continue;
        }
        text = skip_spaces(text + 1);
        char *value = word_copy(&text, &out);
        self->words[count++] = value;
        if (!*word || !*value || *text == '=')
            return error_set(-EINVAL, "an '=' needs one name before it and one value after it");
        if (step_value(self, word))
            return error_set(-EINVAL, "%.40s is given twice", word);
        self->pair_count++;
    }
    return self->plain_count > 0 ? 0 : error_set(-EINVAL, "a step starts with a word such as 'order'");
}

/* No fewer than step_split can find. */
static size_t words_at_most(const char *text)
{
    size_t count = 1;
    for (; *text; text++)
        count += *text == '=' || space_length(text) > 0;
    return count;
}

static int script_add(void *context, text_line *line)
{
    script *self = context;
    line->text[strcspn(line->text, "#")] = 0;
    const char *text = skip_spaces(line->text);
    if (!*text)
        return 0;
    for (const unsigned char *at = (const unsigned char *)text; *at; at++)
        if (*at < ' ' && *at != '\t')
            return error_set(-EINVAL, "the line has the control character 0x%02x, as text copied from a terminal can",
                             *at);
    if (self->count == SCRIPT_STEPS_MAX)
        return error_set(-E2BIG, "a scenario has at most %d steps", SCRIPT_STEPS_MAX);
    TRY(array_reserve(&self->steps, &self->room, self->count + 1, sizeof(step *)));
    size_t words = words_at_most(text);
    step *added = calloc(1, sizeof *added + words * sizeof(char *) + strlen(text) + 1);
    if (!added)
        return error_set(-ENOMEM, "there is no memory for the scenario");
    self->steps[self->count++] = added;
    added->line = line->number;
    TRY(step_split(added, text, (char *)&added->words[words]));
    return LINES_RENEW;
}

int script_load(const char *path, script *out)
{
    *out = (script){0};
    TRY(lines_each(path, script_add, out));
    return out->count > 0 ? 0 : error_set(-EINVAL, "%s has no steps", path);
}

void script_free(script *self)
{
    for (size_t i = 0; i < self->count; i++)
        free(self->steps[i]);
    free(self->steps);
}

const char *step_value(const step *self, const char *name)
{
    for (int pair = 0; pair < self->pair_count; pair++)
        if (strcasecmp(step_pair_name(self, pair), name) == 0)
            return step_pair_value(self, pair);
    return NULL;
}

int word_choose(const char *word, const char *choices)
{
    int place = 0;
    for (const char *at = choices; *at; place++) {
        size_t length = strcspn(at, "|");
        if (strlen(word) == length && strncasecmp(word, at, length) == 0)
            return place;
        at += length + (at[length] == '|');
    }
    return *choices ? error_set(-EINVAL, "'%.40s' is not one of %s", word, choices)
                    : error_set(-EINVAL, "'%.40s' has no place in this step", word);
}

int word_decimal(const char *word, int decimals, int64_t *out)
{
    int result = decimal_parse(word, strlen(word), decimals, out);
    if (result == 1)
        return error_set(-EINVAL, "'%.40s' has more than %d decimals", word, decimals);
    if (result == -ERANGE)
        return error_set(-ERANGE, "'%.40s' is too large", word);
    return result < 0 ? error_set(-EINVAL, "'%.40s' is not a number such as 12345.5", word) : 0;
}

int word_lots(const char *word, int32_t *out)
{
    int64_t lots;
    TRY(integer_parse(word, INT32_MIN, INT32_MAX, &lots));
    *out = (int32_t)lots;
    return 0;
}
