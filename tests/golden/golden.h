/*
 * Gives a test the bytes that each release stored. A test runs once for each folder beside this
 * file that is named after a release. With `--write FOLDER` it runs once, and writes a new release's files instead.
 */
#pragma once

#include "support/test.h"
#include "tickwire/msg.h"

/* The path of one of this release's files. It lives until the next call. */
const char *golden_path(const char *name);
bool golden_is_writing(void);

/* Starts the file wire/NAME.txt, which has a line for each message: its name, then its bytes in hex. */
void golden_open(const char *name);
/* Fails unless the release had these bytes under this name. When writing, it adds them. Returns the release's copy. */
tw_msg golden_bytes(const char *name, const void *data, size_t size);
tw_msg golden_kept(const char *name);
/* Fails if the release had a message that the test did not ask for. */
void golden_close(void);

int golden_main(int argc, char **argv, const struct CMUnitTest *tests, size_t count);
