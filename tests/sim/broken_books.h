/* The switch that takes a fix out of the books. Only simulate_broken has it. */
#pragma once

/* From 1. */
extern const char *const books_breaks[];
extern const unsigned books_break_count;
extern unsigned books_broken;
