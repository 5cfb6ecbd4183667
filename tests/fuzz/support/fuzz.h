/* What every target includes: its entry points, properties, and files that live in memory. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"

/* The bytes that are still to be read. */
typedef struct {
    const uint8_t *data;
    size_t size;
} fuzz_input;

/* Each target defines this. It starts with no files and no error sentence. */
void fuzz_one(fuzz_input input);
/* A target of a binary format also defines this, and writes its seeds with the product's own structs and encoders. */
void fuzz_write_seeds(void);

/* Properties. */

#define REQUIRE(condition) ((condition) ? (void)0 : fuzz_fail(#condition, __FILE__, __LINE__))
#define REQUIRE_OK(call) REQUIRE((call) >= 0)
/* Whether the call succeeded. If not, it must have left a sentence that holds `subject`, such as the file's name. */
#define SUCCEEDS(call, subject) (error_write("%s", ""), fuzz_check_result((call), (subject), __FILE__, __LINE__))

_Noreturn void fuzz_fail(const char *property, const char *file, int line);
bool fuzz_check_result(int result, const char *subject, const char *file, int line);
/* Reads every byte, so that ASan sees a wrong length. */
void fuzz_touch(const void *data, size_t size);
/* A stream that keeps nothing. */
FILE *fuzz_sink(void);
/* The document must exist, and read back once it is printed. Releases it. */
struct json_t;
void fuzz_check_json(struct json_t *document);

/* Reading the input. What is missing at its end reads as zeros. */

uint8_t fuzz_byte(fuzz_input *self);
void fuzz_fill(fuzz_input *self, void *out, size_t size);
fuzz_input fuzz_line(fuzz_input *self);
/* Text formats: the bytes up to the next line that is just "%%%%". */
fuzz_input fuzz_part(fuzz_input *self);
/* The same as a string, which the caller frees. */
char *fuzz_part_text(fuzz_input *self);

/* Binary formats: a step is a kind (1 byte), a size (2 bytes) and that many bytes. */
typedef struct {
    uint8_t kind;
    uint8_t *data; /* an allocation of exactly `size` bytes, so that ASan sees a read past it */
    size_t size;
} fuzz_step;

/* `step` starts all zero. Each call frees the step before, so go on until it gives false. */
bool fuzz_next_step(fuzz_input *self, fuzz_step *step);

/* Writing seeds: begins a file, and adds steps to it. */
void fuzz_seed(const char *name);
void fuzz_seed_bytes(const void *data, size_t size);
void fuzz_seed_step(uint8_t kind, const void *data, size_t size);

/* Files. The product sees these and no others, whatever path an input names. */

/* Creates or replaces a file, and returns `path`. Its folders then exist too. */
const char *fuzz_file(const char *path, fuzz_input content);
/* Makes a file of the input's next part, unless that is empty. */
bool fuzz_part_file(fuzz_input *self, const char *path);
/* Calls fuzz_one, and then drops its files. */
void fuzz_sandboxed(fuzz_input input);
/* For a table whose size no input decides. */
extern bool fuzz_allows_large_tables;
