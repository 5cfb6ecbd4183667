/* Turns a cluster's keys into what the lower layers take: venue settings, the counter's rules, URLs and passwords. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/text/lines.h"
#include "trade/cluster/keys.h"
#include "trade/market/instruments.h"

/* Calls `take` with each word of a list that has commas or spaces between them. */
static int each_word(const char *list, int (*take)(void *context, char *word), void *context)
{
    char copy[1024], *rest = NULL;
    if (snprintf(copy, sizeof copy, "%s", list ? list : "") >= (int)sizeof copy)
        return error_set(-E2BIG, "'%.20s...' is longer than %zu bytes", copy, sizeof copy - 1);
    for (char *word = strtok_r(copy, ", \t", &rest); word; word = strtok_r(NULL, ", \t", &rest))
        TRY(take(context, word));
    return 0;
}

static int take_exchange(void *mask, char *word)
{
    int exchange = exchange_parse(word);
    TRY(exchange);
    *(unsigned *)mask |= 1u << exchange;
    return 0;
}

int cluster_parse_exchanges(const char *list, unsigned *mask)
{
    *mask = 0;
    return each_word(list, take_exchange, mask);
}

/* One that names the exchange beats one that names the partition, which beats one that names neither. */
const venue_section *cluster_venue(const cluster *self, uint32_t partition, uint8_t exchange)
{
    const venue_section *best = NULL;
    int best_score = -1;
    FOR_EACH_OF (venue_section, venue, self) {
        unsigned served = 0;
        bool names_partition = section_has(&venue->head, "partition");
        if (cluster_parse_exchanges(venue->exchanges, &served) < 0 || (served && !(served & 1u << exchange)) ||
            (names_partition && venue->head.partition != partition))
            continue;
        int score = 2 * (served != 0) + names_partition;
        if (score > best_score) {
            best = venue;
            best_score = score;
        }
    }
    return best;
}

static void set_comp_id(char field[FIX_COMP_ID_SIZE], const char *text)
{
    if (text) {
        memset(field, 0, FIX_COMP_ID_SIZE);
        snprintf(field, FIX_COMP_ID_SIZE, "%s", text);
    }
}

int cluster_venue_settings(const cluster *self, uint32_t partition, uint8_t exchange, venue_settings *out)
{
    const venue_section *venue = cluster_venue(self, partition, exchange);
    if (!venue)
        return error_set(-ENOENT, "%s: no [venue] serves %s for partition %u", self->path, exchange_name(exchange),
                         partition);
    *out = venue_settings_default((uint16_t)partition, exchange);
    set_comp_id(out->sender, venue->sender);
    set_comp_id(out->target, venue->target);
    out->protocol = (uint8_t)(VENUE_FIX44 + venue->protocol);
    out->order_age_ns = section_has(&venue->head, "order_age") ? venue->order_age_ns : self->settings->order_age_ns;
    out->pace_per_s = (uint32_t)venue->pace;
    out->reset_daily = (uint8_t)venue->reset_daily;
    out->reset_on_logon = (uint8_t)venue->reset_on_logon;
    if (venue->heartbeat_ns)
        out->heartbeat_s = (uint32_t)(venue->heartbeat_ns / NS_PER_S);
    if (self->settings->max_orders)
        out->max_working = (uint32_t)self->settings->max_orders;
    return venue_settings_check(out);
}

static int take_rule(void *rules, char *word)
{
    char *value = strchr(word, '=');
    if (!value)
        return error_set(-EINVAL, "rules: '%s' is not name=value", word);
    *value = '\0';
    return settings_set(rules, word, value + 1) < 0 ? error_wrap(-EINVAL, "rules") : 0;
}

int cluster_rules(const cluster *self, record_settings *out)
{
    day_source days = !cluster_follows_wall(self) ? DAYS_BY_TICKS : cluster_replays(self) ? DAYS_UNKNOWN : DAYS_BY_WALL;
    *out = (record_settings){.check_hours = 1, .day_source = (uint8_t)days};
    return each_word(self->settings->rules, take_rule, out);
}

static bool url_has_option(const char *url, const char *name)
{
    size_t length = strlen(name);
    for (const char *at = strchr(url, '?'); at; at = strchr(at + 1, '&'))
        if (strncmp(at + 1, name, length) == 0 && at[1 + length] == '=')
            return true;
    return false;
}

int url_add_option(char url[CLUSTER_URL_MAX], const char *name, const char *value)
{
    if (url_has_option(url, name))
        return 0;
    size_t used = strlen(url);
    if (used + strlen(name) + 3 * strlen(value) + 3 > CLUSTER_URL_MAX)
        return error_set(-E2BIG, "the URL '%.60s...' is too long", url);
    used += (size_t)snprintf(url + used, CLUSTER_URL_MAX - used, "%c%s=", strchr(url, '?') ? '&' : '?', name);
    for (const unsigned char *at = (const unsigned char *)value; *at; at++) {
        bool plain = isalnum(*at) || strchr("/._-", *at);
        used += (size_t)snprintf(url + used, CLUSTER_URL_MAX - used, plain ? "%c" : "%%%02X", *at);
    }
    return 0;
}

int url_add_standby_timeout(char url[CLUSTER_URL_MAX], const cluster *layout)
{
    char timeout[32];
    snprintf(timeout, sizeof timeout, "%lldns", 2 * (long long)layout->settings->failure_timeout_ns);
    return url_add_option(url, "peer_timeout", timeout);
}

int url_with_key(char out[CLUSTER_URL_MAX], const char *url, const char *key_file)
{
    snprintf(out, CLUSTER_URL_MAX, "%s", url);
    return url_add_option(out, "key_file", key_file);
}

static int take_password(void *context, text_line *line)
{
    char **password = context;
    if (!*password && line->length > 0 && !(*password = strdup(line->text)))
        return error_set(-ENOMEM, "not enough memory");
    return 0;
}

int password_load(const char *path, char **out)
{
    *out = NULL;
    if (!path)
        return 0;
    TRY(lines_each(path, take_password, out));
    return *out ? 0 : error_set(-EINVAL, "%s holds no password", path);
}
