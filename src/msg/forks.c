#include "msg/forks.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/common.h"

enum { DESCRIPTORS_MAX = 1 << 20, WORD_BITS = 64 };

static _Atomic uint64_t withheld[DESCRIPTORS_MAX / WORD_BITS];

static void after_fork_in_child(void)
{
    int saved = errno, nothing = -1;
    for (int word = 0; word < DESCRIPTORS_MAX / WORD_BITS; word++) {
        uint64_t bits = atomic_load_explicit(&withheld[word], memory_order_relaxed);
        if (!bits)
            continue;
        if (nothing < 0)
            nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
        for (atomic_store(&withheld[word], 0); bits; bits &= bits - 1) {
            int fd = word * WORD_BITS + __builtin_ctzll(bits);
            if (nothing < 0 || dup3(nothing, fd, O_CLOEXEC) < 0)
                close(fd);
        }
    }
    if (nothing >= 0)
        close(nothing);
    errno = saved;
}

static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, after_fork_in_child);
}

void forks_withhold(int fd)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    if (fd >= 0 && fd < DESCRIPTORS_MAX)
        atomic_fetch_or(&withheld[fd / WORD_BITS], UINT64_C(1) << fd % WORD_BITS);
}

void forks_forget(int fd)
{
    if (fd >= 0 && fd < DESCRIPTORS_MAX)
        atomic_fetch_and(&withheld[fd / WORD_BITS], ~(UINT64_C(1) << fd % WORD_BITS));
}
