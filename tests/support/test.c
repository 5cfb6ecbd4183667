#include "support/test.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

typedef struct kept_path {
    struct kept_path *next;
    char text[PATH_MAX];
} kept_path;

static kept_path *kept;
static char root[PATH_MAX];
static pid_t root_owner;

void test_check_ok(long long result, const char *call, const char *file, int line)
{
    if (result < 0) {
        print_error("%s returned %lld: %s\n", call, result, error_text());
        _fail(file, line);
    }
}

void test_check_contains(const char *text, const char *part, const char *file, int line)
{
    if (!strstr(text, part)) {
        print_error("\"%s\" is not in \"%s\"\n", part, text);
        _fail(file, line);
    }
}

static const char *keep_path(const char *folder, const char *name)
{
    kept_path *path = malloc(sizeof *path);
    assert_non_null(path);
    path->next = kept;
    kept = path;
    assert_ok(path_format(path->text, "%s/%s", folder, name));
    return path->text;
}

static void remove_root(void)
{
    if (getpid() == root_owner)
        folder_remove(root);
}

const char *test_folder(void)
{
    static unsigned count;
    if (!root[0]) {
        assert_ok(folder_create_temporary(root, "tickwire-test"));
        root_owner = getpid();
        atexit(remove_root);
    }
    char name[32];
    snprintf(name, sizeof name, "%d.%u", getpid(), count++);
    const char *path = keep_path(root, name);
    assert_int_equal(mkdir(path, 0700), 0);
    return path;
}

const char *test_file(const char *name, const void *data, size_t size)
{
    const char *path = keep_path(test_folder(), name);
    assert_ok(file_replace(path, data, size, 0600));
    return path;
}

const char *test_shared(const char *relative)
{
    const char *path = keep_path(TICKWIRE_SOURCE_DIR "/../shared", relative);
    if (access(path, R_OK) != 0) {
        print_message("skipped: %s is not beside this checkout\n", relative);
        skip();
    }
    return path;
}

int test_count_descriptors(void)
{
    int count = 0;
    DIR *folder = opendir("/proc/self/fd");
    assert_non_null(folder);
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}
