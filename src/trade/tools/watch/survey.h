/* The processes of one cluster on this host, as their pages of counters show them. It follows them through restarts. */
#pragma once

#include "trade/node/finder.h"
#include "trade/schema/problems.h"
#include "trade/tools/watch/durations.h"

typedef enum {
    PROCESS_DOWN,
    PROCESS_STARTING,
    PROCESS_RUNNING,
    PROCESS_FROZEN,
    PROCESS_DAMAGED,
    PROCESS_STATES
} process_state;

const char *process_state_name(process_state state);

enum { SURVEY_PROCESSES_MAX = CLUSTER_SECTIONS_MAX + 512, SURVEY_NAME_SIZE = 2 * COUNTERS_NAME_SIZE };

/* Every text is printable, and UTF-8. */
typedef struct {
    char name[SURVEY_NAME_SIZE];
    const process_section *process;   /* NULL for a strategy that was started by hand */
    const strategy_section *strategy; /* if the process is a user's program */
    process_state state;

    /* The rest is of its latest life, and stays when that ends. */
    const counters_page *page;
    page_address address;
    bool is_there;
    int64_t seen_ns, counted_ns, counted_before_ns; /* the last two are 0 until there is such a snapshot */
    uint64_t untimed;
    counters_snapshot now; /* with no roles until it has started */
    uint64_t before[COUNTERS_ROLES_MAX][COUNTERS_VALUES];
    span_durations latency;
} watched_process;

typedef struct {
    cluster layout;
    char name[256], file[PATH_MAX];
    cluster_ids ids;
    int64_t opened_ns; /* wall time of the first refresh */
    uid_t other_user;  /* who runs processes under our ids, if that is not us */
    watched_process *processes[SURVEY_PROCESSES_MAX];
    size_t count;
    span_durations fresh; /* the samples between the last two refreshes */
    char obstacle[256];   /* why a page of this cluster could not be read, or empty */
    struct {
        uint64_t differing; /* a bit for each partition whose log disagrees with them */
        uint64_t revisions; /* a hash of those of the logs, when they were last compared */
        int64_t changed_ns, retry_ns;
    } files;
} survey;

/*
 * `place` is a cluster file, a folder with a cluster.ini, or NULL for the one cluster that this user runs here.
 * `only` names the processes to watch, or is empty for all. Close `*out` whatever the result.
 */
int survey_open(const char *place, const text_list *only, survey **out);
void survey_close(survey *self);
int survey_refresh(survey *self);

/* How fast a role's counter rose between the last two refreshes. */
double survey_rate(const watched_process *process, const role_counters *role, unsigned place);

/* NOLINTBEGIN(bugprone-macro-parentheses): `each` is being declared. */
#define FOR_EACH_ROLE(each, of_process)                                                                                \
    for (const role_counters *each = (of_process)->now.roles;                                                          \
         (each) < (of_process)->now.roles + (of_process)->now.role_count; (each)++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* locate.c: the cluster file of the one cluster that this user runs here, and what its pages are announced under. */
int survey_locate(char file[PATH_MAX], uint64_t *cluster_id);

/* files.c: compares the cluster's files with the logs, as `admin status` does, whenever either has changed. */
void survey_compare_files(survey *self);
/* A bit for each problem_id of a core. */
uint64_t survey_books_problems(const survey *self, const role_counters *core);

/* problems.c: a new array with a sentence for each thing that is wrong now. A cluster with none is healthy. */
struct json_t *survey_problems(const survey *self);
