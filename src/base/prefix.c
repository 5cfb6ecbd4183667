#include "base/prefix.h"

#include <dlfcn.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"

static bool find_in(const char *installed, const char *name, const char *file, char folder[PATH_MAX])
{
    const char *const places[] = {"", installed};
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

bool prefix_find(const char *name, const char *file, char folder[PATH_MAX])
{
    return find_in("/../share/tickwire", name, file, folder);
}

int prefix_load_module(const char *kind, const char *name, const char *folder, const char *symbol, const void **out)
{
    char file[PATH_MAX], found[PATH_MAX], path[PATH_MAX];
    TRY(path_format(file, "%s.so", name));
    if (!folder && !find_in("/../lib/tickwire", kind, file, found))
        return -ENOENT;
    TRY(path_format(path, "%s/%s", folder ? folder : found, file));
    if (access(path, F_OK) != 0)
        return -ENOENT;
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (!library)
        return error_set(-ENOTSUP, "cannot load the module for %s: %s", name, dlerror());
    const char *const *version = dlsym(library, symbol);
    dlclose(library);
    if (!version || strcmp(*version, TICKWIRE_VERSION) != 0)
        return error_set(-ENOEXEC, "%s does not belong to Tickwire %s", path, TICKWIRE_VERSION);
    *out = (const void *)version;
    return 0;
}
