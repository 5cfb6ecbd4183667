#include "ctp/upstream/library.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/file.h"
#include "ctp/upstream/plugins.h"

enum { LIST_MAX = 1024 };

/* The vendor's libraries carry their own OpenSSL, and must not be given ours. The sanitizers cannot allow that. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define OWN_SYMBOLS_FIRST 0
#else
#define OWN_SYMBOLS_FIRST RTLD_DEEPBIND
#endif

bool ctp_is_plugin(const char *path)
{
    struct stat file;
    const char *slash = path ? strrchr(path, '/') : NULL;
    return path && strcmp(slash ? slash + 1 : path, "ctp") == 0 && !(stat(path, &file) == 0 && S_ISREG(file.st_mode));
}

static ctp_function find(void *handle, const char *name)
{
    void *address = dlsym(handle, name);
    ctp_function function;
    memcpy(&function, &address, sizeof function);
    return function;
}

static int read_options(ctp_library *self, const char *options, int *version)
{
    char copy[LIST_MAX], *rest = NULL;
    CTP_PUT(copy, options ? options : "");
    for (char *word = strtok_r(copy, ", \t", &rest); word; word = strtok_r(NULL, ", \t", &rest)) {
        if (strcmp(word, "production=no") == 0 || strcmp(word, "production=yes") == 0)
            self->is_production = strcmp(word, "production=yes") == 0;
        else if (strncmp(word, "version=", strlen("version=")) != 0)
            return error_set(-EINVAL, "plugin_options: ctp takes only version=VERSION and production=no");
        else if ((*version = ctp_version_find(word)) < 0)
            return error_set(-EINVAL, "plugin_options: the layout of CTP %.20s is not known", strchr(word, '=') + 1);
    }
    return 0;
}

int ctp_library_load(ctp_library *self, const char *path, bool is_market, const char *options)
{
    const char *name = is_market ? "thostmduserapi_se.so" : "thosttraderapi_se.so";
    int version = -1;
    *self = (ctp_library){.is_market = is_market, .is_production = true};
    TRY(read_options(self, options, &version));
    if (!path || !path[0])
        return error_set(-EINVAL, "it needs 'library', the path of the broker's %s", name);
    void *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL | OWN_SYMBOLS_FIRST);
    if (!handle)
        return error_set(-ENOENT, "cannot load the broker's library: %s", dlerror());
    self->factory = find(handle, is_market ? CTP_MD_FACTORY "b" : CTP_TRADER_FACTORY "b");
    if (!self->factory)
        self->factory = find(handle, is_market ? CTP_MD_FACTORY : CTP_TRADER_FACTORY);
    if (!self->factory)
        return error_set(-ENOEXEC, "%s is not CTP's %s library, whose name ends in %s", path,
                         is_market ? "market data" : "trading", name);
    const char *(*tell)(void) = (const char *(*)(void))find(handle, is_market ? CTP_MD_VERSION : CTP_TRADER_VERSION);
    const char *told = tell ? tell() : NULL;
    if (version < 0 && (!told || (version = ctp_version_find(told)) < 0))
        return error_set(-ENOEXEC,
                         "%s has the version '%.40s', whose layout is not known. Ask the broker for one from %s to %s "
                         "that the manual lists, or if the headers are those of one, name it: version=%s",
                         path, told ? told : "", ctp_version_name(0), ctp_version_name(CTP_VERSIONS - 1),
                         ctp_version_name(CTP_6_7_2));
    self->version = (enum ctp_version)version;
    return 0;
}

/* The vendor's library crashes on an address with no scheme. */
int ctp_fronts_check(const char *fronts)
{
    char copy[LIST_MAX], *rest = NULL;
    unsigned count = 0;
    if (fronts && strlen(fronts) >= sizeof copy)
        return error_set(-E2BIG, "the fronts' addresses have at most %zu bytes", sizeof copy - 1);
    CTP_PUT(copy, fronts ? fronts : "");
    for (char *each = strtok_r(copy, ", ", &rest); each; each = strtok_r(NULL, ", ", &rest), count++) {
        const char *place = strstr(each, "://");
        if (!place || place == each || !place[3] || (strncmp(each, "tcp:", 4) == 0 && !strchr(place + 3, ':')))
            return error_set(-EINVAL, "'%.100s' is not a front's address, such as tcp://192.0.2.1:41205", each);
    }
    return count ? 0 : error_set(-EINVAL, "it needs the address of the broker's front, such as tcp://192.0.2.1:41205");
}

static void ignore(void)
{
}

void ctp_api_init(ctp_api *self, const ctp_library *library)
{
    *self = (ctp_api){.spi = self->functions, .library = library};
    for (size_t i = 0; i < CTP_SLOTS_MAX; i++)
        self->functions[i] = ignore;
}

static ctp_function method(const ctp_api *self, enum ctp_slot for_trader, enum ctp_slot for_market)
{
    return ctp_method(self->object, self->library->version, self->library->is_market ? for_market : for_trader);
}

/* Each Api needs a folder of its own for its flow files. A factory that takes fewer arguments ignores the last. */
static int create(ctp_api *self)
{
    const ctp_library *library = self->library;
    char prefix[PATH_MAX];
    TRY(folder_create_temporary(self->flow, "tickwire-ctp"));
    TRY(path_format(prefix, "%s/", self->flow));
    if (library->is_market)
        self->object =
            ((void *(*)(const char *, bool, bool, bool))library->factory)(prefix, false, false, library->is_production);
    else
        self->object = ((void *(*)(const char *, bool))library->factory)(prefix, library->is_production);
    return self->object ? 0 : error_set(-EIO, "the broker's library made no Api");
}

int ctp_api_start(ctp_api *self, const char *fronts)
{
    char copy[LIST_MAX], *rest = NULL;
    TRY(create(self));
    ((void (*)(void *, void *))method(self, CTP_RegisterSpi, CTP_MD_RegisterSpi))(self->object, self);
    if (!self->library->is_market) {
        ((void (*)(void *, int))method(self, CTP_SubscribePrivateTopic, 0))(self->object, CTP_RESTART);
        ((void (*)(void *, int))method(self, CTP_SubscribePublicTopic, 0))(self->object, CTP_QUICK);
    }
    CTP_PUT(copy, fronts);
    for (char *each = strtok_r(copy, ", ", &rest); each; each = strtok_r(NULL, ", ", &rest))
        ((void (*)(void *, char *))method(self, CTP_RegisterFront, CTP_MD_RegisterFront))(self->object, each);
    ((void (*)(void *))method(self, CTP_Init, CTP_MD_Init))(self->object);
    return 0;
}

void ctp_api_stop(ctp_api *self)
{
    if (self->object)
        ((void (*)(void *))method(self, CTP_Release, CTP_MD_Release))(self->object);
    if (self->flow[0])
        folder_remove(self->flow);
    self->object = NULL;
    self->flow[0] = '\0';
}

int ctp_api_request(const ctp_api *self, enum ctp_slot slot, enum ctp_record record, const void *plain, int request_id)
{
    struct ctp_packed packed;
    ctp_pack(self->library->version, record, plain, &packed);
    return ((ctp_request_function)method(self, slot, slot))(self->object, &packed, request_id);
}

ctp_failure ctp_api_failure(const ctp_api *self, const void *info)
{
    struct ctp_rsp_info plain;
    ctp_unpack(self->library->version, CTP_RspInfoField, info, &plain);
    ctp_failure failure = {.id = plain.ErrorID};
    if (failure.id == 0)
        return failure;
    size_t used = (size_t)snprintf(failure.text, sizeof failure.text, "error %d: ", failure.id);
    ctp_text_from_gbk(plain.ErrorMsg, failure.text + used, sizeof failure.text - used);
    return failure;
}

/* The counter is starting up, or busy, or still counts a session that has gone. */
bool ctp_refusal_passes(int id)
{
    enum { NOT_SYNCHRONIZED = 1, WRONG_SESSION = 2, FRONT_INACTIVE = 8, SYNCHRONIZING = 35, TOO_MANY_SESSIONS = 60 };
    return id == NOT_SYNCHRONIZED || id == WRONG_SESSION || id == CTP_ERROR_LOGGED_IN || id == CTP_ERROR_NOT_READY ||
           id == FRONT_INACTIVE || id == SYNCHRONIZING || id == TOO_MANY_SESSIONS || id == CTP_ERROR_RETRY;
}
