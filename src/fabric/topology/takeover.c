#include "fabric/topology/takeover.h"

#include <infiniband/mad.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "fabric/topology/checks.h"
#include "fabric/topology/live.h"

static const fault_kind no_takeover = {"takeover_missing", SEVERITY_ERROR, FAULT_AT_PORT,
                                       "start the master again, and read the standby's log"};
static const fault_kind slow = {"takeover_slow", SEVERITY_WARNING, FAULT_AT_PORT,
                                "set sminfo_polling_timeout 500 and polling_retry_number 2 on both subnet managers"};

enum { POLL_MS = 20, ANSWER_MS = 50, ANSWER_MS_MAX = 2000 };

typedef struct {
    fabric_asker *asker;
    int64_t deadline_ns, last_answer_ns;
} watch;

/* Short waits keep the timing sharp, and they grow with the silence so that a busy manager is heard in the end. */
static void pace(const watch *self)
{
    clock_sleep_ns(POLL_MS * NS_PER_MS);
    int64_t silent_ms = (clock_now_ns() - self->last_answer_ns) / NS_PER_MS;
    asker_hurry(self->asker, (int)MIN(ANSWER_MS + silent_ms / 16, ANSWER_MS_MAX));
}

/* By directed route, which needs no subnet manager. */
static int poll_managers(watch *self, takeover_report *out)
{
    int64_t asked_ns = clock_now_ns();
    for (size_t i = 0; i < out->before.port_count; i++)
        if (out->before.ports[i]->claims_manager)
            manager_ask(self->asker, &out->before, out->before.ports[i]);
    TRY(asker_wait(self->asker));
    if (out->old_master->manager == MANAGER_MASTER)
        self->last_answer_ns = asked_ns;
    else
        out->new_master = topology_master(&out->before);
    return 0;
}

static void take_service(const question *asked, uint8_t *answer)
{
    *(bool *)asked->subject = answer != NULL;
}

/* OpenSM ignores its SA's queries until its first sweep as master has ended, so an answer says that it is done. */
static int await_service(watch *self, takeover_report *out)
{
    bool is_serving = false;
    for (; !is_serving && clock_now_ns() < self->deadline_ns; pace(self)) {
        asker_ask(self->asker, &(question){.kind = ASK_ADMINISTRATOR,
                                           .lid = out->new_master->lid,
                                           .attribute = CLASS_PORT_INFO,
                                           .on_answer = take_service,
                                           .subject = &is_serving});
        TRY(asker_wait(self->asker));
        out->serving_ns = is_serving ? clock_now_ns() - self->last_answer_ns : 0;
    }
    return 0;
}

static int await_takeover(watch *self, takeover_report *out)
{
    char name[PORT_NAME_BYTES];
    log_line(TAKEOVER_WATCHING " %s. Stop it now, for example with 'systemctl stop opensm' there.",
             node_name(out->old_master->node, name));
    while (!out->new_master && clock_now_ns() < self->deadline_ns) {
        pace(self);
        TRY(poll_managers(self, out));
    }
    out->elected_ns = clock_now_ns() - self->last_answer_ns;
    return out->new_master ? await_service(self, out) : 0;
}

static int judge(const takeover_request *request, const local_port *where, takeover_report *out)
{
    if (!out->new_master && out->old_master->manager == MANAGER_MASTER)
        return error_set(-ETIMEDOUT, "the master was not stopped in time, so nothing was tested; see --wait");
    if (!out->serving_ns) {
        fault_add(&out->faults, &no_takeover, out->old_master, NULL,
                  "The master stopped answering, and after %.1f s %s.", (double)out->elected_ns / NS_PER_S,
                  out->new_master ? "the standby became master but did not answer path queries"
                                  : "no standby had taken over");
        out->new_master = NULL;
        return 0;
    }
    if (out->serving_ns > request->limit_ns)
        fault_add(&out->faults, &slow, out->new_master, NULL,
                  "The takeover took %.3f s, and the limit is %.3f s. Meanwhile no connection can be made.",
                  (double)out->serving_ns / NS_PER_S, (double)request->limit_ns / NS_PER_S);
    TRY(topology_read_live(where, LIVE_TABLES | LIVE_ROUTES, &out->after));
    out->ports_compared = takeover_compare(&out->before, &out->after, &out->faults);
    return 0;
}

static int drill(const takeover_request *request, takeover_report *out)
{
    local_port where = request->port;
    TRY(local_port_find(&where));
    TRY(topology_read_live(&where, LIVE_TABLES | LIVE_ROUTES, &out->before));
    const check_input input = {&out->before, request->plan, topology_master(&out->before), NULL};
    out->old_master = input.master;
    check_managers(&(check_input){.fabric = input.fabric, .master = input.master}, &out->faults);
    if (out->faults.first) /* stopping the master would now be an outage, not a drill */
        return 0;
    /* The new master's tables may match the old one's and still differ from the plan. */
    if (request->plan) {
        check_partitions(&input, &out->faults);
        check_qos(&input, &out->faults);
    }
    watch self = {.last_answer_ns = clock_now_ns(), .deadline_ns = clock_now_ns() + request->wait_ns};
    TRY(asker_open(&where, &self.asker));
    int result = await_takeover(&self, out);
    asker_close(self.asker);
    return result < 0 ? result : judge(request, &where, out);
}

int takeover_watch(const takeover_request *request, takeover_report *out)
{
    TRY(drill(request, out));
    faults_group(&out->faults, &out->found);
    return 0;
}

void takeover_report_free(takeover_report *self)
{
    findings_free(&self->found);
    faults_free(&self->faults);
    topology_free(&self->before);
    topology_free(&self->after);
}
