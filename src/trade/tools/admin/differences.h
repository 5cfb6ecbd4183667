/* How a cluster's files differ from a partition's log: in sentences, and as the act that would bring the log in line.
 */
#pragma once

#include "trade/cluster/reference.h"
#include "trade/tools/admin/logged.h"

typedef struct {
    struct json_t *sentences;
    act_draft act;
} differences;

/*
 * With `at_settlement`, new terms of listed contracts wait for the next settlement. -EPERM, with a sentence, is a
 * change that cannot be made. Free it whatever the result.
 */
int differences_find(differences *self, const reference_files *files, const logged_reference *log, bool at_settlement);
void differences_free(differences *self);
