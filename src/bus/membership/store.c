#include "bus/membership/store.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/histogram.h"
#include "base/log.h"
#include "bus/disk/storage.h"

#define DEFAULT_TIMEOUT_NS (250 * NS_PER_MS)

enum { VIEW_FORMAT = 1, REQUEST_ASK = 1, REQUEST_STOP = 2 };

/* The swap compares text, so a view has exactly one spelling. Names hold nothing that JSON would escape. */
static void view_encode(const view *source, const roster *members, char out[CELL_TEXT_MAX])
{
    out[0] = '\0';
    if (!source->version)
        return;
    int at = snprintf(out, CELL_TEXT_MAX,
                      "{\"format\":%d,\"cluster\":\"%s\",\"partition\":%u,\"history\":\"%016" PRIx64
                      "\",\"version\":%" PRIu64 ",\"epoch\":%u,\"recovered\":%u,\"primary\":\"%s\",\"in_sync\":{",
                      VIEW_FORMAT, members->cluster, members->partition, source->history, source->version,
                      source->epoch, source->recovered, members->names[source->primary]);
    for (unsigned member = 0; member < members->count; member++)
        if (source->in_sync[member])
            at += snprintf(out + at, CELL_TEXT_MAX - (size_t)at, "%s\"%s\":\"%016" PRIx64 "\"",
                           out[at - 1] == '{' ? "" : ",", members->names[member], source->in_sync[member]);
    snprintf(out + at, CELL_TEXT_MAX - (size_t)at, "}}");
}

static uint64_t hex_of(const json_t *value)
{
    return json_is_string(value) ? strtoull(json_string_value(value), NULL, 16) : 0;
}

static int view_from_json(json_t *root, const roster *members, view *out)
{
    json_int_t format = json_integer_value(json_object_get(root, "format"));
    if (format > VIEW_FORMAT)
        return error_set(-EPROTONOSUPPORT, "the membership has format version %lld, newer than this program's %d",
                         format, VIEW_FORMAT);
    out->history = hex_of(json_object_get(root, "history"));
    out->version = (uint64_t)json_integer_value(json_object_get(root, "version"));
    out->epoch = (uint32_t)json_integer_value(json_object_get(root, "epoch"));
    out->recovered = (uint32_t)json_integer_value(json_object_get(root, "recovered"));
    int primary = roster_find(members, json_string_value(json_object_get(root, "primary")));
    out->primary = (uint32_t)MAX(primary, 0);
    const char *name;
    json_t *incarnation;
    json_object_foreach (json_object_get(root, "in_sync"), name, incarnation) {
        int member = roster_find(members, name);
        if (member < 0)
            return error_set(-EBADMSG, "the membership has '%.40s' in sync, which is not among the configured members",
                             name);
        out->in_sync[member] = hex_of(incarnation);
    }
    return 0;
}

static int view_decode(const char *text, const roster *members, view *out)
{
    *out = (view){0};
    json_t *root = json_loads(text, 0, NULL);
    int result = view_from_json(root, members, out);
    json_decref(root);
    TRY(result);
    char again[CELL_TEXT_MAX];
    view_encode(out, members, again);
    if (strcmp(again, text) != 0)
        return error_set(-EBADMSG,
                         "the membership is damaged, or is not that of cluster %s, partition %u with its "
                         "members in this order: %.200s",
                         members->cluster, members->partition, text);
    return 0;
}

static bool uses_etcd(const bus_membership *config)
{
    return config->etcd_endpoints && *config->etcd_endpoints;
}

static int open_cell(bus_membership config, const char *key, cell **out)
{
    if (config.etcd_timeout_ns <= 0)
        config.etcd_timeout_ns = DEFAULT_TIMEOUT_NS;
    if (uses_etcd(&config))
        return cell_open_etcd(&config, key, out);
    if (!config.file || !*config.file)
        return error_set(-EINVAL, "several members need a membership file that they share, or etcd endpoints");
    return cell_open_file(config.file, config.etcd_timeout_ns, out);
}

int store_open(store *self, const bus_membership *config, const roster *members)
{
    *self = (store){.roster = *members, .requests.fd = -1};
    char key[CELL_TEXT_MAX];
    snprintf(key, sizeof key, "/tickwire/%s/%u/membership", members->cluster, members->partition);
    TRY(open_cell(*config, key, &self->cell));
    return self->cell->inspect ? open_cell(*config, key, &self->inspector.cell) : 0;
}

int store_exchange(store *self, const view *base, const view *next, view *answer)
{
    char expected[CELL_TEXT_MAX], wanted[CELL_TEXT_MAX], now[CELL_TEXT_MAX];
    view_encode(base, &self->roster, expected);
    if (next)
        view_encode(next, &self->roster, wanted);
    TRY(self->cell->swap(self->cell, expected, next ? wanted : NULL, now));
    return view_decode(now, &self->roster, answer);
}

static void *store_thread(void *argument)
{
    store *self = argument;
    for (unsigned requests = 0; !(requests & REQUEST_STOP); requests = mailbox_wait(&self->requests, -1)) {
        if (!(requests & REQUEST_ASK))
            continue;
        int result = self->result = store_exchange(self, &self->base, self->swaps ? &self->next : NULL, &self->answer);
        mailbox_post(self->member, self->news_bit);
        if (result < 0 && !self->failing)
            log_line("the membership store fails: %s", error_text());
        else if (result == 0 && self->failing)
            log_line("the membership store works again");
        self->failing = result < 0;
    }
    return NULL;
}

int store_start(store *self, const cpu_set_t *cores, mailbox *member, unsigned news_bit)
{
    self->member = member;
    self->news_bit = news_bit;
    TRY(mailbox_open(&self->requests));
    TRY(worker_start(&self->thread, "bus-membership", cores, store_thread, self));
    self->running = true;
    return inspector_start(&self->inspector, cores);
}

void store_stop(store *self)
{
    if (!self->cell)
        return;
    if (self->running) {
        mailbox_post(&self->requests, REQUEST_STOP);
        pthread_join(self->thread, NULL);
    }
    mailbox_close(&self->requests);
    inspector_stop(&self->inspector);
    self->cell->close(self->cell);
    *self = (store){0};
}

void store_ask(store *self, const view *base, const view *next)
{
    self->base = *base;
    self->swaps = next;
    if (next)
        self->next = *next;
    mailbox_post(&self->requests, REQUEST_ASK);
}

static int time_swaps(cell *scratch, unsigned count, histogram *times)
{
    char now[CELL_TEXT_MAX] = "";
    /* The first swap opens the connection, and is not counted. */
    for (unsigned round = 0; round <= count; round++) {
        char expected[CELL_TEXT_MAX], next[CELL_TEXT_MAX];
        memcpy(expected, now, sizeof now);
        snprintf(next, sizeof next, "%0200u", round);
        int64_t start_ns = clock_now_ns();
        TRY(scratch->swap(scratch, expected, next, now));
        if (round > 0)
            histogram_add(times, (uint64_t)(clock_now_ns() - start_ns));
        if (strcmp(now, next) != 0)
            return error_set(-EIO, "the scratch value did not take the swap");
    }
    return 0;
}

int bus_time_swap(const bus_membership *membership, unsigned count, int64_t *median_ns)
{
    char key[CELL_TEXT_MAX], path[PATH_MAX];
    uint64_t id = storage_draw_id();
    bus_membership config = *membership;
    snprintf(key, sizeof key, "/tickwire/.scratch/%016" PRIx64, id);
    if (config.file && *config.file) {
        TRY(path_format(path, "%s.%016" PRIx64, config.file, id));
        config.file = path;
    }
    cell *scratch;
    TRY(open_cell(config, key, &scratch));
    histogram *times = calloc(1, sizeof *times);
    int result = times ? time_swaps(scratch, MAX(count, 1), times) : error_set(-ENOMEM, "not enough memory");
    if (result == 0)
        *median_ns = (int64_t)histogram_percentile(times, 50);
    if (result == 0 || (times && times->count))
        scratch->erase(scratch);
    scratch->close(scratch);
    free(times);
    return result;
}
