/* A core's history is a thread, which would make a run unrepeatable. Here it answers at once that it has nothing. */
#include "trade/history/service.h"

__typeof__(history_service_open) __wrap_history_service_open;
__typeof__(history_ask) __wrap_history_ask;
__typeof__(history_poll) __wrap_history_poll;
__typeof__(history_release) __wrap_history_release;
__typeof__(history_find_trouble) __wrap_history_find_trouble;

int __wrap_history_service_open(const char *folder, history_duty duty, const int *cores, unsigned core_count,
                                history_service **out)
{
    (void)folder, (void)duty, (void)cores, (void)core_count;
    *out = NULL;
    return 0;
}

int __wrap_history_ask(history_service *self, const history_question *question)
{
    (void)self, (void)question;
    return 0;
}

const history_page *__wrap_history_poll(history_service *self, int ticket)
{
    static const history_page nothing = {.result = -ENODATA, .is_last = true};
    (void)self, (void)ticket;
    return &nothing;
}

void __wrap_history_release(history_service *self, int ticket)
{
    (void)self, (void)ticket;
}

void __wrap_history_find_trouble(history_service *self, uint64_t committed, int64_t now_ns, char *out, size_t size)
{
    (void)self, (void)committed, (void)now_ns, (void)size;
    out[0] = '\0';
}
