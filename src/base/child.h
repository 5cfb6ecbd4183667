/* Child processes that do not outlive their parent. */
#pragma once

#include <sys/types.h>

#include "base/common.h"

/*
 * Like fork, but a failure is a negative errno value, and buffered output is not written twice. The child is sent
 * `death_signal`, unless that is 0, when the calling thread ends. `name` is for the sentence.
 */
pid_t child_fork(const char *name, int death_signal);
/* For a child that was made in another way: does the same, and ends it at once if `parent` has already gone. */
void child_bind(pid_t parent, int death_signal);

/* All but `words` may be left zero. */
typedef struct {
    const char *const *words;    /* the program and its arguments, then NULL. No shell reads them. */
    const char *const *settings; /* "NAME=value" sets a variable and "NAME" removes one; then NULL */
    bool drops_environment;      /* PATH and the settings are all that it gets */
    bool has_own_group;          /* so that Ctrl-C reaches only the parent */
    const char *folder;
    int input, output, errors; /* descriptors for its standard streams; 0 leaves it ours */
} child_program;

/* Runs a program from PATH or /usr/sbin, which is killed with its parent. Gives -ENOENT if there is none. */
pid_t child_start(const child_program *program);

/* Gives the status that waitpid would, or a negative errno value. */
int child_wait(pid_t pid);
/* Kills the child and waits for it, if `*pid` is above 0, and then sets that to 0. */
void child_kill(pid_t *pid);
