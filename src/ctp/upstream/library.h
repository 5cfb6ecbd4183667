/* The broker's own CTP library, loaded at run time, and the Api objects that it makes. */
#pragma once

#include <limits.h>

#include "base/common.h"
#include "ctp/table/table.h"
#include "ctp/table/words.h"

typedef struct {
    ctp_function factory;
    enum ctp_version version;
    bool is_market, is_production;
} ctp_library;

/* `options` are a section's plugin_options: version=6.7.2 and production=no. The library stays loaded. */
int ctp_library_load(ctp_library *self, const char *path, bool is_market, const char *options);

/* `fronts` has commas between addresses such as tcp://192.0.2.1:41205. */
int ctp_fronts_check(const char *fronts);

/* An Api, with the Spi that it calls: a callback's first argument is this. */
typedef struct {
    const ctp_function *spi;
    ctp_function functions[CTP_SLOTS_MAX];
    const ctp_library *library;
    void *object;
    char flow[PATH_MAX];
} ctp_api;

/* Every callback does nothing, until ctp_api_hear gives it a function. */
void ctp_api_init(ctp_api *self, const ctp_library *library);
#define ctp_api_hear(self, slot, function)                                                                             \
    ctp_bind((self)->functions, (self)->library->version, slot, (ctp_function)(function))
/* Makes the object and starts to connect. A trader gets the whole day's reports, whatever an earlier one had. */
int ctp_api_start(ctp_api *self, const char *fronts);
/* No callback comes afterwards. Harmless if it has not started. Not from a callback. */
void ctp_api_stop(ctp_api *self);
/* Gives the library's own code: 0, CTP_NO_LINK, CTP_TOO_MANY_OUTSTANDING or CTP_TOO_FAST. */
int ctp_api_request(const ctp_api *self, enum ctp_slot slot, enum ctp_record record, const void *plain, int request_id);

/* What a callback's pRspInfo says. */
typedef struct {
    int id;
    char text[160]; /* UTF-8, with the id */
} ctp_failure;

ctp_failure ctp_api_failure(const ctp_api *self, const void *info);
/* Whether a login that was refused so may be tried again as it is, with no risk of locking the account. */
bool ctp_refusal_passes(int id);
