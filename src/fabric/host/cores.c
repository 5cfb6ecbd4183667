/* Reads and writes lists of cores. */
#include "fabric/host/cores.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"

static size_t take_core(const char **at)
{
    if (!isdigit((unsigned char)**at))
        return CPU_SETSIZE;
    char *end;
    size_t core = strtoul(*at, &end, 10);
    *at = end;
    return core;
}

int cores_parse(const char *text, cpu_set_t *out)
{
    for (const char *at = text; *at; at += *at == ',') {
        size_t first = take_core(&at), last = first;
        if (*at == '-') {
            at++;
            last = take_core(&at);
        }
        if (first > last || last >= CPU_SETSIZE || (*at && *at != ','))
            return error_set(-EINVAL, "'%.40s' is not a list of cores below %d, such as 2-5,8", text, CPU_SETSIZE);
        for (size_t core = first; core <= last; core++)
            CPU_SET(core, out);
    }
    return 0;
}

char *cores_format(char out[CORES_TEXT_SIZE], const cpu_set_t *cores)
{
    size_t length = 0;
    out[0] = 0;
    FOR_EACH_CORE (core, cores) {
        bool follows = core && CPU_ISSET(core - 1, cores);
        if (!follows || !CPU_ISSET(core + 1, cores))
            length += (size_t)snprintf(out + length, CORES_TEXT_SIZE - length, "%s%zu",
                                       follows  ? "-"
                                       : length ? ","
                                                : "",
                                       core);
    }
    return out;
}

cpu_set_t cores_without(const cpu_set_t *all, const cpu_set_t *others)
{
    cpu_set_t rest;
    CPU_AND(&rest, all, others);
    CPU_XOR(&rest, &rest, all);
    return rest;
}
