/* The other programs that a survey runs: perftest, and those that describe a host. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/child.h"
#include "base/clock.h"
#include "base/emulation.h"
#include "base/text/json.h"
#include "bench/link_survey.h"

enum { OUTPUT_MAX = 16 << 10, CLIENT_WORDS = 2 };

#define SERVER_START_NS (500 * NS_PER_MS)

static const char *const tool_names[PERFTEST_COUNT] = {"ib_send_lat", "ib_write_lat"};

/* Gives the program's wait status, or a negative errno value, and the start of what it printed. */
static int capture(const char *const *words, char output[OUTPUT_MAX])
{
    output[0] = '\0';
    int fd = memfd_create("output", MFD_CLOEXEC);
    if (fd < 0)
        return -errno;
    pid_t child = child_start(&(child_program){.words = words, .output = fd, .errors = fd});
    int status = child < 0 ? child : child_wait(child);
    ssize_t size = pread(fd, output, OUTPUT_MAX - 1, 0);
    output[MAX(size, 0)] = '\0';
    close(fd);
    return status;
}

static json_t *output_of(const char *program)
{
    char output[OUTPUT_MAX];
    return capture((const char *[]){program, NULL}, output) < 0 ? json_null() : json_text(output);
}

json_t *survey_describe_host(void)
{
    struct utsname system = {0};
    uname(&system);
    return json_pack("{sssososbsoso}", "tickwire", TICKWIRE_VERSION, "kernel", json_text(system.release), "machine",
                     json_text(system.machine), "emulated", timings_are_emulated(true), "lscpu", output_of("lscpu"),
                     "ibv_devinfo", output_of("ibv_devinfo"));
}

typedef struct {
    char size[16], port[16];
    const char *words[16];
} perftest_command;

/* With RDMA CM it takes the links' own route. The first two words are the client's alone, as is the host. */
static void command_make(perftest_command *self, perftest_tool tool, uint32_t size, uint16_t port, const char *host)
{
    const char *trips = timings_are_emulated(true) ? "200" : "100000";
    *self = (perftest_command){.words = {"timeout", "120", tool_names[tool], "--rdma_cm", "--CPU-freq", "--size",
                                         self->size, "--port", self->port, "--iters", trips, host}};
    snprintf(self->size, sizeof self->size, "%u", MAX(size, 1));
    snprintf(self->port, sizeof self->port, "%u", port);
}

pid_t survey_serve_perftest(perftest_tool tool, uint32_t size, uint16_t port)
{
    perftest_command command;
    command_make(&command, tool, size, port, NULL);
    int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    pid_t server = child_start(&(child_program){.words = command.words + CLIENT_WORDS, .output = MAX(nowhere, 0)});
    if (nowhere >= 0)
        close(nowhere);
    return server;
}

/* perftest's typical figure is the fifth, and is half a round trip in microseconds. */
static json_t *round_trip_of(const char *output)
{
    const char *header = strstr(output, "#bytes"), *row = header ? strchr(header, '\n') : NULL;
    char title[32], figure[32];
    if (!row || sscanf(header, "%*s %*s %*s %*s %31s", title) != 1 || strcmp(title, "t_typical[usec]") != 0 ||
        sscanf(row, "%*s %*s %*s %*s %31s", figure) != 1)
        return json_null();
    double half_us = strtod(figure, NULL);
    return half_us > 0 && half_us < 1e9 ? json_integer((json_int_t)(half_us * 2000 + 0.5)) : json_null();
}

json_t *survey_run_perftest(perftest_tool tool, uint32_t size, uint16_t port, const char *host, unsigned misses,
                            perftest_outcome *outcome)
{
    perftest_command command;
    char output[OUTPUT_MAX] = "perftest is not installed on the listener's host";
    command_make(&command, tool, size, port, host);
    /* Nothing tells when the server is listening. */
    clock_sleep_ns(host ? SERVER_START_NS << misses : 0);
    if (!host || capture(command.words, output) == 0 || strstr(output, "#bytes") || strncmp(output, "timeout:", 8) == 0)
        *outcome = PERFTEST_MET;
    else
        *outcome = strstr(output, "Failed to connect RDMA CM events") ? PERFTEST_RACED : PERFTEST_MISSED;
    return json_pack("{sssIsoso}", "tool", tool_names[tool], "bytes", (json_int_t)size, "round_trip_ns",
                     round_trip_of(output), "output", json_text(output));
}
