#include "bus/membership/inspector.h"

#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"

#define INTERVAL_NS (10 * NS_PER_S)

static void *inspector_thread(void *argument)
{
    inspector *self = argument;
    saved_error said = {0};
    do {
        saved_error found = error_save(self->cell->inspect(self->cell));
        if (found.code < 0 && (said.code == 0 || strcmp(found.text, said.text) != 0))
            log_line("the next failover is at risk: %s", found.text);
        else if (found.code == 0 && said.code < 0)
            log_line("the membership store shows no more risk to a failover");
        said = found;
        atomic_store(&self->is_at_risk, found.code < 0);
    } while (!mailbox_wait(&self->stop, INTERVAL_NS));
    return NULL;
}

int inspector_start(inspector *self, const cpu_set_t *cores)
{
    if (!self->cell)
        return 0;
    TRY(mailbox_open(&self->stop));
    int result = worker_start(&self->thread, "bus-inspector", cores, inspector_thread, self);
    self->running = result == 0;
    if (!self->running)
        mailbox_close(&self->stop);
    return result;
}

void inspector_stop(inspector *self)
{
    if (self->running) {
        mailbox_post(&self->stop, 1);
        pthread_join(self->thread, NULL);
        mailbox_close(&self->stop);
    }
    if (self->cell)
        self->cell->close(self->cell);
    *self = (inspector){0};
}
