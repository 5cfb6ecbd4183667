/*
 * One member as a process that system tests drive. Settings are KEY=VALUE arguments. Each line of input is a command
 * and gets one line of JSON: "status", "feed N" (whenever primary, submit up to number N), "handover NAME", "recover",
 * "time_swap N". The end of the input closes the member.
 */
#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <tickwire/msg.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "base/text/json.h"
#include "bus/bus.h"
#include "bus/tally.h"

enum { IN_FLIGHT = 16 };

static char **arguments;
static bus_config config;
static bus *member;
static tally state;
static uint64_t target;
static int64_t ready_ns;

static const char *setting(const char *key, unsigned nth)
{
    for (char **at = arguments; *at; at++)
        if (strncmp(*at, key, strlen(key)) == 0 && (*at)[strlen(key)] == '=' && nth-- == 0)
            return *at + strlen(key) + 1;
    return NULL;
}

static uint64_t number(const char *key)
{
    return setting(key, 0) ? strtoull(setting(key, 0), NULL, 10) : 0;
}

static void apply(void *context, const bus_record *record)
{
    if (record->type == BUS_TYPE_EPOCH && bus_ready(member))
        ready_ns = clock_now_ns();
    tally_apply(context, record);
}

static void configure(void)
{
    config = (bus_config){
        .cluster = setting("cluster", 0),
        .node = setting("node", 0),
        .folder = setting("folder", 0),
        .membership = {setting("file", 0), setting("etcd", 0), setting("ca", 0), setting("cert", 0), setting("key", 0),
                       setting("user", 0), setting("password", 0), (int64_t)number("etcd_timeout_ms") * NS_PER_MS},
        .journal_bytes = number("journal_bytes"),
        .failure_timeout_ns = (int64_t)number("timeout_ms") * NS_PER_MS,
        .durability = (bus_durability)number("disk"),
        .snapshot_records = number("snapshot_records"),
        .segment_bytes = number("segment_bytes"),
        .retain_bytes = number("retain_bytes"),
        .app = tally_app(&state),
    };
    config.app.apply = apply;
    for (unsigned at = 0; at < BUS_MEMBERS_MAX && setting("member", at); at++)
        config.members[config.member_count++] = (bus_member){setting("member", at), setting("url", at)};
}

static json_t *describe(void)
{
    bus_status status;
    bus_get_status(member, &status);
    json_t *alarms = json_array(), *in_sync = json_array();
    for (uint32_t alarm = 1; alarm <= BUS_ALARM_LAST; alarm *= 2)
        if (status.alarms & alarm)
            json_array_append_new(alarms, json_string(bus_alarm_name(alarm)));
    for (unsigned at = 0; at < status.member_count; at++)
        if (status.members[at].in_sync)
            json_array_append_new(in_sync, json_string(status.members[at].name));
    return json_pack("{sssbsisososIsIsIsIsIsIsIsi}", "role", bus_role_name(status.role), "ready", status.ready, "epoch",
                     status.epoch, "alarms", alarms, "in_sync", in_sync, "sequence", status.sequence, "commit",
                     status.commit, "archived", status.archived, "number", state.numbers[1], "digest", state.digest,
                     "faults", state.faults, "ready_ns", ready_ns, "recoveries", state.recoveries);
}

static void obey(const char *line)
{
    char command[32] = "", argument[64] = "";
    sscanf(line, "%31s %63s", command, argument);
    int result = 0;
    int64_t swap_ns = 0;
    if (strcmp(command, "feed") == 0)
        target = strtoull(argument, NULL, 10);
    else if (strcmp(command, "handover") == 0)
        result = bus_handover(member, argument);
    else if (strcmp(command, "recover") == 0)
        result = bus_recover(member);
    else if (strcmp(command, "time_swap") == 0)
        result = bus_time_swap(&config.membership, (unsigned)strtoul(argument, NULL, 10), &swap_ns);
    json_t *answer = describe();
    json_object_set_new(answer, "error", result < 0 ? json_text(error_text()) : json_null());
    json_object_set_new(answer, "swap_ns", json_integer(swap_ns));
    json_dumpf(answer, stdout, JSON_COMPACT);
    json_decref(answer);
    puts("");
    fflush(stdout);
}

static int feed(void)
{
    int count = 0;
    for (uint64_t next;
         (next = bus_accepted(member, 1) + 1) <= MIN(target, state.numbers[1] + IN_FLIGHT) && count < IN_FLIGHT;
         count++) {
        uint8_t data[TALLY_DATA_MAX];
        if (bus_submit(member, 1, next, TALLY_TYPE, 1, data, tally_data(1, next, data), 0) < 0)
            break;
    }
    return count;
}

/* Sleeps whenever it can, so a missed wake-up shows as a stall. Gives whether there is input. */
static bool wait_for_work(bool busy)
{
    waiter wait = {.deadline_ns = busy ? 0 : clock_now_ns() + 3600 * NS_PER_S};
    waiter_add(&wait, STDIN_FILENO, POLLIN);
    if (!busy) {
        bus_prepare_wait(member, &wait);
        waiter_add(&wait, tw_fd(config.ctx), POLLIN);
        if (tw_arm(config.ctx) < 0)
            waiter_wake_by(&wait, 0);
    }
    int64_t left_ns = wait.deadline_ns - clock_now_ns();
    struct timespec timeout = clock_timespec(MAX(left_ns, 0));
    return ppoll(wait.fds, wait.count, &timeout, NULL) > 0 && wait.fds[0].revents;
}

int main(int argc, char **argv)
{
    (void)argc;
    arguments = argv + 1;
    configure();
    log_set_name(config.node ? config.node : "member");
    int result = tw_open(NULL, &config.ctx);
    if (result == 0)
        result = bus_open(&config, &member);
    for (char line[128]; result == 0;) {
        int work = bus_poll(member, clock_now_ns());
        if (!wait_for_work(feed() + work > 0))
            continue;
        if (!fgets(line, sizeof line, stdin))
            break;
        obey(line);
    }
    if (result == 0)
        result = bus_close(member);
    if (result < 0)
        log_line("%s", error_text());
    tw_destroy(config.ctx);
    return result < 0;
}
