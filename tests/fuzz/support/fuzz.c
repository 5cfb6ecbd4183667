/* libFuzzer's entry points, the shared properties, and the reading and writing of inputs. */
#include "fuzz/support/fuzz.h"

#include <limits.h>

#include "base/text/json.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const char *seed_folder;
static FILE *seed;

__attribute__((weak)) void fuzz_write_seeds(void)
{
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    if (*argc == 3 && strcmp((*argv)[1], "--write-seeds") == 0) {
        seed_folder = (*argv)[2];
        fuzz_write_seeds();
        exit(seed && fclose(seed) != 0);
    }
    json_object_seed(1);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    error_write("%s", "");
    fuzz_sandboxed((fuzz_input){data, size});
    return 0;
}

void fuzz_fail(const char *property, const char *file, int line)
{
    fprintf(stderr, "%s:%d: this does not hold: %s\nThe last error was: %s\n", file, line, property, error_text());
    abort();
}

bool fuzz_check_result(int result, const char *subject, const char *file, int line)
{
    if (result < 0 && !(*error_text() && strstr(error_text(), subject)))
        fuzz_fail("an error has a sentence, which names its subject", file, line);
    return result >= 0;
}

__attribute__((no_sanitize("coverage"))) void fuzz_touch(const void *data, size_t size)
{
    static char copy[4096];
    for (size_t at = 0; at < size; at += sizeof copy)
        memcpy(copy, (const char *)data + at, MIN(size - at, sizeof copy));
    __asm__ volatile("" : : "r"(copy) : "memory");
}

FILE *fuzz_sink(void)
{
    static FILE *sink;
    if (!sink)
        sink = fopen("/dev/null", "w");
    REQUIRE(sink);
    return sink;
}

void fuzz_check_json(json_t *document)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    REQUIRE(out && document);
    REQUIRE_OK(json_print(out, document));
    fclose(out);
    json_t *again = json_loadb(text, size, JSON_REJECT_DUPLICATES, NULL);
    REQUIRE(again);
    json_decref(again);
    free(text);
}

static fuzz_input take(fuzz_input *self, size_t size)
{
    fuzz_input taken = {self->data, MIN(size, self->size)};
    self->data += taken.size;
    self->size -= taken.size;
    return taken;
}

void fuzz_fill(fuzz_input *self, void *out, size_t size)
{
    fuzz_input taken = take(self, size);
    memset(out, 0, size);
    memcpy(out, taken.data, taken.size);
}

uint8_t fuzz_byte(fuzz_input *self)
{
    return self->size ? *take(self, 1).data : 0;
}

static fuzz_input take_until(fuzz_input *self, const char *mark)
{
    const uint8_t *end = memmem(self->data, self->size, mark, strlen(mark));
    fuzz_input part = take(self, end ? (size_t)(end - self->data) : self->size);
    take(self, strlen(mark));
    return part;
}

fuzz_input fuzz_line(fuzz_input *self)
{
    return take_until(self, "\n");
}

fuzz_input fuzz_part(fuzz_input *self)
{
    return take_until(self, "%%%%\n");
}

char *fuzz_part_text(fuzz_input *self)
{
    fuzz_input part = fuzz_part(self);
    char *text = strndup((const char *)part.data, part.size - (part.size && part.data[part.size - 1] == '\n'));
    REQUIRE(text);
    return text;
}

bool fuzz_part_file(fuzz_input *self, const char *path)
{
    fuzz_input part = fuzz_part(self);
    return part.size && fuzz_file(path, part);
}

bool fuzz_next_step(fuzz_input *self, fuzz_step *step)
{
    free(step->data);
    *step = (fuzz_step){0};
    if (!self->size)
        return false;
    uint16_t size;
    step->kind = fuzz_byte(self);
    fuzz_fill(self, &size, sizeof size);
    step->size = MIN(size, self->size);
    step->data = malloc(step->size); // NOLINT(clang-analyzer-optin.portability.UnixAPI): ASan's gives a pointer for 0
    REQUIRE(step->data);
    fuzz_fill(self, step->data, step->size);
    return true;
}

void fuzz_seed(const char *name)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", seed_folder, name);
    REQUIRE(!seed || fclose(seed) == 0);
    seed = fopen(path, "w");
    REQUIRE(seed);
}

void fuzz_seed_bytes(const void *data, size_t size)
{
    REQUIRE(!size || fwrite(data, size, 1, seed) == 1);
}

void fuzz_seed_step(uint8_t kind, const void *data, size_t size)
{
    REQUIRE(size <= UINT16_MAX);
    fuzz_seed_bytes((uint8_t[]){kind, (uint8_t)size, (uint8_t)(size >> 8)}, 3);
    fuzz_seed_bytes(data, size);
}
