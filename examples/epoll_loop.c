/*
 * An echo server for many clients, inside the program's own epoll loop. The loop also waits for Ctrl-C.
 *
 *     epoll_loop tcp://127.0.0.1:7000
 */
#include <signal.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>

#include <tickwire/msg.h>

enum { LISTENER, CLIENT };

/* A message is taken only when there is room to answer it, so a client that does not read holds up only itself. */
static void serve(const tw_event *event)
{
    tw_link *link = event->link;
    tw_msg msg;
    if (event->tag == LISTENER) {
        if (tw_accept(event->link, &link, 0) == 0)
            tw_watch(link, TW_WRITE, CLIENT);
    } else if (event->events & TW_WRITE) {
        tw_watch(link, TW_READ, CLIENT);
    } else if (tw_recv(link, &msg, 0) == 0 && tw_send(link, msg.data, msg.len, 0) == 0) {
        tw_watch(link, TW_WRITE, CLIENT);
    } else {
        tw_close(link);
    }
}

static int add(int epoll, int fd)
{
    return epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){.events = EPOLLIN, .data.fd = fd});
}

static int loop(tw_ctx *ctx)
{
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, SIGINT);
    sigprocmask(SIG_BLOCK, &stop, NULL);
    int epoll = epoll_create1(0), signals = signalfd(-1, &stop, 0);
    if (add(epoll, signals) != 0 || add(epoll, tw_fd(ctx)) != 0) {
        perror("epoll");
        return 1;
    }
    for (;;) {
        tw_event events[16];
        int count = tw_poll(ctx, events, 16, 0);
        for (int i = 0; i < count; i++)
            serve(&events[i]);
        /* Sleep only if tw_arm allows it, with no other call on the context in between. */
        struct epoll_event ready;
        if (epoll_wait(epoll, &ready, 1, count == 0 && tw_arm(ctx) == 0 ? -1 : 0) == 1 && ready.data.fd == signals)
            return 0;
    }
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fprintf(stderr, "Usage: %s URL\n", argv[0]);
        return 2;
    }
    tw_ctx *ctx;
    tw_link *listener;
    int status = 1;
    if (tw_open(NULL, &ctx) < 0 || tw_listen(ctx, argv[1], &listener) < 0 || tw_watch(listener, TW_READ, LISTENER) < 0)
        fprintf(stderr, "%s\n", tw_last_error());
    else
        status = loop(ctx);
    tw_destroy(ctx);
    return status;
}
