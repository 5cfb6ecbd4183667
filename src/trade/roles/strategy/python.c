#include "trade/roles/strategy/python.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/prefix.h"

int python_offer_package(void)
{
    char folder[PATH_MAX], *list;
    if (!prefix_find("python", "tickwire/__init__.py", folder))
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
