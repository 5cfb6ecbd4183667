#include "cli/terminal.h"

#include <curses.h>
#include <locale.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <wchar.h>

#include "base/clock.h"
#include "base/common.h"

static const int endings[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
static volatile sig_atomic_t ended_by;
static attr_t attributes[STYLES];

static void note_signal(int number)
{
    ended_by = number;
}

static void choose_styles(void)
{
    static const struct {
        attr_t plain;
        short colour;
    } styles[STYLES] = {
        [STYLE_PLAIN] = {A_NORMAL, -1},         [STYLE_TITLE] = {A_REVERSE, -1},
        [STYLE_HEADING] = {A_BOLD, COLOR_CYAN}, [STYLE_STRONG] = {A_BOLD, -1},
        [STYLE_GOOD] = {A_NORMAL, COLOR_GREEN}, [STYLE_WARNING] = {A_BOLD, COLOR_YELLOW},
        [STYLE_BAD] = {A_BOLD, COLOR_RED},      [STYLE_BAR] = {A_NORMAL, COLOR_CYAN},
    };
    const char *no_colour = getenv("NO_COLOR");
    bool has_colour = !(no_colour && no_colour[0]) && has_colors() && start_color() == OK && use_default_colors() == OK;
    for (int style = STYLE_PLAIN; style < STYLES; style++) {
        attributes[style] = styles[style].plain;
        if (has_colour && init_pair((short)style, styles[style].colour, -1) == OK)
            attributes[style] |= (attr_t)COLOR_PAIR(style);
    }
}

bool terminal_open(terminal *self)
{
    const char *kind = getenv("TERM");
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO) || !kind || strcmp(kind, "dumb") == 0)
        return false;
    /* Signals come only during the wait, so none is missed and none interrupts the drawing. */
    sigset_t held;
    sigemptyset(&held);
    sigaddset(&held, SIGWINCH);
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        sigaddset(&held, endings[i]);
        sigaction(endings[i], &(struct sigaction){.sa_handler = note_signal}, NULL);
    }
    sigprocmask(SIG_BLOCK, &held, &self->mask_before);
    setlocale(LC_CTYPE, "");
    self->first_line = 0;
    if (!(self->curses = newterm(NULL, stdout, stdin))) {
        terminal_close(self);
        return false;
    }
    cbreak();
    noecho();
    nodelay(stdscr, TRUE);
    keypad(stdscr, TRUE);
    curs_set(0);
    choose_styles();
    return true;
}

void terminal_close(terminal *self)
{
    if (self->curses) {
        endwin();
        delscreen(self->curses);
    }
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        signal(endings[i], SIG_DFL);
    sigprocmask(SIG_SETMASK, &self->mask_before, NULL);
    if (ended_by)
        raise(ended_by);
}

screen_shape terminal_shape(void)
{
    return (screen_shape){.columns = COLS, .problems = (size_t)MAX(LINES / 8, 1), .has_styles = true};
}

static void draw_line(int row, const char *at, const char *end)
{
    int style = STYLE_PLAIN;
    move(row, 0);
    for (int column = 0; at < end;) {
        wchar_t letter;
        if (*at > 0 && *at < STYLES) {
            style = (unsigned char)*at++;
            continue;
        }
        size_t size = mbrtowc(&letter, at, (size_t)(end - at), &(mbstate_t){0});
        bool is_readable = size > 0 && size <= (size_t)(end - at) && wcwidth(letter) >= 0;
        if ((column += is_readable ? wcwidth(letter) : 1) > COLS)
            break;
        attr_set(attributes[style] & ~A_COLOR, (short)PAIR_NUMBER((int)attributes[style]), NULL);
        if (style == STYLE_BAR && *at == '#')
            addch(ACS_CKBOARD);
        else
            addnstr(is_readable ? at : "?", is_readable ? (int)size : 1);
        at += is_readable ? size : 1;
    }
}

void terminal_show(terminal *self, const char *text)
{
    int lines = 0, blanks = 0;
    for (const char *at = text, *end; (end = strchr(at, '\n')); at = end + 1) {
        lines++;
        blanks += at == end;
    }
    int dropped = MIN(MAX(lines - LINES, 0), blanks), hidden = MAX(lines - dropped - LINES, 0), row = 0, index = 0;
    bool scrolls = hidden > 0;
    self->first_line = MAX(MIN(self->first_line, hidden + scrolls), 0);
    erase();
    for (const char *at = text, *end; (end = strchr(at, '\n')) && row < LINES - scrolls; at = end + 1) {
        if (at == end && dropped-- > 0)
            continue;
        if (index == 0 || index > self->first_line)
            draw_line(row++, at, end);
        index++;
    }
    char footer[80];
    int below = hidden + scrolls - self->first_line;
    int length = snprintf(footer, sizeof footer, "%c q quits", STYLE_BAR);
    if (scrolls)
        length = snprintf(footer, sizeof footer, "%c %d more below: arrows scroll, q quits", STYLE_BAR, below);
    if (row < LINES)
        draw_line(LINES - 1, footer, footer + length);
    refresh();
}

terminal_event terminal_wait(terminal *self, int64_t deadline_ns)
{
    for (;;) {
        int key = getch();
        if (ended_by || key == 'q' || key == 'Q')
            return TERMINAL_QUIT;
        self->first_line += (key == KEY_DOWN || key == 'j') - (key == KEY_UP || key == 'k') +
                            (LINES - 2) * ((key == KEY_NPAGE || key == ' ') - (key == KEY_PPAGE));
        if (key != ERR)
            return TERMINAL_REDRAW;
        int64_t left_ns = deadline_ns - clock_now_ns();
        struct timespec left = clock_timespec(MAX(left_ns, 0));
        struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
        if (ppoll(&input, 1, &left, &self->mask_before) == 0)
            return TERMINAL_TIME_UP;
        if (input.revents & (POLLHUP | POLLERR | POLLNVAL))
            return TERMINAL_QUIT;
    }
}
