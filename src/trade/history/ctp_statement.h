/* A client's statement for a settled day, in the layout that CTP's clients and their parsers know. */
#pragma once

#include <stdio.h>

#include "trade/history/sheets.h"

/* As UTF-8, with CRLF. `settled` is from sheets_load. */
int ctp_statement_print(FILE *out, sql *db, const sheet *settled);
