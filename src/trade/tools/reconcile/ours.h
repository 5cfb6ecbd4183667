/* Our side of a pairing, from the journals and the histories. */
#pragma once

#include "trade/tools/journal/histories.h"
#include "trade/tools/reconcile/pairing.h"

/* With no day named yet, it takes the open one. */
int ours_load(pairing *self, history_list *histories);
/* Gives 1 if an act with this reason has been carried out since the day. */
int ours_has_act(const pairing *self, history_list *histories, const char *reason);
