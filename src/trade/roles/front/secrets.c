/*
 * The secrets that a front checks logins against. They come from this host's accounts file, and the log says which are
 * in force. So the file is read again only once the log has other secrets than ours, and an edit that is not applied
 * does nothing.
 */
#include "base/error.h"
#include "base/file.h"
#include "base/log.h"
#include "trade/roles/front/state.h"

#define LOOK_INTERVAL_NS (200 * NS_PER_MS)

int front_load_accounts(front *self)
{
    const cluster_section *settings = self->cluster->settings;
    account_list fresh;
    self->accounts_changed_ns = file_changed_ns(settings->accounts);
    int result = accounts_load(settings->accounts, self->cluster->partitions, &fresh);
    if (result < 0 || (result = accounts_mark(&fresh, settings->key_file)) < 0) {
        accounts_free(&fresh);
        return result;
    }
    accounts_free(&self->accounts);
    self->accounts = fresh;
    memset(self->filed_sums, 0, sizeof self->filed_sums);
    for (size_t i = 0; i < fresh.count; i++)
        self->filed_sums[fresh.rows[i].partition] += account_digest(&fresh.rows[i].terms);
    return 0;
}

void front_look_at_accounts(front *self, int64_t now_ns)
{
    if (now_ns < self->next_look_ns)
        return;
    self->next_look_ns = now_ns + LOOK_INTERVAL_NS;
    if (file_changed_ns(self->cluster->settings->accounts) != self->accounts_changed_ns &&
        front_load_accounts(self) < 0)
        log_line("keeping the secrets that it had: %s", error_text());
    for (uint32_t partition = 0; partition < self->partitions; partition++)
        if (self->filed_sums[partition] == self->logged_sums[partition])
            self->unmatched &= ~(UINT64_C(1) << partition);
}

void front_take_secrets(front *self, uint32_t partition, uint64_t sum)
{
    self->logged_sums[partition] = sum;
    self->unmatched &= ~(UINT64_C(1) << partition);
    if (sum == self->filed_sums[partition])
        return;
    self->unmatched |= UINT64_C(1) << partition;
    self->next_look_ns = 0;
    front_look_at_accounts(self, clock_now_ns());
    if (self->unmatched >> partition & 1)
        log_line("%s on this host has other accounts or secrets than the log of partition %u: those cannot log in here "
                 "until it is mended or applied",
                 self->cluster->settings->accounts, partition);
}
