/* Turns DOT text into SVG with Graphviz's dot, which runs with no shell. */
#pragma once

#include <stdio.h>

/* Writes anybody's text so that it stays text inside an HTML-like label: label=<...>. */
void graphviz_put_text(FILE *out, const char *text);

/* Replaces the file at `svg_path`. If dot is not installed, it gives -ENOENT and a sentence that says so. */
int graphviz_render(const char *dot, size_t size, const char *svg_path);
