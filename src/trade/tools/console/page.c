#include "trade/tools/console/page.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "base/prefix.h"

enum { FILE_BYTES_MAX = 16 << 20 };

static const struct {
    const char *path, *name, *type;
} files[PAGE_FILES] = {
    {"/", "index.html", "text/html; charset=utf-8"},
    {"/console.js", "console.js", "text/javascript; charset=utf-8"},
    {"/console.css", "console.css", "text/css; charset=utf-8"},
    {"/icon.svg", "icon.svg", "image/svg+xml"},
};

int web_page_load(web_page *self)
{
    char folder[PATH_MAX], path[PATH_MAX];
    if (!prefix_find("console", "index.html", folder))
        return error_set(-ENOENT, "this build has no web page: run 'make page', which needs npm, and then "
                                  "'make install' again if this program is an installed one");
    for (size_t i = 0; i < PAGE_FILES; i++) {
        TRY(path_format(path, "%s/%s", folder, files[i].name));
        TRY(file_read(path, FILE_BYTES_MAX, &self->files[i].bytes, &self->files[i].size));
    }
    return 0;
}

void web_page_free(web_page *self)
{
    for (size_t i = 0; i < PAGE_FILES; i++)
        free(self->files[i].bytes);
}

bool web_page_serve(const web_page *self, web_request *request)
{
    for (size_t i = 0; i < PAGE_FILES; i++)
        if (!request->is_post && strcmp(request->path, files[i].path) == 0) {
            web_answer(
                request, MHD_HTTP_OK, files[i].type,
                MHD_create_response_from_buffer(self->files[i].size, self->files[i].bytes, MHD_RESPMEM_PERSISTENT));
            return true;
        }
    return false;
}
