/* Prints the cluster file's keys and the URL options, with their words and the limits, for names.py. */
#include <stdio.h>

#include "msg/options.c"     /* NOLINT(bugprone-suspicious-include): its table is its own. */
#define KEY_SIZE KEY_OF_SIZE /* The two layers each have one. */
#include "trade/cluster/keys.h"
#include "trade/schema/records.h"

static void print_names(const char *what, const char *place, const char *name, const char *const *choices, size_t max)
{
    printf("%s %s %s\n", what, place, name);
    for (size_t i = 0; i < max && choices[i]; i++)
        printf("%s %s %s=%s\n", what, place, name, choices[i]);
}

int main(void)
{
    for (section_kind kind = 0; kind < SECTION_KINDS; kind++)
        FOR_EACH_KEY (key, kind)
            print_names("key", section_kind_name(kind), key->name, key->choices, COUNT_OF(key->choices));
    for (const option *each = table; each < table + COUNT_OF(table); each++)
        for (unsigned use = USE_CONTEXT; use <= USE_FEED; use *= 2)
            if (each->uses & use)
                print_names("option",
                            use == USE_CONTEXT ? "context"
                            : use == USE_LINK  ? "link"
                                               : "feed",
                            each->name, each->choices, COUNT_OF(each->choices));
    for (limit_id limit = 0; limit < LIMIT_COUNT; limit++)
        printf("limit %s\n", limit_name(limit));
    return 0;
}
