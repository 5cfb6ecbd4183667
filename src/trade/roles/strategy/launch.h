/* What a [strategy] needs from its cluster: the trader's options, and its account's secret. */
#pragma once

#include "trade/cluster/accounts.h"

typedef struct {
    char options[4096];
    char secret[SECRET_MAX + 1];
} strategy_launch;

int strategy_prepare(const cluster *layout, const strategy_section *strategy, strategy_launch *out);

/* Runs the strategy's command in this process's stead, with those in its environment. It returns only an error. */
int strategy_exec(const cluster *layout, const strategy_section *strategy);
