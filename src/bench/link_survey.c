#include "bench/link_survey.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/child.h"
#include "base/clock.h"
#include "base/emulation.h"
#include "base/error.h"
#include "base/log.h"
#include "msg/named.h"

enum { STEP_DESCRIBE = 0x53570001, STEP_LINK, STEP_PERFTEST };
/* A busy host loses more than half of perftest's races, and each costs little. */
enum { PERFTEST_MISSES_MAX = 5, PERFTEST_RACES_MAX = 40, URL_SIZE = 1024 };

typedef struct {
    uint32_t kind, which, size; /* the size is perftest's, or a link's max_msg */
} survey_step;

static const struct {
    const char *delivery;
    bool encrypted;
} variants[] = {{"send", false}, {"send", true}, {"write", false}, {"write", true}};

/* Only test patterns cross these links, so their secret is no secret. */
static const char *secret_of(link_keyring *keyring, const char *name)
{
    (void)keyring, (void)name;
    return "survey";
}

static void ignore_refusal(link_keyring *keyring, const char *name, const char *peer)
{
    (void)peer;
    (void)keyring, (void)name;
}

typedef struct {
    const char *query; /* the URL's own options hold for every link */
    msg_url url;
    char host[URL_TEXT_MAX];
    tw_ctx *ctx;
    tw_link *steps;
} survey;

static int survey_open(survey *self, const char *url)
{
    *self = (survey){.query = url + strcspn(url, "?")};
    self->query += *self->query == '?';
    TRY(tw_open("wait=sleep&connect_timeout=forever", &self->ctx));
    TRY(url_parse(url, USE_LINK, &options_default, &self->url));
    if (self->url.address.transport != TW_RDMA || !address_port(&self->url.address.socket))
        return error_set(-EINVAL, "a survey needs rdma://IP:PORT, with the listener's IP on both hosts");
    const char *place = self->url.address.text + strlen("rdma://");
    snprintf(self->host, sizeof self->host, "%.*s", (int)(strrchr(place, ':') - place), place);
    return 0;
}

static uint16_t perftest_port(const survey *self)
{
    return (uint16_t)(address_port(&self->url.address.socket) + 1);
}

static int open_variant(const survey *self, survey_step step, int64_t port, char url[URL_SIZE], tw_ctx **ctx)
{
    char options[URL_SIZE];
    snprintf(options, sizeof options, "wait=spin&timeout=120s&max_msg=%u&delivery=%s&encrypt=%s", step.size,
             variants[step.which].delivery, variants[step.which].encrypted ? "yes" : "no");
    snprintf(url, URL_SIZE, "rdma://%s:%d?%s", self->host, (int)port, self->query);
    return tw_open(options, ctx);
}

static int answer(survey *self, int64_t number)
{
    return tw_send(self->steps, &number, sizeof number, TW_WAIT);
}

static int serve_variant(survey *self, survey_step step)
{
    char url[URL_SIZE];
    tw_ctx *ctx;
    tw_link *listener;
    link_keyring keyring = {secret_of, ignore_refusal};
    link_bench_end end = {0};
    int64_t port;
    TRY(open_variant(self, step, 0, url, &ctx));
    int result = link_listen_named(ctx, url, &keyring, &listener);
    if (result == 0 && (result = tw_stat(listener, "port", &port)) == 0 && (result = answer(self, port)) == 0 &&
        (result = tw_accept(listener, &end.link, TW_WAIT)) == 0)
        result = link_bench_serve(&end);
    tw_destroy(ctx);
    return result;
}

static int serve_description(survey *self)
{
    json_t *host = survey_describe_host();
    char *text = json_dumps(host, JSON_COMPACT);
    int result = text ? tw_send(self->steps, text, strlen(text), TW_WAIT) : error_set(-ENOMEM, "not enough memory");
    free(text);
    json_decref(host);
    return result;
}

static int serve_steps(survey *self)
{
    pid_t perftest = 0;
    int result = 0;
    for (tw_msg message; result == 0 && (result = tw_recv(self->steps, &message, TW_WAIT)) == 0;) {
        survey_step step = {0};
        memcpy(&step, message.data, MIN(message.len, sizeof step));
        child_kill(&perftest);
        if (step.kind == STEP_DESCRIBE)
            result = serve_description(self);
        else if (step.kind == STEP_LINK && step.which < COUNT_OF(variants))
            result = serve_variant(self, step);
        else if (step.kind == STEP_PERFTEST && step.which < PERFTEST_COUNT && step.size <= MAX_MSG_LIMIT)
            result = answer(self, perftest = survey_serve_perftest(step.which, step.size, perftest_port(self)));
        else
            result = error_set(-EPROTO, "the peer is not 'tickwire bench link --survey --connect'");
    }
    child_kill(&perftest);
    return result == -EPIPE ? 0 : result;
}

int link_survey_listen(const char *url)
{
    survey self;
    tw_link *listener;
    int result = survey_open(&self, url);
    if (result == 0 && (result = tw_listen(self.ctx, url, &listener)) == 0 &&
        (result = tw_accept(listener, &self.steps, TW_WAIT)) == 0)
        result = serve_steps(&self);
    tw_destroy(self.ctx);
    return result;
}

static int ask(survey *self, survey_step step, tw_msg *reply)
{
    TRY(tw_send(self->steps, &step, sizeof step, TW_WAIT));
    return tw_recv(self->steps, reply, TW_WAIT);
}

static int ask_number(survey *self, survey_step step, int64_t *number)
{
    tw_msg reply;
    TRY(ask(self, step, &reply));
    *number = 0;
    memcpy(number, reply.data, MIN(reply.len, sizeof *number));
    return 0;
}

/* A link starts on SENDs, and nothing says that it will stay there. */
static bool becomes_one_sided(tw_ctx *ctx, tw_link *link)
{
    int64_t one_sided = 0, deadline_ns = clock_now_ns() + (timings_are_emulated(true) ? 10 : 2) * NS_PER_S;
    while (!one_sided && clock_now_ns() < deadline_ns && tw_poll(ctx, NULL, 0, NS_PER_MS) == 0)
        tw_stat(link, "rdma_one_sided", &one_sided);
    return one_sided;
}

static int measure_on(tw_ctx *ctx, tw_link *link, uint32_t variant, link_bench bench, json_t *links)
{
    int64_t inline_max = 0, encrypted = 0;
    TRY(tw_watch(link, TW_WRITE, 0));
    TRY(tw_poll(ctx, &(tw_event){0}, 1, -1));
    TRY(tw_watch(link, 0, 0));
    TRY(tw_flush(link));
    TRY(tw_stat(link, "rdma_inline_max", &inline_max));
    TRY(tw_stat(link, "encrypted", &encrypted));
    bool is_offered = strcmp(variants[variant].delivery, "write") != 0 || becomes_one_sided(ctx, link);
    if (is_offered)
        TRY(link_bench_drive(&bench, &(link_bench_end){.link = link}));
    json_array_append_new(links, json_pack("{sssbsIso}", "delivery", variants[variant].delivery, "encrypted",
                                           encrypted != 0, "inline_max", (json_int_t)inline_max, "rows",
                                           is_offered ? link_bench_rows_json(&bench) : json_null()));
    return 0;
}

static int measure_variant(survey *self, const link_bench *plan, uint32_t variant, json_t *links)
{
    survey_step step = {STEP_LINK, variant, MAX_MSG_DEFAULT};
    char url[URL_SIZE];
    uint8_t key[KEY_SIZE];
    tw_ctx *ctx;
    tw_link *link;
    int64_t port;
    for (int row = 0; row < plan->row_count; row++)
        step.size = MAX(step.size, (uint32_t)plan->rows[row].size);
    log_line("measuring delivery=%s, %s", variants[variant].delivery,
             variants[variant].encrypted ? "encrypted" : "in the clear");
    TRY(ask_number(self, step, &port));
    TRY(open_variant(self, step, port, url, &ctx));
    link_hash_secret(secret_of(NULL, NULL), key);
    int result = link_connect_named(ctx, url, "survey", key, &link);
    if (result == 0)
        result = measure_on(ctx, link, variant, *plan, links);
    tw_destroy(ctx);
    return result;
}

/* A server that has failed, or whose first client has, is gone. So each try gets a new one. */
static int measure_perftest(survey *self, perftest_tool tool, uint32_t size, json_t *runs)
{
    for (unsigned misses = 0, races = 0;;) {
        int64_t server;
        perftest_outcome outcome;
        TRY(ask_number(self, (survey_step){STEP_PERFTEST, tool, size}, &server));
        json_t *run =
            survey_run_perftest(tool, size, perftest_port(self), server > 0 ? self->host : NULL, misses, &outcome);
        misses += outcome == PERFTEST_MISSED;
        races += outcome == PERFTEST_RACED;
        if (outcome == PERFTEST_MET || misses == PERFTEST_MISSES_MAX || races == PERFTEST_RACES_MAX) {
            json_array_append_new(runs, run);
            return 0;
        }
        json_decref(run);
    }
}

static int lead(survey *self, const link_bench *plan, json_t *document)
{
    json_t *links = json_object_get(document, "links"), *perftests = json_object_get(document, "perftest");
    tw_msg reply;
    TRY(ask(self, (survey_step){.kind = STEP_DESCRIBE}, &reply));
    json_t *listener = json_loadb(reply.data, reply.len, 0, NULL);
    if (json_object_set_new(document, "listener", listener) != 0)
        return error_set(-EPROTO, "the peer is not 'tickwire bench link --survey --listen'");
    if (json_is_true(json_object_get(listener, "emulated")))
        json_object_set_new(document, "emulated", json_true());
    for (uint32_t variant = 0; variant < COUNT_OF(variants); variant++)
        TRY(measure_variant(self, plan, variant, links));
    log_line("running perftest");
    for (uint32_t tool = 0; tool < PERFTEST_COUNT; tool++)
        for (const link_bench_row *row = plan->rows; row < plan->rows + plan->row_count; row++)
            TRY(measure_perftest(self, tool, (uint32_t)row->size, perftests));
    return 0;
}

int link_survey_connect(const link_bench *plan, const char *url, json_t **out)
{
    survey self;
    json_t *document = NULL;
    int result = survey_open(&self, url);
    if (result == 0 && (result = tw_connect(self.ctx, url, &self.steps)) == 0) {
        log_line("waiting for the listener");
        document = json_pack("{sisbsisos[]s[]}", "version", 1, "emulated", timings_are_emulated(true), "rounds",
                             plan->rounds, "connector", survey_describe_host(), "links", "perftest");
        result = document ? lead(&self, plan, document) : error_set(-ENOMEM, "not enough memory");
    }
    tw_destroy(self.ctx);
    if (result < 0)
        json_decref(document);
    else
        *out = document;
    return result;
}
