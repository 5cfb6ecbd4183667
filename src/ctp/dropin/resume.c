/* The file that THOST_TERT_RESUME continues from. It is mapped, so keeping it up costs a report no system call. */
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "ctp/dropin/trader.h"

static const char magic[8] = "TWRESUM1";

struct resume_file {
    char magic[8];
    uint32_t trading_day, reserved;
    uint64_t number;
};

/* The flow path is a prefix, which need not end with a slash. An account that has logged in has a harmless name. */
static int map_file(trader_api *self)
{
    char path[PATH_MAX];
    TRY(path_format(path, "%stickwire-%s.con", self->flow_path, self->api.user.UserID));
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (fd < 0)
        return error_errno("cannot open %s", path);
    errno = posix_fallocate(fd, 0, sizeof *self->resume);
    void *mapped = errno ? MAP_FAILED : mmap(NULL, sizeof *self->resume, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    int result = mapped == MAP_FAILED ? error_errno("cannot write %s", path) : 0;
    close(fd);
    self->resume = result == 0 ? mapped : NULL;
    return result;
}

uint64_t ctp_resume_open(trader_api *self)
{
    ctp_resume_close(self);
    if (map_file(self) < 0 || !self->resume) {
        if (self->private_topic == CTP_RESUME)
            fprintf(stderr, "tickwire: %s, so the whole day's reports come again\n", error_text());
        return 0;
    }
    const struct resume_file *file = self->resume;
    return memcmp(file->magic, magic, sizeof magic) == 0 && file->trading_day == self->trading_day ? file->number : 0;
}

void ctp_resume_save(trader_api *self)
{
    struct resume_file now = {.trading_day = self->told.trading_day, .number = self->told.number};
    memcpy(now.magic, magic, sizeof magic);
    if (self->resume && memcmp(self->resume, &now, sizeof now) != 0)
        *self->resume = now;
}

void ctp_resume_close(trader_api *self)
{
    if (self->resume)
        munmap(self->resume, sizeof *self->resume);
    self->resume = NULL;
}
