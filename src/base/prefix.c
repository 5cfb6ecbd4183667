#include "base/prefix.h"

#include <string.h>
#include <unistd.h>

#include "base/file.h"

bool prefix_find(const char *name, const char *file, char folder[PATH_MAX])
{
    static const char *const places[] = {"", "/../share/tickwire"};
    char program[PATH_MAX] = "", path[PATH_MAX];
    char *slash = readlink("/proc/self/exe", program, sizeof program - 1) > 0 ? strrchr(program, '/') : NULL;
    if (!slash)
        return false;
    *slash = '\0';
    for (size_t i = 0; i < COUNT_OF(places); i++)
        if (path_format(folder, "%s%s/%s", program, places[i], name) == 0 &&
            path_format(path, "%s/%s", folder, file) == 0 && access(path, R_OK) == 0)
            return true;
    return false;
}
