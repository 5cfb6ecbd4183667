#include "trade/cluster/keys.h"

#include <string.h>
#include <strings.h>

#include "base/nearest.h"
#include "base/number.h"
#include "msg/url.h"
#include "trade/wire/tick_reader.h"

/* Names and files are left to the host that uses the URL, since they may exist only there. */
static int check_url(const char *url, url_use use)
{
    const char *const schemes[] = {"shm://", "rdma://", use == USE_LINK ? "tcp://" : "udp://"};
    const char *mark = strstr(url, "://");
    char typed[16];
    snprintf(typed, sizeof typed, "%.*s", mark ? (int)(mark - url) + 3 : 0, url);
    nearest guess = {.typed = typed};
    for (size_t i = 0; i < COUNT_OF(schemes); i++)
        nearest_offer(&guess, schemes[i]);
    if (guess.distance == 0)
        return url_check(url, use);
    return error_set(-EINVAL, "'%s' does not start with shm://, rdma:// or %s%s%s", url, schemes[2],
                     mark ? "; the nearest is " : "", mark ? guess.best : "");
}

int key_is_link(const void *field)
{
    return check_url(*(const char *const *)field, USE_LINK);
}

int key_is_feed(const void *field)
{
    return check_url(*(const char *const *)field, USE_FEED);
}

int key_is_feed_or_tcp(const void *field)
{
    return url_is_tcp(*(const char *const *)field) ? key_is_link(field) : key_is_feed(field);
}

const char *key_form(const cluster_key *key, char out[KEY_TEXT_MAX])
{
    static const char *const forms[] = {
        [KEY_TEXT] = "TEXT",         [KEY_PATH] = "PATH",  [KEY_PATHS] = "PATH", [KEY_INTEGER] = "N",
        [KEY_DURATION] = "DURATION", [KEY_BYTES] = "SIZE", [KEY_CHOICE] = "",    [KEY_SPEED] = "step|max|N",
    };
    bool is_url = key->is_url || key->check == key_is_link || key->check == key_is_feed;
    int used = snprintf(out, KEY_TEXT_MAX, "%s", is_url ? "URL" : forms[key->type]);
    for (size_t i = 0; i < COUNT_OF(key->choices) && key->choices[i]; i++)
        used += snprintf(out + used, (size_t)(KEY_TEXT_MAX - used), "%s%s", i ? "|" : "", key->choices[i]);
    return out;
}

const char *key_number_text(const cluster_key *key, int64_t value, char out[KEY_TEXT_MAX])
{
    char digits[DECIMAL_TEXT_MAX];
    bool in_seconds = value % NS_PER_S == 0;
    if (key->type == KEY_CHOICE)
        return key->choices[value];
    if (key->type == KEY_SPEED)
        return value == SPEED_STEP  ? "step"
               : value == SPEED_MAX ? "max"
                                    : decimal_format(out, value, SPEED_DECIMALS, 0);
    if (key->type != KEY_DURATION)
        return decimal_format(out, value, 0, 0);
    snprintf(out, KEY_TEXT_MAX, "%s%s", decimal_format(digits, value, in_seconds ? 9 : 6, 0), in_seconds ? "s" : "ms");
    return out;
}

const char *key_default(const cluster_key *key, char out[KEY_TEXT_MAX])
{
    bool is_word = key->type == KEY_CHOICE || key->type == KEY_SPEED;
    return is_word || (key->preset > 0 && key->preset < INT64_MAX) ? key_number_text(key, key->preset, out) : NULL;
}

const cluster_key *key_named(section_kind kind, const char *name)
{
    FOR_EACH_KEY (key, kind)
        if (strcasecmp(key->name, name) == 0)
            return key;
    return NULL;
}

int key_find(section_kind kind, const char *name, const cluster_key **out)
{
    if ((*out = key_named(kind, name)))
        return 0;
    nearest guess = {.typed = name};
    FOR_EACH_KEY (key, kind)
        nearest_offer(&guess, key->name);
    char homes[256] = "";
    for (section_kind other = 0; other < SECTION_KINDS; other++)
        if (key_named(other, name))
            snprintf(homes + strlen(homes), sizeof homes - strlen(homes), "%s [%s]",
                     homes[0] ? " or" : ", which belongs in", section_kind_name(other));
    return error_set(-EINVAL, "[%s] has no key '%s'%s; the nearest is '%s'", section_kind_name(kind), name, homes,
                     guess.best);
}
