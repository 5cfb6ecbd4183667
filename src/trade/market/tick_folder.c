#include "trade/market/tick_folder.h"

#include <dirent.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"

bool tick_file_is_named_so(const char *path)
{
    return fnmatch("[!.]*.@(csv|tsv|txt)?(.gz)", basename(path), FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

static int add_file(tick_paths *self, const char *path)
{
    if (self->count == TICK_FILES_MAX)
        return error_set(-E2BIG, "%s: at most %d tick files can be merged", path, TICK_FILES_MAX);
    return (self->items[self->count++] = strdup(path)) ? 0 : error_set(-ENOMEM, "no memory to read %s", path);
}

static int is_tick_file(const struct dirent *entry)
{
    return entry->d_type != DT_DIR && tick_file_is_named_so(entry->d_name);
}

int tick_paths_add(tick_paths *self, const char *path)
{
    struct dirent **entries;
    int count = scandir(path, &entries, is_tick_file, versionsort);
    if (count < 0)
        return add_file(self, path); /* Its reader says what is wrong with it, if anything. */
    int result = count ? 0 : error_set(-ENOENT, "the folder %s has no .csv, .tsv or .txt file", path);
    for (int i = 0; i < count; i++) {
        char file[PATH_MAX];
        if (result == 0 && (result = path_format(file, "%s/%s", path, entries[i]->d_name)) == 0)
            result = add_file(self, file);
        free(entries[i]);
    }
    free(entries);
    return result;
}

void tick_paths_free(tick_paths *self)
{
    while (self->count > 0)
        free(self->items[--self->count]);
}
