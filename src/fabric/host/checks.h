/* What the doctor's checks share. */
#pragma once

#include "fabric/host/cores.h"
#include "fabric/host/host.h"
#include "fabric/host/tree.h"

typedef struct {
    const char *name, *path;
    const char *pci;                                        /* its folder, or NULL if it has none */
    const char *board, *firmware, *driver, *driver_version; /* each NULL if unknown */
    bool is_software, is_iwarp, is_active;
    int64_t numa_node; /* or HOST_UNKNOWN */
} host_card;

enum { BOND_MEMBERS_MAX = 16 };

typedef struct {
    const char *name;
    bool is_up, is_aggregated; /* a member that the switch has left out of the group is up, and carries nothing */
    int64_t rate_mbps;         /* or HOST_UNKNOWN */
} bond_member;

/* Ethernet interfaces that act as one. All zero if the port is on none. */
typedef struct {
    const char *mode;
    bool shares_load;
    size_t count;
    bond_member members[BOND_MEMBERS_MAX];
} host_bond;

typedef struct {
    host_port shown;
    const host_card *card;
    const char *path, *name; /* the name is "mlx5_0/1" */
    bool is_active, is_roce, is_infiniband, is_narrow;
    bool has_gids, has_roce_v1, has_roce_v2;
    int64_t link_rate_mbps; /* of one cable, where `shown` has that of a whole bond */
    host_bond bond;
} port_state;

typedef struct {
    size_t core;
    int result;
    int64_t duration_ns, stalls, stalled_ns, max_ns;
} core_jitter;

struct host {
    host_request request;
    host_tree tree;
    findings *found;
    host_card *cards;
    size_t card_count;
    port_state *ports;
    size_t port_count, port_capacity;
    cpu_set_t online, isolated, trading; /* `trading` is empty if none was named or isolated */
    core_jitter *jitter;
    size_t jitter_count;
    int dscp, priority; /* of orders; the priority may be HOST_UNKNOWN */
};

/* A text that lives as long as the host, which is `self`. */
#define TEXT(...) tree_format(&self->tree, __VA_ARGS__)
#define INFO(id, ...) findings_add(self->found, id, SEVERITY_INFO, __VA_ARGS__)
#define WARN(id, ...) findings_add(self->found, id, SEVERITY_WARNING, __VA_ARGS__)
#define FAIL(id, ...) findings_add(self->found, id, SEVERITY_ERROR, __VA_ARGS__)
#define FOR_EACH_PORT(each)                                                                                            \
    for (const port_state *(each) = self->ports; (each) && (each) < self->ports + self->port_count; (each)++)
#define FOR_EACH_CARD(each)                                                                                            \
    for (const host_card *(each) = self->cards; (each) && (each) < self->cards + self->card_count; (each)++)

/* Says that `what` was not checked. It is said once for each `what`, which names the first such file. */
void host_unknown(host *self, const char *what, const char *path);
/* tree_text, and host_unknown if there is none. */
const char *host_need(host *self, const char *what, const char *path);
bool host_need_number(host *self, const char *what, const char *path, int64_t *out);
/* False if the file is absent or holds no list. */
bool host_read_cores(host *self, const char *path, cpu_set_t *out);
const char *host_cores_text(host *self, const cpu_set_t *cores);
/* A name from a device or a file, safe to put in a command. */
const char *host_word(host *self, const char *name);
/* The text after `key` on the first line that starts with it, or NULL. */
const char *host_field(host *self, const char *text, const char *key);
/* The folders of the processes whose file `name` holds `part`. */
tree_folder host_processes(host *self, const char *name, const char *part);

int host_read_cards(host *self);
int host_read_counters(host *self, port_state *port);
void host_read_bonds(host *self);
void host_read_addresses(host *self, port_state *port);

void host_check_cards(host *self);
void host_check_pci(host *self);
void host_check_ports(host *self);
void host_check_bonds(host *self);
void host_check_verbs(host *self);
void host_check_counters(host *self);
void host_check_addresses(host *self);
void host_check_memlock(host *self);
void host_check_memory(host *self);
void host_check_cpu(host *self);
void host_check_interrupts(host *self);
void host_check_bypass(host *self);
int host_check_roce(host *self);
int host_check_jitter(host *self);
void jitter_judge(const core_jitter *measured, findings *found);
