/* Starts, signals and waits for one peer at a time, as a tester asks. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "msg/url.h"
#include "peer.h"

enum { CONNECT_TRIES = 1200 };

static int wait_for(pid_t *peer)
{
    int status = 0;
    if (*peer <= 0 || waitpid(*peer, &status, 0) < 0)
        return -ECHILD;
    *peer = 0;
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

static void end_peer(pid_t *peer)
{
    if (*peer > 0 && kill(*peer, SIGKILL) == 0)
        wait_for(peer);
}

static int carry_out(int control, const peer_request *request, pid_t *peer)
{
    if (request->signal < 0)
        return wait_for(peer);
    if (request->signal > 0) {
        siginfo_t info;
        if (*peer <= 0 || kill(*peer, request->signal) != 0)
            return -ESRCH;
        return request->signal == SIGSTOP ? waitid(P_PID, (id_t)*peer, &info, WSTOPPED | WEXITED | WNOWAIT) : 0;
    }
    end_peer(peer);
    if ((*peer = fork()) != 0)
        return *peer < 0 ? -errno : 0;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    close(control);
    exit(peer_play(request));
}

static int serve(int control)
{
    pid_t peer = 0;
    peer_request request;
    while (recv(control, &request, sizeof request, MSG_WAITALL) == sizeof request) {
        request.url[sizeof request.url - 1] = request.context[sizeof request.context - 1] = '\0';
        int32_t answer = carry_out(control, &request, &peer);
        send(control, &answer, sizeof answer, MSG_NOSIGNAL);
    }
    end_peer(&peer);
    return 0;
}

int launcher_fork(void)
{
    int ends[2];
    pid_t child = socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0 ? fork() : -1;
    if (child < 0)
        return error_errno("cannot start the launcher");
    close(ends[child == 0]);
    if (child == 0)
        exit(serve(ends[0]));
    return ends[1];
}

int launcher_connect(const char *host_and_port)
{
    url_address address;
    TRY(url_address_parse(host_and_port, strlen(host_and_port), TW_TCP, &address));
    for (int tries = 0; tries < CONNECT_TRIES; tries++) {
        int fd = socket(address.socket.ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
        if (fd < 0 || connect(fd, (struct sockaddr *)&address.socket, address.socket_size) == 0)
            return fd < 0 ? error_errno("cannot open a socket") : fd;
        close(fd);
        clock_sleep_ns(100 * NS_PER_MS);
    }
    return error_set(-ETIMEDOUT, "no launcher listens at %s", host_and_port);
}

int launcher_listen(const char *host_and_port)
{
    url_address address;
    TRY(url_address_parse(host_and_port, strlen(host_and_port), TW_TCP, &address));
    int fd = socket(address.socket.ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0), control = -1;
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(fd, (struct sockaddr *)&address.socket, address.socket_size) != 0 || listen(fd, 1) != 0 ||
        (control = accept(fd, NULL, NULL)) < 0)
        return error_errno("cannot serve at %s", host_and_port);
    close(fd);
    return serve(control);
}

int launcher_ask(int control, const peer_request *request)
{
    int32_t answer;
    if (send(control, request, sizeof *request, MSG_NOSIGNAL) != sizeof *request ||
        recv(control, &answer, sizeof answer, MSG_WAITALL) != sizeof answer)
        return error_set(-EPIPE, "the launcher has gone");
    return answer;
}
