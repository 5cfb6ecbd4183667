#include "trade/tools/console/command.h"

#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/child.h"
#include "base/error.h"
#include "base/file.h"
#include "base/text/json.h"

enum { STREAMS = 3 };

/* Not child_start: its fork would copy the mirrors' page tables, and flush streams that other threads are writing. */
static pid_t spawn(char *const *words, const int streams[STREAMS])
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none;
    pid_t pid;
    sigemptyset(&none);
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    /* In a group of its own, it finishes its act when Ctrl-C ends the console. */
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);
    posix_spawnattr_setsigmask(&attributes, &none);
    int failure = 0;
    for (int i = 0; i < STREAMS && !failure; i++)
        failure = posix_spawn_file_actions_adddup2(&actions, streams[i], i);
    errno = failure = failure ? failure : posix_spawn(&pid, "/proc/self/exe", &actions, &attributes, words, environ);
    pid = failure ? error_errno("cannot run the command") : pid;
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return pid;
}

/* Gives the status that waitpid would. */
static int run(const json_t *words, const int streams[STREAMS], const char *input, size_t input_size)
{
    for (int i = 0; i < STREAMS; i++)
        if (streams[i] < 0)
            return error_errno("cannot run the command");
    TRY(file_write_all(streams[STDIN_FILENO], input, input_size, "the command's input"));
    lseek(streams[STDIN_FILENO], 0, SEEK_SET);
    char **list = calloc(json_array_size(words) + 2, sizeof(char *)), program[] = "tickwire";
    if (!list)
        return error_set(-ENOMEM, "not enough memory");
    list[0] = program;
    for (size_t i = 0; i < json_array_size(words); i++)
        list[i + 1] = (char *)(uintptr_t)json_string_value(json_array_get(words, i));
    pid_t pid = spawn(list, streams);
    free(list);
    return pid < 0 ? pid : child_wait(pid);
}

static json_t *read_complaint(int errors)
{
    char text[ERROR_TEXT_MAX] = "";
    ssize_t size = pread(errors, text, sizeof text - 1, 0);
    if (size > 0 && text[size - 1] == '\n')
        text[size - 1] = '\0';
    const char *prefix = "tickwire: ",
               *sentence = strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : text;
    return json_text(size > 0 ? sentence
                              : "the command ended with no answer, and may or may not have been carried out");
}

json_t *command_run(const json_t *words, const char *input, size_t input_size)
{
    int streams[STREAMS];
    for (int i = 0; i < STREAMS; i++)
        streams[i] = memfd_create("command", MFD_CLOEXEC);
    int status = run(words, streams, input, input_size);
    json_t *document = status >= 0 && lseek(streams[STDOUT_FILENO], 0, SEEK_SET) == 0
                           ? json_loadfd(streams[STDOUT_FILENO], 0, NULL)
                           : NULL;
    if (!document)
        document =
            json_pack("{so}", "message", status < 0 ? json_text(error_text()) : read_complaint(streams[STDERR_FILENO]));
    json_object_set_new(document, "ok", json_boolean(status == 0));
    for (int i = 0; i < STREAMS; i++)
        if (streams[i] >= 0)
            close(streams[i]);
    return document;
}
