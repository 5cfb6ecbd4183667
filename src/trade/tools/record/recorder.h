/*
 * Keeps ticks as DIR/YYYYMMDD.csv, one file for each trading day. Files only ever gain whole rows, so they can be read
 * while they grow, and after a kill.
 */
#pragma once

#include <limits.h>
#include <stdio.h>

#include "base/common.h"
#include "tickwire/trader.h"

typedef struct {
    const char *folder;
    char path[PATH_MAX];
    int folder_fd, fd;
    uint32_t trading_day; /* of the open file */
    int64_t size;         /* likewise */
    FILE *rows;           /* those that are not in the file yet */
    char *text;
    size_t text_size;
} recorder;

/* It creates the folder, and refuses one that another recorder has. Close it whatever the result. */
int recorder_open(recorder *self, const char *folder);
int recorder_add(recorder *self, const tw_tick *tick);
/* Gives the rows to the kernel, and with `to_disk` waits until they are there. */
int recorder_flush(recorder *self, bool to_disk);
/* Flush it first. */
void recorder_close(recorder *self);
