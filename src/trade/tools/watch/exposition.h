/* A survey in Prometheus's text format. */
#pragma once

#include "trade/tools/watch/survey.h"

/* A process that is not running keeps its counters and histograms, and loses its gauges. */
void exposition_write(FILE *out, const survey *cluster_now);
