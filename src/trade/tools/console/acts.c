#include "trade/tools/console/acts.h"

#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/log.h"
#include "base/text/json.h"
#include "trade/tools/console/command.h"

enum { OPERANDS_MAX = 4096, OPERAND_BYTES_MAX = 256 };
#define TICKET_LIFE_NS (300 * NS_PER_S)

typedef struct act_kind {
    const char *command;
    const char *flags[4]; /* those that the page may give */
    operator_role role;   /* the least that the cores allow it */
    bool has_dry_run;
} act_kind;

static const act_kind kinds[] = {
    {.command = "halt", .role = ROLE_RISK, .flags = {"close-only"}},
    {.command = "resume", .role = ROLE_RISK},
    {.command = "cancel-all", .role = ROLE_RISK},
    {.command = "cancel", .role = ROLE_RISK},
    {.command = "limit", .role = ROLE_RISK, .flags = {"group"}},
    {.command = "acknowledge", .role = ROLE_RISK},
    {.command = "order", .role = ROLE_RISK, .has_dry_run = true},
    {.command = "liquidate", .role = ROLE_RISK, .flags = {"at-limit"}, .has_dry_run = true},
    {.command = "deposit", .role = ROLE_ADMIN},
    {.command = "settle", .role = ROLE_ADMIN, .flags = {"at-last", "force", "amend"}, .has_dry_run = true},
};

static bool is(const act_ticket *ticket, const char *command)
{
    return strcmp(ticket->kind->command, command) == 0;
}

void acts_open(desk_acts *self, const char *path, desk_books *books)
{
    self->path = path;
    self->books = books;
    pthread_mutex_init(&self->lock, NULL);
    pthread_cond_init(&self->has_run, NULL);
}

static void free_ticket(act_ticket *ticket)
{
    json_decref(ticket->options);
    json_decref(ticket->operands);
    json_decref(ticket->outcome);
    free(ticket->prices);
}

void acts_close(desk_acts *self)
{
    for (size_t i = 0; i < TICKETS_MAX; i++)
        free_ticket(&self->tickets[i]);
}

json_t *acts_allowed(operator_role role)
{
    json_t *commands = json_array();
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (role >= kinds[i].role)
            json_array_append_new(commands, json_string(kinds[i].command));
    return commands;
}

static int add_option(json_t *words, const char *name, const char *value)
{
    char word[2 * REASON_SIZE];
    snprintf(word, sizeof word, "--%s%s%s", name, value ? "=" : "", value ? value : "");
    return json_array_append_new(words, json_string(word)) == 0 ? 0 : error_set(-ENOMEM, "not enough memory");
}

static int read_flags(act_ticket *ticket, const json_t *flags)
{
    for (size_t i = 0; i < json_array_size(flags); i++) {
        const char *flag = json_string_value(json_array_get(flags, i)), *const *known = ticket->kind->flags;
        while (flag && *known && strcmp(*known, flag) != 0)
            known++;
        if (!flag || !*known)
            return error_set(-EINVAL, "%s has no such flag here", ticket->kind->command);
        TRY(add_option(ticket->options, flag, NULL));
    }
    return 0;
}

/* An empty account would mean all of them. */
static int check_operands(const json_t *operands)
{
    if (!json_is_array(operands) || json_array_size(operands) > OPERANDS_MAX)
        return error_set(-EINVAL, "the operands are a list of at most %d", OPERANDS_MAX);
    for (size_t i = 0; i < json_array_size(operands); i++) {
        size_t size = json_string_length(json_array_get(operands, i));
        if (size == 0 || size > OPERAND_BYTES_MAX)
            return error_set(-EINVAL, "an operand is a text of 1 to %d bytes", OPERAND_BYTES_MAX);
    }
    return 0;
}

static int read_prices(act_ticket *ticket, const char *base64)
{
    size_t length = strlen(base64);
    if (!(ticket->prices = malloc(length + 1)))
        return error_set(-ENOMEM, "not enough memory");
    if (!is(ticket, "settle") || sodium_base642bin((unsigned char *)ticket->prices, length, base64, length, NULL,
                                                   &ticket->prices_size, NULL, sodium_base64_VARIANT_ORIGINAL) != 0)
        return error_set(-EINVAL, "only a settlement takes prices, as a file in base64");
    return add_option(ticket->options, "prices", "/dev/stdin");
}

static int read_request(act_ticket *ticket, const desk_user *user, json_t *body)
{
    const char *command, *reason, *prices = NULL;
    json_t *operands, *flags = NULL;
    json_error_t fault;
    if (json_unpack_ex(body, &fault, JSON_STRICT, "{ss ss so s?o s?s}", "command", &command, "reason", &reason,
                       "operands", &operands, "flags", &flags, "prices", &prices) != 0)
        return error_set(-EINVAL, "%s", fault.text);
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        ticket->kind = strcmp(kinds[i].command, command) == 0 ? &kinds[i] : ticket->kind;
    if (!ticket->kind || (flags && !json_is_array(flags)))
        return error_set(-EINVAL, "the console has no such command");
    if (user->role < ticket->kind->role)
        return error_set(-EPERM, "%s takes the role %s, and %s has %s", command, operator_role_name(ticket->kind->role),
                         user->name, operator_role_name(user->role));
    if (!reason[strspn(reason, " ")] || strlen(reason) >= REASON_SIZE)
        return error_set(-EINVAL, "a reason has 1 to %d bytes", REASON_SIZE - 1);
    TRY(check_operands(operands));
    ticket->operands = json_deep_copy(operands);
    ticket->options = json_array();
    memcpy(ticket->name, user->name, sizeof ticket->name);
    TRY(add_option(ticket->options, "as", user->name));
    TRY(add_option(ticket->options, "reason", reason));
    TRY(read_flags(ticket, flags));
    return prices ? read_prices(ticket, prices) : 0;
}

/* The operands come after "--", so none of them is taken for an option. */
static json_t *run(const desk_acts *self, const act_ticket *ticket, const web_request *request, bool is_dry)
{
    json_t *words = json_pack("[s s s]", "admin", ticket->kind->command, "--json"), *document = NULL;
    if (json_array_extend(words, ticket->options) == 0 &&
        add_option(words, "origin", address_format(request->peer).text) == 0 &&
        add_option(words, is_dry ? "dry-run" : "once", is_dry ? NULL : ticket->id) == 0 &&
        add_option(words, "", NULL) == 0 && json_array_append_new(words, json_string_nocheck(self->path)) == 0 &&
        json_array_extend(words, ticket->operands) == 0)
        document = command_run(words, ticket->prices, ticket->prices_size);
    json_decref(words);
    return document;
}

static uint64_t count_alarms(desk_books *books)
{
    pthread_mutex_lock(&books->lock);
    uint64_t count = books_alarm_count(books);
    pthread_mutex_unlock(&books->lock);
    return count;
}

/* Prices move while the operator reads, but he has agreed to no more lots than the plan showed. */
static int bind_to_plan(act_ticket *ticket, const json_t *dry_run)
{
    char lots[24];
    snprintf(lots, sizeof lots, "%lld",
             (long long)json_integer_value(json_object_get(json_object_get(dry_run, "plan"), "lots")));
    return add_option(ticket->options, "at-most", lots);
}

static int keep(desk_acts *self, const act_ticket *ticket)
{
    act_ticket *oldest = NULL;
    pthread_mutex_lock(&self->lock);
    for (act_ticket *each = self->tickets; each < self->tickets + TICKETS_MAX; each++)
        if (!each->users && (!oldest || each->made_ns < oldest->made_ns))
            oldest = each;
    if (oldest) {
        free_ticket(oldest);
        *oldest = *ticket;
    }
    pthread_mutex_unlock(&self->lock);
    return oldest ? 0 : error_set(-EAGAIN, "too many acts are under way");
}

void acts_preview(desk_acts *self, const desk_user *user, web_request *request)
{
    act_ticket ticket = {.made_ns = clock_now_ns(), .alarms = count_alarms(self->books)};
    json_t *dry_run = NULL;
    int result = read_request(&ticket, user, request->body);
    gate_make_secret(ticket.id);
    if (result == 0 && is(&ticket, "acknowledge"))
        alarms_stamp_id(ticket.id, clock_wall_ns());
    if (result == 0 && ticket.kind->has_dry_run && !(dry_run = run(self, &ticket, request, true)))
        result = error_set(-ENOMEM, "not enough memory");
    if (result == 0 && is(&ticket, "liquidate"))
        result = bind_to_plan(&ticket, dry_run);
    bool has_passed = result == 0 && (!dry_run || json_is_true(json_object_get(dry_run, "ok")) ||
                                      json_is_object(json_object_get(dry_run, "plan")));
    if (has_passed)
        result = keep(self, &ticket);
    if (result == -EPERM)
        log_line("refused, from %s: %s", address_format(request->peer).text, error_text());
    if (result < 0)
        web_refuse(request, result == -EPERM ? MHD_HTTP_FORBIDDEN : MHD_HTTP_BAD_REQUEST,
                   result == -EPERM ? "role" : "bad_request");
    else
        web_answer_json(request, MHD_HTTP_OK,
                        json_pack("{ss? sO?}", "ticket", has_passed ? ticket.id : NULL, "dry_run", dry_run));
    if (result < 0 || !has_passed)
        free_ticket(&ticket);
    json_decref(dry_run);
}

/* With the lock, as is the next. */
static act_ticket *find_ticket(desk_acts *self, const desk_user *user, const char *id)
{
    for (act_ticket *each = self->tickets; id && id[0] && each < self->tickets + TICKETS_MAX; each++)
        if (strcmp(each->id, id) == 0 && strcmp(each->name, user->name) == 0)
            return each->tries || clock_now_ns() - each->made_ns < TICKET_LIFE_NS ? each : NULL;
    return NULL;
}

/* A second click shares the outcome of the first. A retry runs it again only if that failed, and with the same id. */
static json_t *carry_out(desk_acts *self, act_ticket *ticket, const web_request *request)
{
    ticket->users++;
    if (!ticket->is_running && !json_is_true(json_object_get(ticket->outcome, "ok"))) {
        ticket->is_running = true;
        ticket->tries++;
        pthread_mutex_unlock(&self->lock);
        json_t *outcome = run(self, ticket, request, false);
        pthread_mutex_lock(&self->lock);
        json_decref(ticket->outcome);
        ticket->outcome = outcome;
        ticket->is_running = false;
        pthread_cond_broadcast(&self->has_run);
    }
    while (ticket->is_running)
        pthread_cond_wait(&self->has_run, &self->lock);
    ticket->users--;
    return json_deep_copy(ticket->outcome);
}

void acts_confirm(desk_acts *self, const desk_user *user, web_request *request)
{
    uint64_t alarms = count_alarms(self->books);
    pthread_mutex_lock(&self->lock);
    act_ticket *ticket = find_ticket(self, user, json_string_value(json_object_get(request->body, "ticket")));
    if (!ticket) {
        error_write("there is no such preview, or it is over five minutes old");
        web_refuse(request, MHD_HTTP_GONE, "expired");
    } else if (is(ticket, "acknowledge") && alarms != ticket->alarms && !ticket->is_running &&
               !json_is_true(json_object_get(ticket->outcome, "ok"))) {
        error_write("another alarm has come since the preview, so none was acknowledged");
        web_refuse(request, MHD_HTTP_CONFLICT, "new_alarm");
    } else {
        web_answer_json(request, MHD_HTTP_OK, carry_out(self, ticket, request));
    }
    pthread_mutex_unlock(&self->lock);
}
