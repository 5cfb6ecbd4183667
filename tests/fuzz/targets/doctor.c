/*
 * A saved host, through every check of the doctor. A line "[FOLDER" begins a folder, and "NAME=TEXT" is a file in it,
 * with '~' for each end of a line.
 * Words: src/fabric/host/[acn]*.c
 */
#include "fabric/host/host.h"
#include "fuzz/support/findings.h"

enum { FILES_MAX = 200, NAME_MAX_BYTES = 100 };

static void write_tree(fuzz_input input)
{
    char folder[NAME_MAX_BYTES + 1] = "", path[256];
    fuzz_file("/host/.", (fuzz_input){input.data, 0});
    for (int count = 0; input.size && count < FILES_MAX; count++) {
        fuzz_input line = fuzz_line(&input);
        char *name = strndup((const char *)line.data, line.size), *text = strchr(name, '=');
        if (*name == '[') {
            snprintf(folder, sizeof folder, "%s", name + 1);
        } else if (text) {
            *text++ = '\0';
            for (char *at = text; (at = strchr(at, '~'));)
                *at = '\n';
            snprintf(path, sizeof path, "/host/%s/%.*s", folder, NAME_MAX_BYTES, name);
            fuzz_file(path, (fuzz_input){(uint8_t *)text, strlen(text)});
        }
        free(name);
    }
}

void fuzz_one(fuzz_input input)
{
    write_tree(input);
    host *seen;
    findings found = {0};
    host_request request = {.root = "/host", .firmware = "28.1.2", .driver = "24.10", .rate_mbps = 100000};
    if (!SUCCEEDS(host_open(&request, &seen), "/host"))
        return;
    if (SUCCEEDS(host_check(seen, &found), "/host")) {
        host_print(fuzz_sink(), seen);
        fuzz_check_json(host_json(seen));
    }
    fuzz_check_findings(&found);
    host_close(seen);
}
