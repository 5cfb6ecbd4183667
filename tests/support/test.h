/* What every C test includes: cmocka, scratch files, and the optional folder of real files. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "base/common.h"
#include "base/error.h"

#ifdef __clang_analyzer__
/* cmocka's failures leave by longjmp, which the analyzer cannot see. */
#undef assert_non_null
#undef assert_true
#define assert_non_null(pointer) ((pointer) ? (void)0 : __builtin_trap())
#define assert_true(condition) ((condition) ? (void)0 : __builtin_trap())
#endif

/* Fails with the library's own sentence unless `call` returns 0 or more. */
#define assert_ok(call) test_check_ok((long long)(call), #call, __FILE__, __LINE__)
#define assert_contains(text, part) test_check_contains((text), (part), __FILE__, __LINE__)
#define assert_error_has(part) assert_contains(error_text(), (part))

void test_check_ok(long long result, const char *call, const char *file, int line);
void test_check_contains(const char *text, const char *part, const char *file, int line);

/* The next three return strings that live until the program ends. */

/* A new empty folder, removed when the program ends. */
const char *test_folder(void);
/* Writes `size` bytes to a new file called `name`, and returns its path. */
const char *test_file(const char *name, const void *data, size_t size);
/* The path of a real file that is kept beside the checkout. Skips the test if it is absent. */
const char *test_shared(const char *relative);

/* How many descriptors this process has open, plus a constant: for comparing before with after. */
int test_count_descriptors(void);
