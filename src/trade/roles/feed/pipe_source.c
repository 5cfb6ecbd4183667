/*
 * A source that is a named pipe of rows, spelled as in a tick file. Each row goes out as soon as its line ends. Writers
 * may come and go, each with a header of its own, and a line that cannot be read costs only itself.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text/lines.h"
#include "trade/market/tick_file.h"
#include "trade/roles/feed/source.h"

enum { ROWS_PER_POLL = 16, PIPE_BYTES = 1 << 20 };

typedef struct {
    live_source source;
    const source_setup *setup;
    int fd;
    tick_options options;
    tick_symbols *symbols;
    tick_file layout; /* from the last header; its `rows` is NULL before the first */
    int64_t line;
    bool is_busy, is_skipping;
    size_t start, end; /* of what has been read and not taken */
    char text[LINE_BYTES_MAX];
} pipe_source;

static int take_header(pipe_source *self, const char *line)
{
    tick_file layout;
    int result = tick_file_open_stream(&layout, self->setup->config.pipe, &self->options, self->symbols, line);
    tick_file_close(result < 0 ? &layout : &self->layout);
    if (result == 0)
        self->layout = layout;
    return result;
}

static int take_row(pipe_source *self, const char *line)
{
    tick_row row;
    table_push_line(self->layout.rows, line, self->line);
    int result = tick_file_next(&self->layout, &row);
    if (result > 0)
        hub_offer(self->setup->hub, self->setup->index, &row.tick, sizeof row.tick);
    return result;
}

static int take_line(pipe_source *self, const char *line)
{
    if (!self->layout.rows) {
        if (!line[0] || line[0] == '#')
            return 0;
        TRY(take_header(self, line));
        return take_row(self, line); /* With `columns` there may be no header, and then it is a row. */
    }
    saved_error as_row = error_save(take_row(self, line));
    return as_row.code < 0 && (self->options.columns || take_header(self, line) < 0) ? error_restore(&as_row) : 0;
}

static void complain(const pipe_source *self)
{
    hub_complain(self->setup->hub, self->setup->index);
}

/* Returns whether there was a whole line. */
static bool take_next_line(pipe_source *self)
{
    char *line = self->text + self->start, *end = memchr(line, '\n', self->end - self->start);
    if (!end)
        return false;
    self->start += (size_t)(end - line) + 1;
    self->line++;
    end -= end > line && end[-1] == '\r';
    *end = '\0';
    if (strncmp(line, "\xef\xbb\xbf", 3) == 0)
        line += 3;
    if (!self->is_skipping && take_line(self, line) < 0)
        complain(self);
    self->is_skipping = false;
    return true;
}

static bool read_more(pipe_source *self)
{
    memmove(self->text, self->text + self->start, self->end - self->start);
    self->end -= self->start;
    self->start = 0;
    if (self->end == sizeof self->text) {
        error_write("%s:%lld: the line is longer than %d bytes", self->setup->config.pipe, (long long)self->line + 1,
                    LINE_BYTES_MAX);
        if (!self->is_skipping)
            complain(self);
        self->is_skipping = true;
        self->end = 0;
    }
    ssize_t size = read(self->fd, self->text + self->end, sizeof self->text - self->end);
    self->end += (size_t)MAX(size, 0);
    return size > 0;
}

static int poll_source(live_source *base, const agent_turn *turn)
{
    pipe_source *self = (pipe_source *)base;
    if (!self->is_busy && !turn->chores)
        return 0;
    int steps = 0;
    for (self->is_busy = true; self->is_busy && steps < ROWS_PER_POLL && hub_has_room(self->setup->hub);)
        steps += self->is_busy = take_next_line(self) || read_more(self);
    return steps;
}

static void prepare_wait(live_source *base, bool has_room, waiter *wait)
{
    pipe_source *self = (pipe_source *)base;
    if (has_room)
        waiter_add(wait, self->fd, POLLIN);
    if (has_room && self->is_busy)
        waiter_wake_by(wait, 0);
}

static void close_source(live_source *base)
{
    pipe_source *self = (pipe_source *)base;
    tick_file_close(&self->layout);
    tick_symbols_destroy(self->symbols);
    if (self->fd >= 0)
        close(self->fd);
    free(self);
}

int pipe_source_open(const source_setup *setup, live_source **out)
{
    const char *path = setup->config.pipe;
    pipe_source *self = calloc(1, sizeof *self);
    if (!self)
        return error_set(-ENOMEM, "not enough memory");
    self->source = (live_source){.poll = poll_source, .prepare_wait = prepare_wait, .close = close_source};
    self->setup = setup;
    self->fd = -1;
    self->options = (tick_options){
        .instruments = setup->instruments, .holidays = setup->holidays, .columns = setup->config.columns};
    *out = &self->source;
    struct stat file;
    if ((mkfifo(path, 0600) != 0 && errno != EEXIST) || stat(path, &file) != 0)
        return error_errno("cannot make the pipe %s", path);
    if (!S_ISFIFO(file.st_mode))
        return error_set(-EINVAL, "%s is not a pipe, and a live feed replays no file", path);
    /* As a writer too, so that the pipe does not end between two writers. */
    if ((self->fd = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC)) < 0)
        return error_errno("cannot open the pipe %s", path);
    fcntl(self->fd, F_SETPIPE_SZ, PIPE_BYTES);
    return (self->symbols = tick_symbols_create(setup->instruments)) ? 0 : -ENOMEM;
}
