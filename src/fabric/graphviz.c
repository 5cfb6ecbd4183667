/* Runs dot between two files in memory, so that neither side can block on a pipe. */
#include "fabric/graphviz.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/child.h"
#include "base/error.h"
#include "base/file.h"
#include "base/text/json.h"

void graphviz_put_text(FILE *out, const char *text)
{
    json_t *utf8 = json_text(text);
    for (const char *at = utf8 ? json_string_value(utf8) : "?"; *at; at++) {
        if (*at == '\\')
            fputs("\\\\", out); /* \N and \G are expanded even here */
        else if (strchr("<>&\"'[]", *at))
            fprintf(out, "&#%d;", *at);
        else
            fputc((unsigned char)*at < ' ' ? '?' : *at, out);
    }
    json_decref(utf8);
}

static int run_dot(int input, int output)
{
    pid_t pid = child_start(
        &(child_program){.words = (const char *[]){"dot", "-Tsvg", NULL}, .input = input, .output = output});
    if (pid < 0)
        return error_wrap(pid, "install graphviz");
    int status = child_wait(pid);
    return status > 0 ? error_set(-EIO, "dot could not draw it") : status;
}

static int render(int input, int output, const char *dot, size_t size, const char *svg_path)
{
    if (input < 0 || output < 0)
        return error_errno("memfd_create");
    TRY(file_write_all(input, dot, size, "dot's input"));
    lseek(input, 0, SEEK_SET);
    int result = run_dot(input, output);
    if (result < 0)
        return error_wrap(result, "%s", svg_path);
    size_t svg_size = (size_t)lseek(output, 0, SEEK_END);
    void *svg = mmap(NULL, svg_size, PROT_READ, MAP_PRIVATE, output, 0);
    if (svg == MAP_FAILED)
        return error_errno("%s: dot's output", svg_path);
    result = file_replace(svg_path, svg, svg_size, 0644);
    munmap(svg, svg_size);
    return result;
}

int graphviz_render(const char *dot, size_t size, const char *svg_path)
{
    int files[] = {memfd_create("dot", MFD_CLOEXEC), memfd_create("svg", MFD_CLOEXEC)};
    int result = render(files[0], files[1], dot, size, svg_path);
    for (size_t i = 0; i < COUNT_OF(files); i++)
        if (files[i] >= 0)
            close(files[i]);
    return result;
}
