/* Finds the cluster to watch when the user names none. */
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "trade/tools/watch/survey.h"

typedef struct {
    char *file;
    uint64_t cluster_id;
    char other_file[PATH_MAX];
    bool has_other_user;
    uid_t other_user;
} search;

static void take_address(void *context, const page_address *address)
{
    search *self = context;
    const counters_page *page;
    if (address->user != geteuid()) {
        self->has_other_user = true;
        self->other_user = address->user;
    }
    if (address->user != geteuid() || finder_map(address, &page) < 0)
        return;
    char file[PATH_MAX] = "";
    memcpy(file, page->cluster_file, MIN(sizeof file, sizeof page->cluster_file) - 1);
    finder_unmap(page);
    if (file[0] && !self->file[0]) {
        memcpy(self->file, file, sizeof file);
        self->cluster_id = address->cluster_id;
    } else if (file[0] && address->cluster_id != self->cluster_id) {
        memcpy(self->other_file, file, sizeof file);
    }
}

int survey_locate(char file[PATH_MAX], uint64_t *cluster_id)
{
    search self = {.file = file};
    file[0] = '\0';
    TRY(finder_each(take_address, &self));
    *cluster_id = self.cluster_id;
    if (self.other_file[0])
        return error_set(-EINVAL, "several clusters are running, so name one, such as %s or %s", file, self.other_file);
    if (file[0])
        return 0;
    if (self.has_other_user)
        return error_set(-ENOENT, "no cluster of yours is running on this host. User %u has one: try sudo -u '#%u'",
                         self.other_user, self.other_user);
    return error_set(-ENOENT, "no cluster is running on this host: start one, or name its file to wait for it");
}
