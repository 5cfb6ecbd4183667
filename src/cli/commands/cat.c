/* Lines of standard input become messages, and messages become lines. */
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/log.h"
#include "cli/cli.h"
#include "msg/url.h"

enum { INPUT_SIZE = MAX_MSG_LIMIT + 1, READ_SIZE = 64 << 10, MESSAGES_PER_TURN = 4096 };

typedef struct {
    tw_ctx *ctx;
    tw_link *link;
    bool is_feed, sending, receiving;
    bool blocked;    /* the link will not take the next line, or the end, yet */
    bool at_end;     /* of the input */
    bool link_broke; /* the error is the link's, not the input's or the output's */
    char *input;
    size_t start, scanned, end; /* the next line starts at `start`, and has no newline before `scanned` */
    long long line;
} cat;

static int link_result(cat *self, int result)
{
    self->link_broke = result < 0 && result != -EAGAIN;
    return result == -EAGAIN ? 0 : result;
}

static int print_messages(cat *self)
{
    int result = 0;
    for (int i = 0; i < MESSAGES_PER_TURN && result == 0; i++) {
        tw_msg msg;
        if ((result = tw_recv(self->link, &msg, 0)) == 0) {
            fwrite(msg.data, 1, msg.len, stdout);
            putchar('\n');
        }
    }
    if (fflush(stdout) != 0 || ferror(stdout))
        return error_errno("cannot write the output");
    if (result == -EPIPE)
        self->receiving = false;
    else if (result == -EOVERFLOW || result == -ESTALE)
        log_line("%s", tw_last_error());
    else
        return link_result(self, result);
    return 0;
}

static int read_input(cat *self)
{
    if (self->start > 0) {
        memmove(self->input, self->input + self->start, self->end - self->start);
        self->scanned -= self->start;
        self->end -= self->start;
        self->start = 0;
    }
    ssize_t got = read(STDIN_FILENO, self->input + self->end, MIN(INPUT_SIZE - self->end, READ_SIZE));
    if (got < 0)
        return errno == EAGAIN || errno == EINTR ? 0 : error_errno("cannot read standard input");
    self->at_end = got == 0;
    self->end += (size_t)got;
    return 0;
}

/* A full buffer with no newline is offered as a line too, which the link refuses as too long. */
static int send_lines(cat *self)
{
    int result = 0;
    while (self->start < self->end) {
        const char *newline = memchr(self->input + self->scanned, '\n', self->end - self->scanned);
        self->scanned = newline ? (size_t)(newline - self->input) : self->end;
        if (!newline && !self->at_end && self->end - self->start < INPUT_SIZE)
            break;
        if ((result = tw_send(self->link, self->input + self->start, self->scanned - self->start, TW_MORE)) < 0)
            break;
        self->line++;
        self->start = self->scanned += newline != NULL;
    }
    if (result == -EMSGSIZE) {
        int code = error_wrap(result, "standard input, line %lld", self->line + 1);
        tw_flush(self->link);
        return code;
    }
    if (result == 0 && self->at_end) {
        result = tw_shutdown(self->link, self->is_feed ? -1 : 0);
        self->sending = result < 0;
    }
    self->blocked = result == -EAGAIN;
    return link_result(self, result);
}

/* A peer that has closed ends the input too, unless some is waiting and would be lost. */
static int wait_for_work(cat *self)
{
    int64_t ending = 0;
    if (!self->is_feed && !self->receiving)
        TRY(tw_stat(self->link, "ending", &ending));
    if (ending && ending != -EPIPE && !self->at_end)
        return link_result(self, tw_flush(self->link)); /* It says how the link broke. */
    uint32_t events = (self->receiving ? TW_READ : TW_ENDED) | (self->blocked ? TW_WRITE : 0);
    TRY(tw_watch(self->link, events, 0));
    struct pollfd fds[] = {{.fd = tw_fd(self->ctx), .events = POLLIN},
                           {.fd = self->sending && !self->blocked ? STDIN_FILENO : -1, .events = POLLIN}};
    if (poll(fds, COUNT_OF(fds), tw_arm(self->ctx) == 0 ? -1 : 0) < 0 && errno != EINTR)
        return error_errno("cannot wait");
    if (fds[1].revents)
        return read_input(self);
    self->at_end |= ending != 0;
    return 0;
}

static int open_link(cat *self, const cli_args *args)
{
    const char *url = args->operands[0];
    self->sending = !cli_has(args, "subscribe");
    self->receiving = !cli_has(args, "publish");
    self->is_feed = !self->sending || !self->receiving;
    if (self->is_feed)
        return (self->sending ? tw_publish : tw_subscribe)(self->ctx, url, &self->link);
    if (!cli_has(args, "listen"))
        return tw_connect(self->ctx, url, &self->link);
    tw_link *listener;
    int64_t resumable;
    TRY(tw_listen(self->ctx, url, &listener));
    TRY(tw_accept(listener, &self->link, TW_WAIT));
    /* The listener stays only if the peer may need it to come back. */
    TRY(tw_stat(self->link, "resume_ns", &resumable));
    if (!resumable)
        tw_close(listener);
    return 0;
}

static int copy_lines(cat *self, const cli_args *args)
{
    TRY(tw_open(NULL, &self->ctx));
    TRY(open_link(self, args));
    for (;;) {
        if (self->receiving)
            TRY(print_messages(self));
        int result = self->sending ? send_lines(self) : 0;
        if (result < 0 && self->link_broke && self->receiving)
            continue; /* What the peer sent before the end is printed first. */
        TRY(result);
        if (!self->sending && !self->receiving)
            return 0;
        TRY(wait_for_work(self));
    }
}

static int run(const cli_args *args)
{
    if (args->given_count > 1)
        return error_set(-EINVAL, "give at most one of --listen, --publish and --subscribe");
    cat self = {.input = malloc(INPUT_SIZE)};
    int result = self.input ? copy_lines(&self, args) : error_set(-ENOMEM, "not enough memory");
    if (result < 0)
        log_line("%s", error_text());
    tw_destroy(self.ctx);
    free(self.input);
    return result == 0 ? STATUS_OK : self.link_broke ? STATUS_CHECK_FAILED : STATUS_BAD_INPUT;
}

const cli_command cat_command = {
    .name = "cat",
    .operands = "URL",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Send lines as messages, and print messages as lines",
    .details = "A link exits when both directions have ended: with 0 if every line arrived, and 1 if the link broke.\n"
               "A publisher exits at the end of its input. A subscriber runs until it is stopped.",
    .example = "tickwire cat --listen tcp://127.0.0.1:7000",
    .options =
        (const cli_option[]){
            {.name = "listen", .help = "wait for one link, instead of connecting"},
            {.name = "publish", .help = "publish the input as a feed"},
            {.name = "subscribe", .help = "print a feed"},
            {0},
        },
    .run = run,
};
