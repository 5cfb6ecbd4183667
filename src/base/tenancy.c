#include "base/tenancy.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"

/* Any file that everybody can read would do. A claim is a read lock on the core's byte, and dies with its process. */
#define CLAIMS_FILE "/dev/null"

#define LOOK_EVERY_NS (250 * NS_PER_MS)
#define FIRST_ABSENCE_NS NS_PER_S
#define LONGEST_ABSENCE_NS (64 * NS_PER_S)

/* One crowded look is a passing job. A rival that wants the whole core takes half of it. */
enum { CROWDED_LOOKS_MAX = 2, CALM_LOOKS_TO_FORGET = 40, LEAST_SHARE_PERCENT = 75 };

static struct flock core_lock(int core, short type)
{
    return (struct flock){.l_type = type, .l_whence = SEEK_SET, .l_start = core, .l_len = 1};
}

void tenancy_open(tenancy *self, int core)
{
    const char *refusal = getenv(TENANCY_VARIABLE);
    *self =
        (tenancy){.core = core, .claim_fd = -1, .is_refused = refusal && refusal[0], .absence_ns = FIRST_ABSENCE_NS};
    struct flock claim = core_lock(core, F_RDLCK);
    if (self->is_refused)
        self->look_at_ns = INT64_MAX;
    else if (core >= 0 && (self->claim_fd = open(CLAIMS_FILE, O_RDONLY | O_CLOEXEC)) >= 0)
        fcntl(self->claim_fd, F_OFD_SETLK, &claim);
}

void tenancy_close(tenancy *self)
{
    if (self->claim_fd >= 0)
        close(self->claim_fd);
    self->claim_fd = -1;
}

/* A spell in which the thread slept, or was stopped, says nothing of who else wants the core. */
void tenancy_judge(tenancy *self, tenancy_usage usage, bool has_rival)
{
    tenancy_usage last = self->last;
    bool has_spun = self->is_alone && usage.sleeps == last.sleeps;
    bool was_crowded = usage.preemptions > last.preemptions &&
                       (usage.used_ns - last.used_ns) * 100 < (usage.now_ns - last.now_ns) * LEAST_SHARE_PERCENT;
    self->last = usage;
    self->look_at_ns = usage.now_ns + LOOK_EVERY_NS;
    if (has_spun) {
        self->crowded_looks = was_crowded ? self->crowded_looks + 1 : 0;
        self->calm_looks = was_crowded ? 0 : self->calm_looks + 1;
    }
    if (self->calm_looks >= CALM_LOOKS_TO_FORGET)
        self->absence_ns = FIRST_ABSENCE_NS;
    self->is_alone = !has_rival && self->crowded_looks < CROWDED_LOOKS_MAX;
    if (self->crowded_looks < CROWDED_LOOKS_MAX)
        return;
    self->crowded_looks = 0;
    self->look_at_ns = usage.now_ns + self->absence_ns;
    self->absence_ns = MIN(2 * self->absence_ns, LONGEST_ABSENCE_NS);
}

void tenancy_look(tenancy *self, int64_t now_ns)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_THREAD, &usage);
    int64_t used_ns = (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * NS_PER_S +
                      (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * NS_PER_US;
    struct flock rival = core_lock(self->core, F_WRLCK);
    bool has_rival = self->claim_fd >= 0 && fcntl(self->claim_fd, F_OFD_GETLK, &rival) == 0 && rival.l_type != F_UNLCK;
    tenancy_judge(self, (tenancy_usage){now_ns, used_ns, usage.ru_nvcsw, usage.ru_nivcsw}, has_rival);
}
