/* The files of the web page, which `make page` builds from web/. They are read once, so no request names a path. */
#pragma once

#include "trade/tools/console/web.h"

enum { PAGE_FILES = 4 };

/* All zero is empty. */
typedef struct {
    struct {
        char *bytes;
        size_t size;
    } files[PAGE_FILES];
} web_page;

/* From beside the program, or from under its prefix. Free it whatever the result. */
int web_page_load(web_page *self);
void web_page_free(web_page *self);
/* Gives false if the request is for none of them. */
bool web_page_serve(const web_page *self, web_request *request);
