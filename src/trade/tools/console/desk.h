/* `tickwire console`: a web page for risk officers and operators. */
#pragma once

#include "trade/cluster/cluster.h"

typedef struct {
    const char *file; /* the cluster's */
    const char *listen, *certificate_file, *key_file;
    text_list processes; /* as in survey_open */
} desk_setup;

/* Serves until SIGINT or SIGTERM. */
int desk_serve(const desk_setup *setup);
