/* Lays a summary out as lines of text for `tickwire top`. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

/* A byte that sets the style of the text after it, up to the end of the line. No other control byte is written. */
typedef enum {
    STYLE_PLAIN = 1,
    STYLE_TITLE,
    STYLE_HEADING,
    STYLE_STRONG,
    STYLE_GOOD,
    STYLE_WARNING,
    STYLE_BAD,
    STYLE_BAR,
    STYLES
} screen_style;

typedef struct {
    int columns;     /* a line may still be longer */
    size_t problems; /* the most to list */
    bool has_styles;
} screen_shape;

void screen_write(FILE *out, const json_t *summary, screen_shape shape);
