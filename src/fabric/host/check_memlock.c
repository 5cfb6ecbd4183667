/* The memlock limit that is really in force, for a login and for each service, and the file that sets it. */
#include <fnmatch.h>
#include <grp.h>
#include <inttypes.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/number.h"
#include "fabric/host/checks.h"

/* A thousand links lock 126 MiB. One region and one feed need more than 4. */
enum { ENOUGH_BYTES = 128 << 20, LEAST_BYTES = 4 << 20, SYSTEMD_DEFAULT_BYTES = 8 << 20, GROUPS_MAX = 256 };

typedef struct {
    int64_t bytes;
    const char *source; /* "/path:line", or NULL if nothing sets it */
} memlock;

/* In systemd's order: a file in an earlier folder hides those of its name in later ones. */
static const char *const systemd_folders[] = {"etc/systemd", "run/systemd", "usr/local/lib/systemd", "usr/lib/systemd",
                                              "lib/systemd"};

static bool is_unlimited(const char *word)
{
    return strcmp(word, "unlimited") == 0 || strcmp(word, "infinity") == 0 || strcmp(word, "-1") == 0;
}

static const char *bytes_text(host *self, int64_t bytes)
{
    if (bytes == INT64_MAX)
        return "unlimited";
    return bytes < 1 << 20 ? TEXT("%" PRId64 " KiB", bytes >> 10) : TEXT("%" PRId64 " MiB", bytes >> 20);
}

static void judge(host *self, const char *subject, int64_t bytes, const char *origin, const char *fix, bool matters)
{
    if (bytes >= ENOUGH_BYTES)
        INFO("memlock", subject, NULL, "The memlock limit is %s. %s", bytes_text(self, bytes), origin);
    else
        findings_add(self->found, "memlock_low",
                     !matters              ? SEVERITY_INFO
                     : bytes < LEAST_BYTES ? SEVERITY_ERROR
                                           : SEVERITY_WARNING,
                     subject, fix,
                     "The memlock limit is %s, and past it a card cannot register memory, so new links fail. %s",
                     bytes_text(self, bytes), origin);
}

static bool read_process_limit(host *self, const char *process, int64_t *out)
{
    const char *path = TEXT("%s/limits", process), *text = host_need(self, "memlock", path);
    const char *field = host_field(self, text, "Max locked memory");
    const char *soft = field ? TEXT("%.*s", (int)strcspn(field, " "), field) : "";
    *out = INT64_MAX;
    if (is_unlimited(soft) || integer_parse(soft, 0, INT64_MAX, out) == 0)
        return true;
    if (text)
        tree_reject(&self->tree, path, "it gives no limit of locked memory");
    return false;
}

static bool is_systemd_limit(const char *line)
{
    return strncmp(line, "LimitMEMLOCK", 12) == 0 || strncmp(line, "DefaultLimitMEMLOCK", 19) == 0;
}

/* The value is SOFT or SOFT:HARD. Returns whether the file exists. */
static bool read_systemd_file(host *self, const char *path, memlock *limit)
{
    tree_folder lines = tree_split(&self->tree, tree_filtered(&self->tree, path, is_systemd_limit), "\n");
    for (size_t i = 0; i < lines.count; i++) {
        char soft[32];
        int64_t bytes = INT64_MAX;
        if (!lines.names[i][0])
            continue;
        if (sscanf(lines.names[i], "%*[^=]= %31[^: \t]", soft) != 1)
            *limit = (memlock){0};
        else if (strcmp(soft, "infinity") == 0 || size_parse(soft, &bytes) == 0)
            *limit = (memlock){bytes, TEXT("/%s:%zu", path, i + 1)};
        else
            tree_reject(&self->tree, path,
                        TEXT("line %zu: systemd ignores a limit that is not a size or 'infinity'", i + 1));
    }
    return lines.exists;
}

/* Drop-ins apply in the order of their names, wherever they are. `places` are folders, the strongest first. */
static void read_drop_ins(host *self, tree_folder places, memlock *limit)
{
    for (const char *last = "";;) {
        const char *next = NULL, *path = NULL;
        for (size_t i = 0; i < COUNT_OF(systemd_folders); i++)
            FOR_EACH_NAME (place, places) {
                tree_folder files = tree_list(&self->tree, TEXT("%s/%s", systemd_folders[i], place));
                FOR_EACH_NAME (name, files)
                    if (fnmatch("*.conf", name, 0) == 0 && strcmp(name, last) > 0 &&
                        (!next || strcmp(name, next) < 0)) {
                        next = name;
                        path = TEXT("%s/%s/%s", systemd_folders[i], place, name);
                    }
            }
        if (!next)
            return;
        read_systemd_file(self, path, limit);
        last = next;
    }
}

static bool read_main_file(host *self, const char *name, memlock *limit)
{
    for (size_t i = 0; i < COUNT_OF(systemd_folders); i++)
        if (read_systemd_file(self, TEXT("%s/%s", systemd_folders[i], name), limit))
            return true;
    return false;
}

/* a-b@c.service takes drop-ins from its own name, a-b@.service, a-.service and service. */
static bool read_unit(host *self, const char *unit, memlock *limit)
{
    int stem = (int)strcspn(unit, "@");
    const char *template = unit[stem] ? TEXT("%.*s@.service", stem, unit) : unit;
    if (!read_main_file(self, TEXT("system/%s", unit), limit) &&
        !read_main_file(self, TEXT("system/%s", template), limit))
        return false;
    const char *places = TEXT("system/%s.d\nsystem/%s.d", unit, template);
    for (int length = stem; length > 0; length--)
        if (unit[length - 1] == '-')
            places = TEXT("%s\nsystem/%.*s.service.d", places, length, unit);
    read_drop_ins(self, tree_split(&self->tree, TEXT("%s\nsystem/service.d", places), "\n"), limit);
    if (!limit->source) {
        read_main_file(self, "system.conf", limit);
        read_drop_ins(self, tree_split(&self->tree, "system.conf.d", "\n"), limit);
    }
    return true;
}

static void check_service(host *self, const char *unit)
{
    memlock limit = {0};
    if (!read_unit(self, unit, &limit)) {
        WARN("unknown", unit, "systemctl list-unit-files", "There is no such unit, so its memlock limit is unknown.");
        return;
    }
    const char *word = host_word(self, unit);
    const char *fix =
        TEXT("put LimitMEMLOCK=infinity under [Service] in /etc/systemd/system/%s.d/zz-memlock.conf, then: "
             "systemctl daemon-reload && systemctl restart %s",
             word, word);
    const char *origin =
        limit.source ? TEXT("%s sets %s; a service ignores limits.conf.", limit.source, bytes_text(self, limit.bytes))
                     : "No file sets LimitMEMLOCK, so systemd's default holds, which on older systems is "
                       "64 KiB; a service ignores limits.conf.";
    int64_t bytes = limit.source ? limit.bytes : SYSTEMD_DEFAULT_BYTES, running;
    const char *template_end = strstr(unit, "@.");
    tree_folder processes = host_processes(
        self, "cgroup", template_end ? TEXT("/%.*s@", (int)(template_end - unit), unit) : TEXT("/%s", unit));
    FOR_EACH_NAME (process, processes)
        if (read_process_limit(self, process, &running) && running < bytes) {
            bytes = running;
            origin = TEXT("That is what /%s runs with. %s", process, origin);
        }
    judge(self, unit, bytes, origin, fix, true);
}

/* Whether doctor judges it unasked. */
static bool unit_matters(const char *unit)
{
    static const char *const exempt[] = {"tickwire-inspect.service", "tickwire-interfaces.service",
                                         "tickwire-metrics.service"};
    for (size_t i = 0; i < COUNT_OF(exempt); i++)
        if (strcmp(unit, exempt[i]) == 0)
            return false;
    return fnmatch("tickwire*.service", unit, 0) == 0;
}

static bool check_services(host *self)
{
    const char *asked = self->request.service, *seen = "/";
    if (asked) {
        check_service(self, fnmatch("*.service", asked, 0) == 0 ? asked : TEXT("%s.service", asked));
        return true;
    }
    for (size_t i = 0; i < COUNT_OF(systemd_folders); i++) {
        tree_folder units = tree_list(&self->tree, TEXT("%s/system", systemd_folders[i]));
        FOR_EACH_NAME (unit, units)
            if (unit_matters(unit) && !strstr(seen, TEXT("/%s/", unit))) {
                seen = TEXT("%s%s/", seen, unit);
                check_service(self, unit);
            }
    }
    return seen[1];
}

/* As limits.conf would name this process: "USER @GROUP @GROUP". */
static const char *live_identity(host *self)
{
    gid_t groups[GROUPS_MAX + 1] = {getgid()};
    int count = getgroups(GROUPS_MAX, groups + 1);
    const struct passwd *user = getpwuid(getuid());
    const char *names = user ? TEXT("%s", user->pw_name) : "?";
    for (int i = 0; i <= MAX(count, 0); i++) {
        const struct group *group = getgrgid(groups[i]);
        names = group ? TEXT("%s @%s", names, group->gr_name) : names;
    }
    return names;
}

static bool is_pam_limit(const char *line)
{
    return strstr(line, "memlock");
}

/* A user's line beats a group's, which beats '*'. Among equals the last one wins. */
static void read_pam_file(host *self, const char *path, const char *identity, int *rank, memlock *limit)
{
    tree_folder lines = tree_split(&self->tree, tree_filtered(&self->tree, path, is_pam_limit), "\n");
    for (size_t i = 0; i < lines.count; i++) {
        char who[64], type[8], value[32];
        int64_t kib = 0;
        if (sscanf(lines.names[i], "%63s %7s memlock %31s", who, type, value) != 3 || strcmp(type, "hard") == 0 ||
            (!is_unlimited(value) && integer_parse(value, 0, INT64_MAX >> 10, &kib) < 0))
            continue;
        int line_rank = who[0] == '*' ? 0 : who[0] == '@' ? 1 : 2;
        if (line_rank < *rank || (line_rank && identity && !strstr(TEXT(" %s ", identity), TEXT(" %s ", who))))
            continue;
        *rank = line_rank;
        *limit = (memlock){is_unlimited(value) ? INT64_MAX : kib << 10, TEXT("/%s:%zu", path, i + 1)};
    }
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void check_login(host *self, bool matters)
{
    int64_t bytes;
    if (!read_process_limit(self, "proc/self", &bytes))
        return;
    const char *identity = tree_note(&self->tree, "identity", tree_is_live(&self->tree) ? live_identity(self) : NULL);
    memlock limit = {0};
    int rank = 0;
    read_pam_file(self, "etc/security/limits.conf", identity, &rank, &limit);
    tree_folder files = tree_list(&self->tree, "etc/security/limits.d");
    if (files.count) /* PAM sorts by bytes, so 100-a.conf comes before 99-b.conf. */
        qsort(files.names, files.count, sizeof *files.names, compare_names);
    FOR_EACH_NAME (name, files)
        if (fnmatch("*.conf", name, 0) == 0)
            read_pam_file(self, TEXT("etc/security/limits.d/%s", name), identity, &rank, &limit);
    const char *origin = !limit.source ? "No line of limits.conf or limits.d applies, so it is inherited."
                         : limit.bytes == bytes
                             ? TEXT("%s sets it.", limit.source)
                             : TEXT("%s says %s, but that holds only for a new login, and never for a "
                                    "service or a container.",
                                    limit.source, bytes_text(self, limit.bytes));
    judge(self, "this process", bytes, origin,
          "for a service set LimitMEMLOCK=infinity; for a login put '@tickwire - memlock unlimited' in "
          "/etc/security/limits.d/99-tickwire.conf, join that group and log in again; for a container --ulimit "
          "memlock=-1",
          matters);
}

void host_check_memlock(host *self)
{
    bool has_service = check_services(self);
    check_login(self, !has_service);
}
