/*
 * Reads a text file as people save it, a line at a time and in constant memory: plain or gzipped; UTF-8, GBK, or
 * UTF-16 with its byte order mark; ending its lines with LF, CRLF or CR. Lines come out as UTF-8.
 */
#pragma once

#include "base/common.h"

/* A file is refused once it passes either of the last two, so that a small gzip cannot keep a reader busy. */
enum { LINE_BYTES_MAX = 64 * 1024, FILE_LINES_MAX = 5000000, FILE_TEXT_BYTES_MAX = 128 << 20 };

typedef struct line_reader line_reader;

typedef struct {
    char *text; /* ends in a zero byte and holds no other; the caller may change it until the next line is read */
    size_t length;
    int64_t number; /* from 1 */
} text_line;

/* Each error's sentence names the file and, where there is one, the line. */
int lines_open(const char *path, line_reader **out);
/* Returns 1 with a line, empty ones too, and 0 at the end. */
int lines_next(line_reader *self, text_line *line);
/* Starts the count towards the file's limits again: for a caller that has limits of its own, or needs none. */
void lines_renew(line_reader *self);
/* NULL is ignored. */
void lines_close(line_reader *self);

/*
 * Calls `visit` for each line. A negative result stops the reading, and its sentence gains "path:line: ".
 * LINES_RENEW calls lines_renew.
 */
enum { LINES_RENEW = 1 << 30 };
int lines_each(const char *path, int (*visit)(void *context, text_line *line), void *context);

/* Cuts spaces from both ends in place, no-break and ideographic ones too, and returns the new start. */
char *text_trim(char *text);
/* Turns full-width letters, digits and signs, as a Chinese input method types them, into ASCII, in place. */
void text_narrow(char *text);
