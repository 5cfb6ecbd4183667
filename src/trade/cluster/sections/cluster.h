/* [cluster]: what every process shares. */
#pragma once

#include "trade/cluster/section.h"

enum { CLOCK_TICKS, CLOCK_WALL };

typedef struct {
    section head;
    const char *cluster_name, *dir, *key_file, *admin_key_file;
    const char *accounts, *instruments, *instrument_columns, *positions, *holidays, *rules;
    const char *rates, *message_fees;
    int64_t clock; /* as the file has it: ask cluster_follows_wall */
    int64_t order_age_ns, max_accounts, max_instruments, max_orders;
    int64_t durability, journal_bytes, snapshot_records, retain_bytes, min_insync, failure_timeout_ns;
    const char *etcd, *etcd_ca_file, *etcd_cert_file, *etcd_key_file, *etcd_user, *etcd_password_file;
} cluster_section;
