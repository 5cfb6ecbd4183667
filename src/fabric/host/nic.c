/* Reads the output of mlnx_qos, dcb and ethtool -S as it is pasted: with prompts, titles and colours around it. */
#include "fabric/host/nic.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/number.h"
#include "base/text/lines.h"

enum { WORDS_MAX = 2 * DSCP_COUNT * PRIORITY_COUNT, LINES_MAX = 200000, UNDERSTOOD_MAX = 1000 };

typedef struct {
    host_tree *tree;
    /* Returns 1 if it understood the words, and 0 if they are about something else. */
    int (*take)(void *out, char **words, size_t count);
    void *out;
    const char *understood;
    int understood_count;
} reader;

static void normalise(char *text)
{
    text_narrow(text);
    char *out = text;
    for (const char *at = text; *at; at++) {
        size_t colour = at[0] == '\033' && at[1] == '[' ? 2 + strspn(at + 2, "0123456789;") : 0;
        if (colour && at[colour])
            at += colour;
        else if (strncmp(at, "\xc2\xa0", 2) == 0)
            *out++ = ' ', at++;
        else
            *out++ = (char)tolower((unsigned char)*at);
    }
    *out = 0;
}

static int visit_line(void *context, text_line *line)
{
    reader *self = context;
    char *words[WORDS_MAX], *rest;
    size_t count = 0;
    if (line->number > LINES_MAX || self->understood_count > UNDERSTOOD_MAX)
        return error_set(-EFBIG, "too long for the output of one interface");
    normalise(line->text);
    line->text[strcspn(line->text, "#")] = 0;
    for (char *word = strtok_r(line->text, " \t:,=", &rest); word; word = strtok_r(NULL, " \t:,=", &rest))
        if (count < WORDS_MAX)
            words[count++] = word;
    int result = count ? self->take(self->out, words, count) : 0;
    if (result <= 0)
        return result;
    char joined[WORDS_MAX * 8];
    size_t length = 0;
    for (size_t i = 0; i < count && length < sizeof joined; i++)
        length += (size_t)snprintf(joined + length, sizeof joined - length, "%s%s", i ? " " : "", words[i]);
    self->understood = tree_format(self->tree, "%s%s\n", self->understood, joined);
    self->understood_count++;
    return 0;
}

static int read_lines(reader *self, const char *path, const char *note, const char *expected)
{
    self->understood = "";
    TRY(lines_each(path, visit_line, self));
    if (!self->understood_count)
        return error_set(-EINVAL, "%s: no line of it is from %s", path, expected);
    tree_note(self->tree, note, self->understood);
    return 0;
}

/* Returns the number, which is below `limit`. */
static int small_number(const char *word, int limit)
{
    int64_t value;
    TRY(integer_parse(word + (word[0] == '0' && isdigit((unsigned char)word[1])), 0, limit - 1, &value));
    return (int)value;
}

/* Without -N, dcb prints names. */
static int dscp_number(const char *word)
{
    if (fnmatch("cs[0-7]", word, 0) == 0)
        return (word[2] - '0') * 8;
    if (fnmatch("af[1-4][1-3]", word, 0) == 0)
        return (word[2] - '0') * 8 + (word[3] - '0') * 2;
    return strcmp(word, "ef") == 0 ? 46 : strcmp(word, "default") == 0 ? 0 : small_number(word, DSCP_COUNT);
}

static int set_switch(nic_switch *target, const char *word)
{
    bool is_on = strcmp(word, "1") == 0 || strcmp(word, "on") == 0;
    if (!is_on && strcmp(word, "0") != 0 && strcmp(word, "off") != 0)
        return error_set(-EINVAL, "'%.20s' is neither on nor off", word);
    if (*target != SWITCH_UNKNOWN && (*target == SWITCH_ON) != is_on)
        return error_set(-EINVAL, "an earlier line says otherwise; give the output for one interface, at one time");
    *target = is_on ? SWITCH_ON : SWITCH_OFF;
    return 1;
}

static int map_dscp(nic_qos *qos, const char *dscp_word, const char *priority_word)
{
    int dscp = dscp_number(dscp_word);
    TRY(dscp);
    int priority = small_number(priority_word, PRIORITY_COUNT);
    TRY(priority);
    qos->priorities[dscp] |= (uint8_t)(1 << priority);
    qos->has_map = true;
    return 1;
}

/* "prio-pfc 0:off 1:on", "dscp-prio AF31:3 48:6" */
static int take_dcb(nic_qos *qos, char **words, size_t count)
{
    bool is_pfc = strcmp(words[0], "prio-pfc") == 0;
    if (count % 2 == 0 || (is_pfc && count != 1 + 2 * PRIORITY_COUNT))
        return error_set(-EINVAL, "the %s line is cut short", words[0]);
    qos->is_from_dcb = true;
    for (size_t i = 1; i < count; i += 2) {
        int priority = is_pfc ? small_number(words[i], PRIORITY_COUNT) : 0;
        TRY(priority);
        TRY(is_pfc ? set_switch(&qos->pfc[priority], words[i + 1]) : map_dscp(qos, words[i], words[i + 1]));
    }
    return 1;
}

/* The lines that set-up scripts print after mlnx_qos: ".../roce_np/enable/3 = 1" and "Global tclass=106". */
static int take_setting(nic_qos *qos, const char *name, const char *value)
{
    if (fnmatch("*/ecn/roce_[nr]p/enable/[0-7]", name, 0) == 0) {
        nic_switch *ecn = &qos->ecn[name[strlen(name) - 1] - '0'], half = SWITCH_UNKNOWN;
        TRY(set_switch(&half, value));
        *ecn = *ecn == SWITCH_OFF ? SWITCH_OFF : half;
        return 1;
    }
    if (strcmp(name, "tclass") != 0 || value[0] == '-')
        return 0;
    qos->tos = small_number(value, UINT8_MAX + 1);
    qos->has_tos = true;
    return qos->tos < 0 ? qos->tos : 1;
}

static int take_qos(void *out, char **words, size_t count)
{
    nic_qos *qos = out;
    if (strcmp(words[0], "prio-pfc") == 0 || strcmp(words[0], "dscp-prio") == 0)
        return take_dcb(qos, words, count);
    if (count == 4 && strcmp(words[0], "priority") == 0 && strcmp(words[1], "trust") == 0)
        return set_switch(&qos->trusts_dscp, strcmp(words[3], "pcp") == 0    ? "off"
                                             : strcmp(words[3], "dscp") == 0 ? "on"
                                                                             : words[3]);
    if (count >= 3 && strcmp(words[0], "prio") == 0 && strcmp(words[2], "dscp") == 0) {
        for (size_t i = 3; i < count; i++)
            TRY(map_dscp(qos, words[i], words[1]));
        return 1;
    }
    if (strcmp(words[0], "enabled") == 0) {
        if (count != 1 + PRIORITY_COUNT)
            return error_set(-EINVAL, "PFC's 'enabled' row has %zu values, not %d", count - 1, PRIORITY_COUNT);
        for (size_t i = 1; i < count; i++)
            TRY(set_switch(&qos->pfc[i - 1], words[i]));
        return 1;
    }
    return count >= 2 ? take_setting(qos, words[count - 2], words[count - 1]) : 0;
}

int nic_qos_read(host_tree *tree, const char *path, const char *note, nic_qos *out)
{
    return read_lines(&(reader){.tree = tree, .take = take_qos, .out = out}, path, note,
                      "mlnx_qos -i INTERFACE, dcb pfc show or dcb app show");
}

#define AT(member) offsetof(nic_statistics, member)

/* The names of mlx5, mlx4, ice and bnxt. In one with a '?', that digit is the priority. */
static const struct {
    const char *pattern;
    size_t offset;
} statistics[] = {
    {"tx_pause_storm_warning_events", AT(storm_warnings)},
    {"tx_pause_storm_error_events", AT(storm_errors)},
    {"[rt]x_global_pause", AT(link_pauses)},
    {"link_xoff_[rt]x.nic", AT(link_pauses)},
    {"rx_discards_phy", AT(port_discards)},
    {"rx_crc_errors*", AT(damaged)},
    {"rx_prio?_pause", AT(pauses_received)},
    {"rx_pause_prio_?", AT(pauses_received)},
    {"rx_priority_?_xoff.nic", AT(pauses_received)},
    {"rx_pfc_ena_frames_pri?", AT(pauses_received)},
    {"tx_prio?_pause", AT(pauses_sent)},
    {"tx_pause_prio_?", AT(pauses_sent)},
    {"tx_priority_?_xoff.nic", AT(pauses_sent)},
    {"tx_pfc_ena_frames_pri?", AT(pauses_sent)},
    {"rx_prio?_discards", AT(discards)},
    {"rx_prio?_buf_discard", AT(discards)},
    {"rx_prio?_cong_discard", AT(discards)},
    {"[rt]x_prio?_packets", AT(packets)},
};

static int take_statistic(void *out, char **words, size_t count)
{
    nic_statistics *all = out;
    for (size_t i = 0; i < COUNT_OF(statistics); i++) {
        size_t offset = statistics[i].offset;
        if (fnmatch(statistics[i].pattern, words[0], 0) != 0)
            continue;
        const char *digit = strchr(statistics[i].pattern, '?') ? strpbrk(words[0], "01234567") : "0";
        if (!digit)
            return 0;
        if (count != 2 || words[1][strspn(words[1], "0123456789")])
            return error_set(-EINVAL, "%s is not followed by one whole number", words[0]);
        uint64_t *total = (uint64_t *)(void *)((char *)out + offset) + (*digit - '0');
        *total = MAX(*total, strtoull(words[1], NULL, 10)); /* Two names may count the same event. */
        all->has_pauses |= offset == AT(pauses_received) || offset == AT(link_pauses);
        all->has_storms |= offset == AT(storm_warnings) || offset == AT(storm_errors);
        return 1;
    }
    return 0;
}

int nic_statistics_read(host_tree *tree, const char *path, const char *note, nic_statistics *out)
{
    return read_lines(&(reader){.tree = tree, .take = take_statistic, .out = out}, path, note,
                      "ethtool -S, with the pause or discard counters of mlx5, mlx4, ice or bnxt");
}
