/* Walks a message's fields beside the dictionary's lists of members. */
#include "trade/fix/dictionary.h"

#include <stdlib.h>

typedef struct {
    const fix_dictionary *dictionary;
    const fix_message *message;
    fix_fault *fault;
    unsigned next; /* the field to look at */
    unsigned seen_count;
    int32_t seen[FIX_FIELDS_MAX]; /* a stack: the tags met at the top level, then in each open group entry */
} walk;

static bool fail(walk *self, fix_reject_reason reason, int32_t tag)
{
    *self->fault = (fix_fault){.reason = reason, .has_tag = true, .tag = tag};
    return false;
}

static int compare_tags(const void *tag, const void *rule)
{
    int32_t left = *(const int32_t *)tag, right = ((const fix_field_rule *)rule)->tag;
    return (left > right) - (left < right);
}

static const fix_member *find_member(const fix_member *members, int32_t tag)
{
    for (; members->tag != 0; members++)
        if (members->tag == tag)
            return members;
    return NULL;
}

static bool is_number(fix_text value, bool may_have_point)
{
    size_t digits = 0;
    for (size_t at = value.data[0] == '-'; at < value.size; at++) {
        if (value.data[at] >= '0' && value.data[at] <= '9')
            digits++;
        else if (value.data[at] == '.' && may_have_point)
            may_have_point = false;
        else
            return false;
    }
    return digits > 0;
}

static bool has_format(fix_text value, fix_format format)
{
    int64_t time_ns;
    switch (format) {
    case FORMAT_CHAR:
        return value.size == 1;
    case FORMAT_INTEGER:
    case FORMAT_DECIMAL:
        return is_number(value, format == FORMAT_DECIMAL);
    case FORMAT_TIME:
        return fix_read_time(value, &time_ns);
    default:
        return true;
    }
}

static bool is_listed(const char *values, const char *word, size_t size)
{
    while (*values) {
        size_t length = strcspn(values, " ");
        if (length == size && memcmp(values, word, size) == 0)
            return true;
        values += length + (values[length] == ' ');
    }
    return false;
}

static bool is_allowed(const fix_field_rule *rule, fix_text value)
{
    for (const char *at = value.data, *end = at + value.size; rule->values && at < end;) {
        const char *space = rule->format == FORMAT_WORDS ? memchr(at, ' ', (size_t)(end - at)) : NULL;
        size_t size = (size_t)((space ? space : end) - at);
        if (!is_listed(rule->values, at, size))
            return false;
        at += size + (space != NULL);
    }
    return true;
}

static bool check_value(walk *self, const fix_field *field)
{
    const fix_dictionary *dictionary = self->dictionary;
    const fix_field_rule *rule =
        bsearch(&field->tag, dictionary->fields, dictionary->field_count, sizeof *rule, compare_tags);
    fix_text value = fix_value(self->message, field);
    if (!rule && (!dictionary->partial || field->tag <= 0))
        return fail(self, FIX_INVALID_TAG, field->tag);
    if (value.size == 0)
        return fail(self, FIX_TAG_EMPTY, field->tag);
    if (rule && !has_format(value, rule->format))
        return fail(self, FIX_FORMAT_WRONG, field->tag);
    return !rule || is_allowed(rule, value) || fail(self, FIX_VALUE_WRONG, field->tag);
}

static bool was_seen(const walk *self, unsigned base, int32_t tag)
{
    for (unsigned i = base; i < self->seen_count; i++)
        if (self->seen[i] == tag)
            return true;
    return false;
}

static bool check_required(walk *self, const fix_member *members, unsigned base)
{
    for (; members->tag != 0; members++)
        if (members->required && !was_seen(self, base, members->tag))
            return fail(self, FIX_TAG_MISSING, members->tag);
    return true;
}

static int32_t next_tag(const walk *self)
{
    return self->next < self->message->count ? self->message->fields[self->next].tag : 0;
}

/* Takes the next field, which is `member`, and all of its group. It recurses only as deep as the dictionary nests. */
static bool take_member(walk *self, const fix_member *member, unsigned base)
{
    const fix_field *field = &self->message->fields[self->next++];
    if (was_seen(self, base, field->tag))
        return fail(self, FIX_TAG_REPEATED, field->tag);
    self->seen[self->seen_count++] = field->tag;
    if (!member->group)
        return true;

    uint32_t declared, entries = 0;
    for (int32_t first = member->group[0].tag; next_tag(self) == first; entries++) {
        unsigned entry_base = self->seen_count;
        const fix_member *inner = member->group;
        do {
            if (!check_value(self, &self->message->fields[self->next]) || !take_member(self, inner, entry_base))
                return false;
        } while (next_tag(self) != first && (inner = find_member(member->group, next_tag(self))));
        if (!check_required(self, member->group, entry_base))
            return false;
        self->seen_count = entry_base;
    }
    return (fix_read_u32(fix_value(self->message, field), &declared) && declared == entries) ||
           fail(self, FIX_GROUP_COUNT_WRONG, field->tag);
}

enum { SECTIONS = 3 };

static bool walk_sections(walk *self, const fix_member *const sections[SECTIONS])
{
    size_t reached = 0;
    while (self->next < self->message->count) {
        const fix_field *field = &self->message->fields[self->next];
        if (!check_value(self, field))
            return false;
        const fix_member *member = NULL;
        size_t section = 0;
        while (section < SECTIONS && !(member = find_member(sections[section], field->tag)))
            section++;
        if (!member && !self->dictionary->partial)
            return fail(self, FIX_TAG_NOT_FOR_TYPE, field->tag);
        if (!member) {
            self->next++;
            continue;
        }
        if (section < reached)
            return fail(self, FIX_TAG_OUT_OF_ORDER, field->tag);
        reached = section;
        if (!take_member(self, member, 0))
            return false;
    }
    return check_required(self, sections[0], 0) && check_required(self, sections[1], 0);
}

bool fix_validate(const fix_dictionary *dictionary, const fix_message *message, fix_fault *fault)
{
    static const fix_member nothing[1];
    const fix_member *body = dictionary->partial ? nothing : NULL;
    for (size_t i = 0; i < dictionary->message_count; i++)
        if (fix_text_is(fix_value(message, &message->fields[2]), dictionary->messages[i].type))
            body = dictionary->messages[i].members;
    if (!body) {
        *fault = (fix_fault){.reason = FIX_TYPE_INVALID};
        return false;
    }
    walk state;
    state.dictionary = dictionary;
    state.message = message;
    state.fault = fault;
    state.next = state.seen_count = 0;
    return walk_sections(&state, (const fix_member *const[]){dictionary->header, body, dictionary->trailer});
}
