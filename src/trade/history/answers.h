/* One page of the answer to a question of service.h. */
#pragma once

#include "trade/history/service.h"
#include "trade/history/sql.h"

/* Fills all of the page but `result`, which it returns. -EAGAIN if the history has not come far enough. */
int history_answer(sql *db, const history_question *question, history_page *out);
