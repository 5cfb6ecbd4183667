/* A private etcd of one node, on loopback, with etcd's default settings. */
#pragma once

#include <limits.h>
#include <sys/types.h>

/* All zero is stopped. */
typedef struct {
    pid_t pid;
    char folder[PATH_MAX], url[32];
} private_etcd;

/* Returns once it takes a swap. Stop it whatever the result. */
int private_etcd_start(private_etcd *self);
void private_etcd_stop(private_etcd *self);
