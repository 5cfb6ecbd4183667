#include "fabric/plan/document.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/file.h"

enum { DOCUMENT_BYTES_MAX = 64 << 20 };

int plan_unpack(json_t *value, const char *format, ...)
{
    json_error_t problem;
    va_list arguments;
    va_start(arguments, format);
    int result = json_vunpack_ex(value, &problem, 0, format, arguments);
    va_end(arguments);
    return result == 0 ? 0 : error_set(-EINVAL, "%s", problem.text);
}

int plan_parse_guid(const char *text, uint64_t *out)
{
    char *end = NULL;
    *out = text && strncasecmp(text, "0x", 2) == 0 && strlen(text) <= 18 ? strtoull(text, &end, 16) : 0;
    return *out && !*end ? 0 : error_set(-EINVAL, "'%s' is not a GUID such as 0x0002c90300000101", text ? text : "");
}

int plan_document_read(const char *folder, json_t **out)
{
    char path[PATH_MAX], *text;
    size_t size;
    json_error_t problem;
    TRY(path_format(path, "%s/plan.json", folder));
    int version, result = file_read(path, DOCUMENT_BYTES_MAX, &text, &size);
    if (result < 0)
        return error_wrap(result, "a plan is a folder that 'tickwire fabric plan' wrote");
    size_t mark = strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    *out = json_loadb(text + mark, size - mark, 0, &problem);
    free(text);
    if (!*out)
        return error_set(-EINVAL, "%s:%d: %s", path, problem.line, problem.text);
    if (plan_unpack(*out, "{si}", "version", &version) < 0)
        return error_wrap(-EINVAL, "%s", path);
    if (version != PLAN_VERSION)
        return error_set(-EINVAL, "%s: it has version %d, and this program reads version %d", path, version,
                         PLAN_VERSION);
    return 0;
}
