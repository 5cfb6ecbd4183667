/*
 * A survey of two hosts' cards: links by SEND and by WRITE, in the clear and encrypted, with perftest beside them, in
 * one document. The connector leads, and tells the listener each step over a link to the URL that both were given.
 */
#pragma once

#include <jansson.h>

#include "bench/link.h"

/* Serves one link_survey_connect. */
int link_survey_listen(const char *url);
/* `plan` gives the sizes and the rounds. It logs each step. */
int link_survey_connect(const link_bench *plan, const char *url, json_t **out);

/* The rest joins the survey's own files. */

typedef enum { PERFTEST_SEND, PERFTEST_WRITE, PERFTEST_COUNT } perftest_tool;
typedef enum {
    PERFTEST_MET,    /* it got to measure, or another try cannot help */
    PERFTEST_MISSED, /* the server was not there, or not yet */
    /* With RDMA CM the server listens anew just as the client calls again. A client that is first crashes. */
    PERFTEST_RACED,
} perftest_outcome;

/* What this host says of its processor, kernel and cards. */
json_t *survey_describe_host(void);
/* Gives the server's process, or -ENOENT. */
pid_t survey_serve_perftest(perftest_tool tool, uint32_t size, uint16_t port);
/*
 * Runs the client, unless `host` is NULL because the server is missing, and gives what it printed and measured. It
 * waits longer for the server after each of the earlier `misses`.
 */
json_t *survey_run_perftest(perftest_tool tool, uint32_t size, uint16_t port, const char *host, unsigned misses,
                            perftest_outcome *outcome);
