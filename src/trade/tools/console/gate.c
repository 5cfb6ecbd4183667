#include "trade/tools/console/gate.h"

#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/log.h"
#include "trade/tools/admin/console.h"

#define TOKEN_HEADER "X-Tickwire-Token"
/* A page that is open asks at least once a minute, even in a hidden tab. */
#define IDLE_NS (1800 * NS_PER_S)
#define LIFE_NS (86400 * NS_PER_S)
#define AUDIT_PATIENCE_NS NS_PER_S

static void free_layout(cluster *layout)
{
    if (layout)
        cluster_free(layout);
    free(layout);
}

static int load_layout(const char *path, cluster **out)
{
    *out = calloc(1, sizeof **out);
    return *out ? cluster_load(path, *out) : error_set(-ENOMEM, "not enough memory");
}

int gate_open(desk_gate *self, const char *path)
{
    self->path = path;
    pthread_mutex_init(&self->lock, NULL);
    if (sodium_init() < 0)
        return error_set(-EIO, "cannot start libsodium");
    throttle_init(&self->guesses);
    self->changed_ns = file_changed_ns(path);
    TRY(load_layout(path, &self->operators));
    if (!CLUSTER_FIRST(operator_section, self->operators))
        return error_set(
            -EINVAL, "%s has no [operator NAME], so nobody could log in: add one, with a role and a key_file", path);
    return 0;
}

void gate_close(desk_gate *self)
{
    free_layout(self->operators);
}

void gate_make_secret(char out[GATE_SECRET_SIZE])
{
    unsigned char bytes[GATE_SECRET_SIZE / 2];
    randombytes_buf(bytes, sizeof bytes);
    sodium_bin2hex(out, GATE_SECRET_SIZE, bytes, sizeof bytes);
}

/* With the lock, as are the next three. A mistake in the file leaves the operators as they were. */
static const operator_section *find_operator(desk_gate *self, const char *name)
{
    int64_t changed_ns = file_changed_ns(self->path);
    if (changed_ns != self->changed_ns) {
        cluster *fresh;
        self->changed_ns = changed_ns;
        bool is_read = load_layout(self->path, &fresh) == 0;
        if (!is_read)
            log_line("warning: the operators stay as they were: %s", error_text());
        free_layout(is_read ? self->operators : fresh);
        self->operators = is_read ? fresh : self->operators;
    }
    return CLUSTER_FIND(operator_section, self->operators, name);
}

static bool holds(desk_gate *self, const gate_login *login, int64_t now_ns)
{
    const operator_section *filed = find_operator(self, login->user.name);
    return filed && operator_role_of(filed) == login->user.role &&
           file_changed_ns(filed->key_file) == login->key_changed_ns && now_ns - login->used_ns < IDLE_NS &&
           now_ns - login->started_ns < LIFE_NS;
}

static gate_login *find_login(desk_gate *self, const web_request *request)
{
    const char *cookie = web_cookie(request), *token = web_header(request, TOKEN_HEADER);
    if (strlen(cookie) != GATE_SECRET_SIZE - 1 || strlen(token) != GATE_SECRET_SIZE - 1)
        return NULL;
    for (gate_login *each = self->logins; each < self->logins + GATE_LOGINS_MAX; each++)
        if (each->user.name[0] && (sodium_memcmp(each->cookie, cookie, GATE_SECRET_SIZE) |
                                   sodium_memcmp(each->token, token, GATE_SECRET_SIZE)) == 0)
            return each;
    return NULL;
}

/* The one that was used longest ago makes way: the operator's own, if he has his share already. */
static gate_login *make_room(desk_gate *self, const char *name)
{
    gate_login *oldest = self->logins, *oldest_own = NULL;
    unsigned own = 0;
    for (gate_login *each = self->logins; each < self->logins + GATE_LOGINS_MAX; each++) {
        oldest = each->used_ns < oldest->used_ns ? each : oldest;
        if (strcmp(each->user.name, name) == 0 && (!own++ || each->used_ns < oldest_own->used_ns))
            oldest_own = each;
    }
    return own >= GATE_LOGINS_EACH_MAX ? oldest_own : oldest;
}

/* The cores journal a link that names an operator, whether its key is right or not. */
static void tell_audit(const cluster *layout, const console_user *user)
{
    console link;
    int result = console_open_as(&link, layout, AUDIT_PATIENCE_NS, user);
    link.is_brief = true;
    if (result == 0)
        result = console_refresh(&link, AUDIT_PATIENCE_NS);
    if (result != -EACCES && (result < 0 || !console_primary(&link, 0)))
        log_line("warning: the login from %s may be missing from the audit, since no primary took it", user->origin);
    console_close(&link);
}

static bool is_key_of(const operator_section *filed, const char *password)
{
    operator_secret wanted = {""}, given = operator_secret_of(password);
    if (filed && operator_secret_load(filed->key_file, &wanted) < 0)
        log_line("operator %s cannot log in here: %s", filed->head.name, error_text());
    bool is_right = sodium_memcmp(wanted.text, given.text, sizeof given.text) == 0;
    sodium_memzero(&wanted, sizeof wanted);
    sodium_memzero(&given, sizeof given);
    return is_right;
}

/* It reads the file for itself, since it blocks. */
static int check_password(const desk_gate *self, const char *from, const char *name, const char *password,
                          gate_login *out)
{
    cluster *layout;
    int result = load_layout(self->path, &layout);
    const operator_section *filed = result == 0 ? CLUSTER_FIND(operator_section, layout, name) : NULL;
    if (filed) {
        snprintf(out->user.name, sizeof out->user.name, "%s", filed->head.name);
        out->user.role = operator_role_of(filed);
        out->key_changed_ns = file_changed_ns(filed->key_file);
    }
    /* What was typed for an unknown name may be a password, so it is kept nowhere. */
    if (result == 0)
        tell_audit(layout, &(console_user){.name = filed ? filed->head.name : "?", .key = password, .origin = from});
    if (result == 0 && !is_key_of(filed, password))
        result = error_set(-EACCES, "%s%s", filed ? "a wrong key for " : "no such operator", out->user.name);
    free_layout(layout);
    return result;
}

static void refuse_login(web_request *request, int result)
{
    log_line("a login from %s is refused: %s", address_format(request->peer).text, error_text());
    if (result == -EACCES) {
        error_write("the name or the password is wrong");
        web_refuse(request, MHD_HTTP_UNAUTHORIZED, "wrong_password");
    } else {
        error_write("the login cannot be checked: the console's log says why");
        web_refuse(request, MHD_HTTP_SERVICE_UNAVAILABLE, "failed");
    }
}

void gate_log_in(desk_gate *self, web_request *request)
{
    const char *name, *password;
    if (json_unpack(request->body, "{ss ss}", "name", &name, "password", &password) != 0) {
        error_write("a login has a name and a password");
        web_refuse(request, MHD_HTTP_BAD_REQUEST, "bad_request");
        return;
    }
    int64_t now_ns = clock_now_ns();
    pthread_mutex_lock(&self->lock);
    int64_t wait_ns = throttle_try(&self->guesses, name, request->peer, now_ns);
    pthread_mutex_unlock(&self->lock);
    if (wait_ns > 0) {
        web_answer_json(request, 429,
                        json_pack("{ss ss sI}", "error", "too_many_tries", "message", "too many wrong passwords",
                                  "wait_s", (json_int_t)wait_ns / NS_PER_S + 1));
        return;
    }
    gate_login login = {.started_ns = now_ns, .used_ns = now_ns};
    int result = check_password(self, address_format(request->peer).text, name, password, &login);
    if (result < 0) {
        refuse_login(request, result);
        return;
    }
    gate_make_secret(login.cookie);
    gate_make_secret(login.token);
    pthread_mutex_lock(&self->lock);
    throttle_pardon(&self->guesses, name, request->peer);
    *make_room(self, login.user.name) = login;
    pthread_mutex_unlock(&self->lock);
    web_answer_json(request, MHD_HTTP_OK, json_pack("{ss}", "token", login.token));
    web_set_cookie(request, login.cookie);
}

void gate_log_out(desk_gate *self, web_request *request)
{
    pthread_mutex_lock(&self->lock);
    gate_login *login = find_login(self, request);
    if (login)
        *login = (gate_login){.used_ns = 0};
    pthread_mutex_unlock(&self->lock);
    web_answer_json(request, MHD_HTTP_OK, json_object());
    if (login)
        web_set_cookie(request, "");
}

bool gate_admit(desk_gate *self, web_request *request, desk_user *out)
{
    pthread_mutex_lock(&self->lock);
    int64_t now_ns = clock_now_ns();
    gate_login *login = find_login(self, request);
    bool is_admitted = login && holds(self, login, now_ns);
    if (is_admitted) {
        login->used_ns = now_ns;
        *out = login->user;
    } else if (login) {
        *login = (gate_login){.used_ns = 0};
    }
    pthread_mutex_unlock(&self->lock);
    if (!is_admitted) {
        error_write("log in first");
        web_refuse(request, MHD_HTTP_UNAUTHORIZED, "logged_out");
    }
    return is_admitted;
}
