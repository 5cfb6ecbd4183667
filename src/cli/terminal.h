/* A full screen of styled lines, which scrolls, and gives the terminal back as it was. */
#pragma once

#include <signal.h>
#include <stdint.h>

#include "trade/tools/watch/screen.h"

typedef struct {
    struct screen *curses;
    int first_line;
    sigset_t mask_before;
} terminal;

/* Returns false unless standard input and output are a terminal that can show one. */
bool terminal_open(terminal *self);
/* If a signal ended the wait, this then ends the process by it. */
void terminal_close(terminal *self);

screen_shape terminal_shape(void);
/* `text` is from screen_write. Its first line stays in place, and blank lines go if room is short. */
void terminal_show(terminal *self, const char *text);

typedef enum { TERMINAL_TIME_UP, TERMINAL_REDRAW, TERMINAL_QUIT } terminal_event;

terminal_event terminal_wait(terminal *self, int64_t deadline_ns);
