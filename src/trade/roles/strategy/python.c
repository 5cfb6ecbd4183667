#include "trade/roles/strategy/python.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"

/* cmake/python.cmake makes both places: in the build folder, and under the prefix. */
static bool find_package(char folder[PATH_MAX])
{
    static const char *const places[] = {"python", "../share/tickwire/python"};
    char program[PATH_MAX] = "", path[PATH_MAX];
    char *name = readlink("/proc/self/exe", program, sizeof program - 1) > 0 ? strrchr(program, '/') : NULL;
    if (!name)
        return false;
    *name = '\0';
    for (size_t i = 0; i < COUNT_OF(places); i++)
        if (path_format(path, "%s/%s/tickwire/__init__.py", program, places[i]) == 0 && access(path, R_OK) == 0)
            return path_format(folder, "%s/%s", program, places[i]) == 0;
    return false;
}

int python_offer_package(void)
{
    char folder[PATH_MAX], *list;
    if (!find_package(folder))
        return 0;
    /* PYTHONPATH cannot escape a colon, so such a folder goes by a descriptor that the strategy inherits. */
    if (strchr(folder, ':')) {
        int fd = open(folder, O_PATH | O_DIRECTORY); /* NOLINT(android-cloexec-open) */
        if (fd < 0)
            return error_errno("cannot open %s", folder);
        snprintf(folder, sizeof folder, "/proc/self/fd/%d", fd);
    }
    const char *before = getenv("PYTHONPATH");
    if (asprintf(&list, "%s%s%s", folder, before && before[0] ? ":" : "", before ? before : "") < 0)
        return error_set(-ENOMEM, "not enough memory for the strategy's environment");
    int result = setenv("PYTHONPATH", list, 1) == 0 ? 0 : error_errno("cannot set the strategy's environment");
    free(list);
    return result;
}

/* A script with Windows line ends has a carriage return in its interpreter's name. */
static bool names_interpreter(FILE *script)
{
    char line[256];
    return fgets(line, sizeof line, script) && strncmp(line, "#!", 2) == 0 && !strchr(line, '\r');
}

bool python_must_interpret(const char *command)
{
    char path[PATH_MAX];
    bool quoted = command[0] == '\'' || command[0] == '"';
    const char *word = command + quoted;
    size_t length = strcspn(word, quoted ? (char[]){command[0], '\0'} : " \t");
    if (length < 3 || strncmp(word + length - 3, ".py", 3) != 0 || path_format(path, "%.*s", (int)length, word) < 0)
        return false;
    FILE *script = fopen(path, "re");
    if (!script)
        return false;
    bool runs_itself = strchr(path, '/') && access(path, X_OK) == 0 && names_interpreter(script);
    fclose(script);
    return !runs_itself;
}
