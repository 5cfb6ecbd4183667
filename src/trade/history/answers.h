/* One page of the answer to a question of service.h. */
#pragma once

#include "trade/history/service.h"
#include "trade/history/sql.h"

/* The last statement that was asked for, so that each of its pages need not write it again. The caller frees `text`. */
typedef struct {
    history_question question;
    char *text;
    size_t size;
} kept_statement;

/* Fills all of the page but `result`, which it returns. -EAGAIN if the history has not come far enough. */
int history_answer(sql *db, const history_question *question, kept_statement *kept, history_page *out);
