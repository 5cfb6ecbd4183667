#include "trade/tools/admin/console.h"

#include <jansson.h>
#include <sodium.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "msg/named.h"
#include "trade/wire/channel.h"

/* How long a core that has not even linked up is waited for, while another is wanted. */
#define REFRESH_PATIENCE_NS (200 * NS_PER_MS)
/* A core that refused is asked again this much later, since it may have been mended. */
#define STRAY_PAUSE_NS (5 * NS_PER_S)

static int connect_core(console *self, console_core *target)
{
    char url[CLUSTER_URL_MAX];
    tw_close(target->link);
    target->link = NULL;
    snprintf(url, sizeof url, "%s", target->section->admin);
    TRY(url_add_option(url, "class", "bulk"));
    return link_connect_named(self->ctx, url, self->user.name ? self->user.name : SHARED_OPERATOR, self->key,
                              &target->link);
}

static int load_key(console *self)
{
    const console_user *user = &self->user;
    const operator_section *named = user->name ? CLUSTER_FIND(operator_section, self->cluster, user->name) : NULL;
    const char *path = user->key_file ? user->key_file
                       : named        ? named->key_file
                       : user->name   ? NULL
                                      : self->cluster->settings->admin_key_file;
    if (!path && !user->key)
        return error_set(-ENOENT, "%s has no [operator %s]", self->cluster->path, user->name);
    operator_secret secret = operator_secret_of(user->key ? user->key : "");
    TRY(user->key ? 0 : operator_secret_load(path, &secret));
    link_hash_secret(secret.text, self->key);
    sodium_memzero(&secret, sizeof secret);
    return 0;
}

int console_open(console *self, const cluster *layout, int64_t timeout_ns)
{
    return console_open_as(self, layout, timeout_ns, &(console_user){0});
}

int console_open_as(console *self, const cluster *layout, int64_t timeout_ns, const console_user *user)
{
    *self = (console){.cluster = layout, .user = *user, .timeout_ns = timeout_ns};
    if (!(self->cores = calloc(layout->count, sizeof *self->cores)))
        return error_set(-ENOMEM, "not enough memory");
    TRY(tw_open("connect_timeout=forever&wait=sleep&linger=0", &self->ctx));
    FOR_EACH_OF (core_section, each, layout) {
        if (!each->admin)
            return error_set(-EINVAL, "%s:%lld: [core %s] has no 'admin' link", layout->path,
                             (long long)each->head.line, each->head.name);
        self->cores[self->count].section = each;
        self->count++;
    }
    TRY(load_key(self));
    for (size_t i = 0; i < self->count; i++)
        TRY(connect_core(self, &self->cores[i]));
    return 0;
}

void console_close(console *self)
{
    tw_destroy(self->ctx);
    free(self->cores);
    json_decref(self->differences);
    json_decref(self->risks);
    *self = (console){0};
}

/* One request on its way to one core. */
typedef struct {
    const void *request;
    size_t size;
    bool is_signed, is_sent;
    unsigned hang_ups;
    tw_msg answer;
} conversation;

static int send_signature(const console *self, console_core *target)
{
    const console_user *user = &self->user;
    sign_frame frame = {.head = frame_make(FRAME_ADMIN_SIGN, 0, 0, 0)};
    if (!user->origin && !user->reason && !self->act_id[0])
        return 0;
    snprintf(frame.origin, sizeof frame.origin, "%s", user->origin ? user->origin : "");
    snprintf(frame.reason, sizeof frame.reason, "%s", user->reason ? user->reason : "");
    memcpy(frame.id, self->act_id, sizeof frame.id);
    return tw_send(target->link, &frame, sizeof frame, 0);
}

/* Returns 1 with the answer, 0 while there is none, or the link's ending. */
static int converse(const console *self, console_core *target, conversation *talk)
{
    int result = talk->is_signed ? 0 : send_signature(self, target);
    talk->is_signed |= result == 0;
    if (result == 0 && !talk->is_sent)
        result = tw_send(target->link, talk->request, talk->size, 0);
    talk->is_sent |= result == 0;
    if (result == 0)
        result = tw_recv(target->link, &talk->answer, 0);
    tw_watch(target->link, result != -EAGAIN ? 0 : talk->is_sent ? TW_READ : TW_WRITE, 0);
    if (result == -EACCES && self->user.name)
        return error_set(result, "core %s refused operator %s: it has another key for that name, or none",
                         target->section->head.name, self->user.name);
    if (result == -EACCES)
        return error_set(result, "core %s has another admin_key_file, which holds a different key",
                         target->section->head.name);
    return result == 0 ? 1 : result == -EAGAIN ? 0 : result;
}

/* Returns false once the deadline has passed. */
static bool wait_until(console *self, int64_t deadline_ns)
{
    tw_event event;
    int64_t left_ns = deadline_ns - clock_now_ns();
    return left_ns > 0 && tw_poll(self->ctx, &event, 1, left_ns) >= 0;
}

/* One stray core must not keep an operator from halting the others, so it counts as down unless all refuse. */
static int note_refusal(console *self, console_core *target, int result)
{
    bool is_news = !target->is_stray;
    target->is_stray = true;
    target->spared_until_ns = clock_now_ns() + STRAY_PAUSE_NS;
    tw_close(target->link);
    target->link = NULL;
    for (size_t i = 0; i < self->count; i++)
        if (!self->cores[i].is_stray) {
            if (is_news)
                log_line("%s", error_text());
            return 0;
        }
    return result;
}

/* As converse, with -EPROTO and a sentence for a core of another release. */
static int ask_status(const console *self, console_core *target, conversation *talk)
{
    const char *name = target->section->head.name;
    int result = converse(self, target, talk);
    if (result == -EPROTO)
        return error_wrap(result, "cannot use core %s", name);
    if (result == -EPIPE && ++talk->hang_ups == HANG_UPS_MAX)
        return error_set(-EPROTO, "core %s " HANG_UPS_TEXT, name);
    TRY(result > 0 ? frame_check_version(&talk->answer, name) : 0);
    return result;
}

/* Returns how many have yet to answer. */
static int collect_statuses(console *self, conversation *talks)
{
    int missing = 0;
    for (size_t i = 0; i < self->count; i++) {
        console_core *each = &self->cores[i];
        if (!each->link || each->has_answered)
            continue;
        int result = ask_status(self, each, &talks[i]);
        if (result == -EACCES || result == -EPROTO) {
            TRY(note_refusal(self, each, result));
            continue;
        }
        if (result > 0) {
            each->is_stray = false;
            each->has_answered = frame_read(&talks[i].answer, &each->status, sizeof each->status);
            each->status.last_alarm[ADMIN_TEXT_SIZE - 1] = '\0';
            for (unsigned problem = 0; problem < PROBLEM_COUNT; problem++)
                each->status.problems.texts[problem][PROBLEM_TEXT_SIZE - 1] = '\0';
        } else if (result < 0) {
            talks[i].is_signed = talks[i].is_sent = false;
            TRY(connect_core(self, each));
            tw_watch(each->link, TW_WRITE, 0);
        }
        missing += !each->has_answered;
    }
    return missing;
}

int console_refresh(console *self, int64_t patience_ns)
{
    for (console_core *each = self->cores; each < self->cores + self->count; each++)
        if (!each->link && clock_now_ns() >= each->spared_until_ns)
            TRY(connect_core(self, each));
    frame_head request = frame_make(FRAME_ADMIN_STATUS, 0, self->is_brief, 0);
    conversation *talks = calloc(self->count, sizeof *talks);
    if (!talks)
        return error_set(-ENOMEM, "not enough memory");
    for (size_t i = 0; i < self->count; i++) {
        talks[i] = (conversation){.request = &request, .size = sizeof request};
        self->cores[i].has_answered = false;
    }
    int result;
    for (int64_t deadline_ns = clock_now_ns() + patience_ns;
         (result = collect_statuses(self, talks)) > 0 && wait_until(self, deadline_ns);)
        ;
    /* A late answer must not be taken for that of the next request. */
    for (size_t i = 0; i < self->count && result >= 0; i++)
        if (self->cores[i].link && !self->cores[i].has_answered && talks[i].is_sent)
            result = connect_core(self, &self->cores[i]);
        else if (self->cores[i].link)
            tw_watch(self->cores[i].link, 0, 0);
    free(talks);
    return MIN(result, 0);
}

console_core *console_primary(const console *self, uint32_t partition)
{
    console_core *best = NULL;
    for (console_core *each = self->cores; each < self->cores + self->count; each++)
        if (each->section->head.partition == partition && each->has_answered && each->status.is_serving &&
            (!best || each->status.epoch > best->status.epoch))
            best = each;
    return best;
}

bool console_is_whole(const console *self, uint32_t partition)
{
    const console_core *primary = console_primary(self, partition);
    for (uint32_t i = 0; primary && i < MIN(primary->status.member_count, BUS_MEMBERS_MAX); i++)
        if (!primary->status.members[i].in_sync)
            return false;
    for (const console_core *each = self->cores; primary && each < self->cores + self->count; each++)
        if (each->section->head.partition == partition &&
            (!each->has_answered || each->status.epoch != primary->status.epoch))
            return false;
    return primary;
}

int console_await_primary(console *self, uint32_t partition, const char *name, console_core **out)
{
    for (int64_t deadline_ns = clock_now_ns() + self->timeout_ns;; clock_sleep_ns(2 * NS_PER_MS)) {
        *out = console_primary(self, partition);
        if (*out && (!name || strcmp((*out)->section->head.name, name) == 0))
            return 0;
        if (clock_now_ns() > deadline_ns)
            return name ? error_set(-ETIMEDOUT, "%s has not become the primary of partition %u", name, partition)
                        : error_set(-ETIMEDOUT, "partition %u has no primary that answers, so nothing was done there",
                                    partition);
        TRY(console_refresh(self, REFRESH_PATIENCE_NS));
    }
}

static int unknown_outcome(console *self, console_core *target)
{
    target->has_answered = false;
    TRY(connect_core(self, target));
    return error_set(-ETIMEDOUT, "core %s failed before it confirmed this, which may or may not have been done",
                     target->section->head.name);
}

/* As converse, once there is an answer or the time is up. */
static int hold_conversation(console *self, console_core *target, conversation *talk)
{
    int result = 0;
    for (int64_t deadline_ns = clock_now_ns() + self->timeout_ns;
         target->link && (result = converse(self, target, talk)) == 0 && wait_until(self, deadline_ns);)
        ;
    return result;
}

static int no_answer(console *self, console_core *target)
{
    target->has_answered = false;
    TRY(connect_core(self, target));
    return error_set(-EAGAIN, "core %s does not answer, so nothing was done", target->section->head.name);
}

int console_query(console *self, console_core *target, frame_head head, tw_msg *answer)
{
    return console_query_with(self, target, &head, sizeof head, answer);
}

int console_query_with(console *self, console_core *target, const void *frame, size_t size, tw_msg *answer)
{
    conversation talk = {.request = frame, .size = size};
    int result = hold_conversation(self, target, &talk);
    *answer = talk.answer;
    return result > 0 ? 0 : result == -EACCES ? result : no_answer(self, target);
}

int console_ask(console *self, console_core *target, frame_head head, const void *body, size_t size,
                char answer[ADMIN_TEXT_SIZE])
{
    struct {
        frame_head head;
        char body[ADMIN_TEXT_SIZE];
    } request = {.head = head};
    memcpy(request.body, body, MIN(size, sizeof request.body));
    conversation talk = {.request = &request, .size = sizeof head + MIN(size, sizeof request.body)};
    int result = hold_conversation(self, target, &talk);
    admin_result_frame frame;
    if (result == -EACCES)
        return result;
    if (!talk.is_sent)
        return no_answer(self, target);
    if (result <= 0 || !frame_read(&talk.answer, &frame, sizeof frame) || frame.head.detail == ADMIN_UNKNOWN_OUTCOME)
        return unknown_outcome(self, target);
    snprintf(answer, ADMIN_TEXT_SIZE, "%.*s", ADMIN_TEXT_SIZE - 1, frame.text);
    self->was_repeat = frame.head.key;
    if (frame.head.detail != ADMIN_NOT_PRIMARY)
        return frame.head.detail == ADMIN_DONE ? 0 : error_set(-EPERM, "%s", answer);
    target->status.is_serving = false;
    return error_set(-EAGAIN, "core %s is not the primary, so nothing was done", target->section->head.name);
}

int act_add(act_draft *self, unsigned type, const void *record, size_t size)
{
    record_member member = {.type = (uint16_t)type, .length = (uint16_t)size};
    if (self->size + sizeof member + size > ACT_BYTES_MAX)
        return error_set(-E2BIG, "one act has at most %d MiB of changes", ACT_BYTES_MAX >> 20);
    TRY(array_reserve(&self->members, &self->capacity, self->size + sizeof member + size, 1));
    memcpy(mempcpy(self->members + self->size, &member, sizeof member), record, size);
    self->size += sizeof member + size;
    return 0;
}

void act_free(act_draft *self)
{
    free(self->members);
    *self = (act_draft){0};
}

static int send_parts(console *self, console_core *target, const act_draft *act)
{
    struct {
        frame_head head;
        char members[BUS_DATA_MAX];
    } part;
    for (size_t sent = 0, size; sent < act->size; sent += size) {
        size = MIN(act->size - sent, sizeof part.members);
        part.head = frame_make(FRAME_ADMIN_PART, 0, sent > 0, 0);
        memcpy(part.members, act->members + sent, size);
        int result;
        tw_watch(target->link, TW_WRITE, 0);
        for (int64_t deadline_ns = clock_now_ns() + self->timeout_ns;
             (result = tw_send(target->link, &part, sizeof part.head + size, 0)) == -EAGAIN &&
             wait_until(self, deadline_ns);)
            ;
        if (result < 0)
            return no_answer(self, target);
    }
    return 0;
}

typedef struct {
    frame_head head;
    const void *body;
    size_t size;
    const act_draft *parts; /* or NULL */
    bool is_dry_run;
} change;

static int try_change(console *self, uint32_t partition, const change *wanted, char answer[ADMIN_TEXT_SIZE],
                      bool *is_in_doubt)
{
    console_core *primary;
    TRY(console_await_primary(self, partition, NULL, &primary));
    TRY(wanted->parts ? send_parts(self, primary, wanted->parts) : 0);
    int result = console_ask(self, primary, wanted->head, wanted->body, wanted->size, answer);
    *is_in_doubt |= result == -ETIMEDOUT && !wanted->is_dry_run;
    return result == -ETIMEDOUT ? -EAGAIN : result;
}

static void choose_act_id(console *self, uint32_t partition, bool is_dry_run)
{
    if (!self->user.once) {
        uint8_t bytes[8];
        randombytes_buf(bytes, sizeof bytes);
        self->user.once = sodium_bin2hex(self->own_id, sizeof self->own_id, bytes, sizeof bytes);
    }
    uint32_t earlier = self->acts[partition];
    self->acts[partition] += !is_dry_run;
    memset(self->act_id, 0, sizeof self->act_id);
    snprintf(self->act_id, sizeof self->act_id, earlier ? "%.*s#%u" : "%.*s", ONCE_LENGTH_MAX, self->user.once,
             earlier);
}

/* The log takes an id once, so a try whose fate is unknown can be made again, with whichever core is the primary. */
static int make_change(console *self, uint32_t partition, const change *wanted, char answer[ADMIN_TEXT_SIZE])
{
    choose_act_id(self, partition, wanted->is_dry_run);
    int64_t deadline_ns = clock_now_ns() + self->timeout_ns;
    bool is_in_doubt = false;
    int result = -EAGAIN;
    self->was_repeat = false;
    for (int attempt = 0;
         attempt < BUS_MEMBERS_MAX && result == -EAGAIN && !(is_in_doubt && clock_now_ns() > deadline_ns); attempt++)
        result = try_change(self, partition, wanted, answer, &is_in_doubt);
    self->act_id[0] = '\0';
    self->was_repeat &= !is_in_doubt;
    if (!is_in_doubt || (result != -EAGAIN && result != -ETIMEDOUT))
        return result;
    return error_set(-ETIMEDOUT,
                     "the primary failed before it confirmed this, which may or may not have been done: repeat it with "
                     "--once %s, and it is done once",
                     self->user.once);
}

int console_submit(console *self, uint32_t partition, unsigned type, const void *record, size_t size,
                   char answer[ADMIN_TEXT_SIZE])
{
    change wanted = {frame_make(FRAME_ADMIN_RECORD, (uint16_t)type, 0, 0), record, size, NULL, false};
    return make_change(self, partition, &wanted, answer);
}

int console_act(console *self, uint32_t partition, const act_draft *act, bool is_dry_run, char answer[ADMIN_TEXT_SIZE])
{
    record_act head = act->head;
    head.staged_bytes = act->size;
    change wanted = {frame_make(FRAME_ADMIN_ACT, (uint16_t)act->type, is_dry_run, 0), &head, sizeof head, act,
                     is_dry_run};
    return make_change(self, partition, &wanted, answer);
}
