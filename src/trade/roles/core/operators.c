/*
 * Who is on an admin link, what they may do, and what the audit is told of them. The cluster file and the keys are read
 * again once they change, so an operator is added, demoted or shut out with no restart.
 */
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/file.h"
#include "base/log.h"
#include "trade/roles/core/state.h"
#include "trade/schema/names.h"

/* Anybody can cause a refused login, and must not be able to fill the journal or the disk with them. */
enum { REFUSALS_PER_MINUTE = 30 };
#define LOOK_INTERVAL_NS NS_PER_S

static void free_layout(cluster *layout)
{
    if (layout)
        cluster_free(layout);
    free(layout);
}

static void follow_file(operator_roster *self)
{
    int64_t changed_ns = file_changed_ns(self->path);
    cluster *fresh = changed_ns == self->changed_ns ? NULL : calloc(1, sizeof *fresh);
    if (!fresh)
        return;
    self->changed_ns = changed_ns;
    if (cluster_load(self->path, fresh) < 0) {
        log_line("keeping the operators that it had: %s", error_text());
        free_layout(fresh);
        return;
    }
    free_layout(self->edited);
    self->layout = self->edited = fresh;
}

static const char *secret_of(link_keyring *keyring, const char *name)
{
    operator_roster *self = CONTAINER_OF(keyring, operator_roster, keyring);
    if (strcmp(name, SHARED_OPERATOR) == 0)
        return self->shared.text;
    follow_file(self);
    const operator_section *found = CLUSTER_FIND(operator_section, self->layout, name);
    if (!found)
        error_write("there is no such operator");
    return found && operator_secret_load(found->key_file, &self->offered) == 0 ? self->offered.text : NULL;
}

void operators_flush_visits(server *self)
{
    operator_roster *roster = &self->operators;
    unsigned done = 0;
    while (done < roster->visit_count && self->stage == SERVER_SERVING &&
           server_submit(self, PRODUCER_PRIMARY, 0, RECORD_VISIT, &roster->visits[done], sizeof(record_visit)) !=
               FRAME_LATER)
        done++;
    roster->visit_count -= done;
    if (done)
        memmove(roster->visits, roster->visits + done, roster->visit_count * sizeof(record_visit));
}

/* It waits for a primary with room in its log, so that a full journal keeps nobody from looking. */
static record_visit *queue_visit(operator_roster *self, const record_signature *by, visit_kind kind, bool is_refused,
                                 const char *text)
{
    if (self->visit_count == VISITS_WAITING_MAX) {
        log_line("the audit has no room for %s at %s: %s", by->name, by->address, text);
        return NULL;
    }
    record_visit *visit = &self->visits[self->visit_count++];
    *visit = (record_visit){.by = *by, .kind = (uint8_t)kind, .is_refused = is_refused};
    memset(visit->by.id, 0, sizeof visit->by.id);
    memcpy(visit->text, text, strnlen(text, sizeof visit->text - 1));
    return visit;
}

static bool may_note_refusal(server *self)
{
    operator_roster *roster = &self->operators;
    if (self->turn.now_ns - roster->refusals_since_ns >= NS_PER_MINUTE) {
        roster->refusals_since_ns = self->turn.now_ns;
        roster->refusals = 0;
    }
    if (roster->refusals == REFUSALS_PER_MINUTE)
        log_line("alarm: %d operators' logins were refused within a minute, and the rest of that minute's are left out "
                 "of the audit",
                 REFUSALS_PER_MINUTE);
    roster->refusals += roster->refusals <= REFUSALS_PER_MINUTE;
    return roster->refusals <= REFUSALS_PER_MINUTE;
}

/* It runs inside a link's call, so it only queues. */
static void note_refusal(link_keyring *keyring, const char *name, const char *peer)
{
    server *self = CONTAINER_OF(keyring, server, operators.keyring);
    if (!may_note_refusal(self))
        return;
    const char *why = secret_of(keyring, name) ? "wrong key" : error_text();
    record_signature by = {.role = ROLE_NONE};
    name_printable(by.name, name, sizeof by.name - 1);
    name_pad(by.address, sizeof by.address, peer);
    if (self->stage == SERVER_SERVING)
        queue_visit(&self->operators, &by, VISIT_OPERATOR_LOGIN, true, why);
    log_line("refused operator '%s' at %s: %s", by.name, peer, why);
}

int operators_listen(server *self, const agent_setup *setup, const char *url)
{
    operator_roster *roster = &self->operators;
    roster->keyring = (link_keyring){.secret_of = secret_of, .refused = note_refusal};
    roster->layout = setup->cluster;
    roster->path = setup->cluster->path;
    roster->changed_ns = file_changed_ns(roster->path);
    TRY(operator_secret_load(setup->cluster->settings->admin_key_file, &roster->shared));
    FOR_EACH_OF (operator_section, each, setup->cluster)
        if (!secret_of(&roster->keyring, each->head.name))
            log_line("warning: operator %s cannot log in here: %s", each->head.name, error_text());
    TRY(link_listen_named(setup->ctx, url, &roster->keyring, &self->admin_listener));
    return tw_watch(self->admin_listener, TW_READ, 0);
}

void operators_close(server *self)
{
    free_layout(self->operators.edited);
    sodium_memzero(&self->operators, sizeof self->operators);
}

static operator_link *link_of(server *self, const server_peer *admin)
{
    return &self->operator_links[admin - self->slots];
}

void operators_forget(server *self, const server_peer *admin)
{
    *link_of(self, admin) = (operator_link){.is_known = false};
}

static operator_role find_role(operator_roster *roster, operator_link *self, const tw_link *link)
{
    follow_file(roster);
    if (strcmp(self->signature.name, SHARED_OPERATOR) == 0)
        return operator_shared_role(roster->layout);
    const operator_section *found = CLUSTER_FIND(operator_section, roster->layout, self->signature.name);
    int64_t changed_ns = found ? file_changed_ns(found->key_file) : 0;
    if (!changed_ns)
        return ROLE_NONE;
    if (changed_ns != self->key_changed_ns) {
        const char *secret = secret_of(&roster->keyring, self->signature.name);
        found = CLUSTER_FIND(operator_section, roster->layout, self->signature.name);
        if (!secret || !found || !link_has_secret(link, secret))
            return ROLE_NONE;
        self->key_changed_ns = changed_ns;
    }
    return operator_role_of(found);
}

operator_role operators_role(server *self, const server_peer *admin, bool is_act)
{
    operator_link *link = link_of(self, admin);
    record_signature *signature = &link->signature;
    if (!link->is_known) {
        name_pad(signature->name, sizeof signature->name, link_name(admin->channel.link));
        name_pad(signature->address, sizeof signature->address, link_peer(admin->channel.link));
        /* Monitors prove the shared key every few seconds. What is done with it is signed like any act. */
        link->is_in_audit = strcmp(signature->name, SHARED_OPERATOR) == 0;
    }
    if (!link->is_known || is_act || self->turn.now_ns >= link->check_at_ns) {
        signature->role = (uint8_t)find_role(&self->operators, link, admin->channel.link);
        link->check_at_ns = self->turn.now_ns + LOOK_INTERVAL_NS;
    }
    link->is_known = true;
    if (!link->is_in_audit && signature->role && self->stage == SERVER_SERVING) {
        record_signature by = *signature;
        memset(by.reason, 0, sizeof by.reason);
        queue_visit(&self->operators, &by, VISIT_OPERATOR_LOGIN, false, "");
        operators_flush_visits(self);
        link->is_in_audit = true;
    }
    return signature->role;
}

static void copy_text(char *field, const char *from, size_t size)
{
    memset(field, 0, size);
    memcpy(field, from, strnlen(from, size - 1));
}

int operators_take_signature(server *self, const server_peer *admin, const tw_msg *message)
{
    sign_frame frame;
    if (!frame_read(message, &frame, sizeof frame))
        return -EPROTO;
    record_signature *signature = &link_of(self, admin)->signature;
    copy_text(signature->origin, frame.origin, sizeof signature->origin);
    copy_text(signature->id, frame.id, sizeof signature->id);
    copy_text(signature->reason, frame.reason, sizeof signature->reason);
    return FRAME_TAKEN;
}

record_signature *operators_signature(server *self, const server_peer *admin)
{
    return &link_of(self, admin)->signature;
}

void operators_note(server *self, const server_peer *admin, visit_kind kind, bool is_refused, const char *text)
{
    queue_visit(&self->operators, operators_signature(self, admin), kind, is_refused, text);
    operators_flush_visits(self);
}

int operators_allow(server *self, const server_peer *admin, visit_kind kind, unsigned type, operator_role needed)
{
    record_signature *signature = operators_signature(self, admin);
    signature->type = (uint16_t)type;
    if (operators_role(self, admin, true) >= needed)
        return 0;
    char why[VISIT_TEXT_SIZE];
    if (signature->role == ROLE_NONE)
        snprintf(why, sizeof why, "the key of %s is no longer in force", signature->name);
    else if (strcmp(signature->name, SHARED_OPERATOR) == 0)
        snprintf(why, sizeof why, "this cluster's operators have names, so the shared key only looks: give --as NAME");
    else
        snprintf(why, sizeof why, "%s has the role %s, and this takes %s", signature->name,
                 operator_role_name(signature->role), operator_role_name(needed));
    operators_note(self, admin, kind, true, why);
    return error_set(-EPERM, "%s", why);
}

int operators_note_account_login(server *self, const attach_frame *frame)
{
    record_visit visit = {.kind = VISIT_ACCOUNT_LOGIN};
    copy_text(visit.account, frame->account, sizeof visit.account);
    copy_text(visit.by.name, frame->name, sizeof frame->name);
    copy_text(visit.by.address, frame->address, sizeof visit.by.address);
    snprintf(visit.text, sizeof visit.text, "%s", frame->is_new ? "" : "the same session, on a new link");
    return server_submit(self, PRODUCER_PRIMARY, 0, RECORD_VISIT, &visit, sizeof visit);
}
