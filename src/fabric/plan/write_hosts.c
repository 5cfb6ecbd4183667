/* The files for the hosts. Every host gets the same ones, and one script holds what differs. */
#include "base/text/csv_write.h"
#include "base/text/shell.h"
#include "fabric/plan/writers.h"

enum { ROCE_LINK_MTU = 2200 }; /* RoCE takes the largest size that leaves 96 bytes, so this gives 2048 */

const char plan_limits_text[] =
    "# Install as /etc/security/limits.d/99-tickwire.conf. It covers logins, not services.\n"
    "@tickwire soft memlock unlimited\n"
    "@tickwire hard memlock unlimited\n";

const char plan_memlock_text[] = "# Install as /etc/systemd/system/tickwire-.service.d/memlock.conf.\n"
                                 "# It covers every service named tickwire-*, which limits.conf does not.\n"
                                 "[Service]\n"
                                 "LimitMEMLOCK=infinity\n";

const char plan_huge_pages_text[] =
    "# Install as /etc/tmpfiles.d/tickwire.conf.\n"
    "# Tickwire asks for huge pages with madvise and touches them at start, so it needs no reserved pool.\n"
    "# 'always' would let the kernel stall a thread to collapse its other pages.\n"
    "w /sys/kernel/mm/transparent_hugepage/enabled - - - - madvise\n"
    "w /sys/kernel/mm/transparent_hugepage/defrag - - - - madvise\n"
    "w /sys/kernel/mm/transparent_hugepage/shmem_enabled - - - - advise\n";

const char plan_udev_text[] = "# Install as /etc/udev/rules.d/99-tickwire.rules.\n"
                              "# Only the group tickwire may use RDMA. The management devices (umad) stay root's.\n"
                              "KERNEL==\"uverbs*\", GROUP=\"tickwire\", MODE=\"0660\"\n"
                              "KERNEL==\"rdma_cm\", GROUP=\"tickwire\", MODE=\"0660\"\n";

const char plan_group_text[] =
    "# Install as /etc/sysusers.d/tickwire.conf, then add the users that trade to the group.\n"
    "g tickwire -\n";

const char plan_service_text[] = "# Install as /etc/systemd/system/tickwire-interfaces.service, and enable it.\n"
                                 "[Unit]\n"
                                 "Description=Interfaces of the trading fabric\n"
                                 "After=network.target rdma-hw.target\n"
                                 "\n"
                                 "[Service]\n"
                                 "Type=oneshot\n"
                                 "RemainAfterExit=yes\n"
                                 "ExecStart=/usr/local/sbin/tickwire-interfaces\n"
                                 "# The card's driver may load later than this starts.\n"
                                 "Restart=on-failure\n"
                                 "RestartSec=2\n"
                                 "\n"
                                 "[Install]\n"
                                 "WantedBy=multi-user.target\n";

static const char script_start[] =
    "#!/bin/sh\n"
    "# Install as /usr/local/sbin/tickwire-interfaces. Gives this host an interface in each of its partitions.\n"
    "# Usage: tickwire-interfaces [HOST [PARENT [PARENT2]]]. Running it again is harmless.\n"
    "set -eu\n"
    "host=${1:-$(uname -n)} parent1=${2:-} parent2=${3:-} sys=${SYSFS:-/sys}\n"
    "\n"
    "fail() {\n"
    "    printf '%s\\n' \"$0: $1\" >&2\n"
    "    exit 1\n"
    "}\n"
    "\n";

static const char script_infiniband[] =
    "# An IPoIB address ends with its port's GUID. Children share it, but have a file named parent.\n"
    "find_parent() {\n"
    "    for path in \"$sys\"/class/net/*; do\n"
    "        if [ ! -e \"$path/parent\" ] && tr -d : 2>/dev/null <\"$path/address\" | grep -q \"$1\\$\"; then\n"
    "            basename \"$path\"\n"
    "            return\n"
    "        fi\n"
    "    done\n"
    "    fail \"no IPoIB interface has the port GUID 0x$1; is ib_ipoib loaded?\"\n"
    "}\n"
    "\n"
    "# The kernel always sets the top bit. The subnet manager decides who is a full member.\n"
    "make_child() {\n"
    "    ip link set \"$1\" up\n"
    "    [ -e \"$sys/class/net/$2\" ] ||\n"
    "        ip link add link \"$1\" name \"$2\" type ipoib pkey \"$(printf 0x%x $(($3 | 0x8000)))\" mode datagram\n"
    "}\n";

static const char script_roce_format[] =
    "# The interface of the first or second RDMA port.\n"
    "find_parent() {\n"
    "    for path in \"$sys\"/class/infiniband/*/device/net/*; do\n"
    "        if [ -e \"$path\" ]; then basename \"$path\"; fi\n"
    "    done | sed -n \"$1p\" | grep . || fail \"there is no RDMA port $1; name its interface\"\n"
    "}\n"
    "\n"
    "make_child() {\n"
    "    ip link set \"$1\" mtu %d up\n"
    "    [ -e \"$sys/class/net/$2\" ] || ip link add link \"$1\" name \"$2\" type vlan id \"$3\"\n"
    "}\n";

static const char script_join[] = "\n"
                                  "# PARENT NAME KEY ADDRESS. Only an address's own port may answer ARP for it.\n"
                                  "join() {\n"
                                  "    make_child \"$1\" \"$2\" \"$3\"\n"
                                  "    sysctl -qw \"net.ipv4.conf.$2.arp_ignore=1\"\n"
                                  "    ip address replace \"$4\" dev \"$2\"\n"
                                  "    ip link set \"$2\" up\n"
                                  "}\n"
                                  "\n"
                                  "case $host in\n";

typedef struct {
    const plan_partition *partition;
    int port; /* from 1 */
    char interface[16], address[24];
} host_address;

/*
 * If any host has two ports, each partition has a second subnet for them, so that an address picks a port. A host with
 * one port has an address in both. Returns the count.
 */
static int list_addresses(const fabric_plan *plan, int index, host_address out[2 * PLAN_PARTITION_COUNT])
{
    const plan_host *host = &plan->hosts[index];
    int count = 0, sides = 1 + plan->has_second_subnets;
    for (const plan_partition *each = plan_partitions; each < plan_partitions + PLAN_PARTITION_COUNT; each++)
        for (int side = 0; side < sides && fabric_plan_membership(plan, each, index) != MEMBER_NONE; side++) {
            host_address *next = &out[count++];
            *next = (host_address){.partition = each, .port = MIN(side + 1, host->port_count)};
            snprintf(next->interface, sizeof next->interface, "%s%c", each->interface, next->port == 1 ? '1' : '2');
            snprintf(next->address, sizeof next->address, "10.%d.%d.%d/16", (uint8_t)(each->pkey + side),
                     (uint8_t)((host->number - 1) / PLAN_HOSTS_PER_OCTET),
                     (uint8_t)((host->number - 1) % PLAN_HOSTS_PER_OCTET + 1));
        }
    return count;
}

void plan_write_addresses(FILE *out, const fabric_plan *plan)
{
    csv_writer csv = {.out = out};
    host_address addresses[2 * PLAN_PARTITION_COUNT];
    fputs("host,port,partition,membership,interface,address\n", out);
    for (int i = 0; i < plan->host_count; i++)
        for (int at = 0, count = list_addresses(plan, i, addresses); at < count; at++) {
            const plan_partition *partition = addresses[at].partition;
            csv_put_text(&csv, plan->hosts[i].name);
            csv_put_integer(&csv, addresses[at].port);
            csv_put_text(&csv, partition->name);
            csv_put_text(&csv, fabric_plan_membership(plan, partition, i) == MEMBER_FULL ? "full" : "limited");
            csv_put_text(&csv, addresses[at].interface);
            csv_put_text(&csv, addresses[at].address);
            csv_end_row(&csv);
        }
}

static void put_case(FILE *out, const fabric_plan *plan, int index)
{
    const plan_host *host = &plan->hosts[index];
    host_address addresses[2 * PLAN_PARTITION_COUNT];
    shell_put_quoted(out, host->name);
    fputs(")\n", out);
    for (int port = 1; port <= host->port_count; port++) {
        fprintf(out, "    parent%d=${parent%d:-$(find_parent ", port, port);
        if (plan->request.is_roce)
            fprintf(out, "%d)}\n", port);
        else
            fprintf(out, "%016" PRIx64 ")}\n", host->guids[port - 1]);
    }
    for (int at = 0, count = list_addresses(plan, index, addresses); at < count; at++)
        fprintf(out, "    join \"$parent%d\" %s %d %s\n", addresses[at].port, addresses[at].interface,
                addresses[at].partition->pkey, addresses[at].address);
    fputs("    ;;\n", out);
}

void plan_write_interfaces(FILE *out, const fabric_plan *plan)
{
    fputs(script_start, out);
    if (plan->request.is_roce)
        fprintf(out, script_roce_format, ROCE_LINK_MTU);
    else
        fputs(script_infiniband, out);
    fputs(script_join, out);
    for (int i = 0; i < plan->host_count; i++)
        put_case(out, plan, i);
    fputs("*.*) exec \"$0\" \"${host%.*}\" \"$parent1\" \"$parent2\" ;; # try it with less of its domain\n"
          "*) fail \"$host is not in the plan; give this host's name in the node list\" ;;\n"
          "esac\n",
          out);
}
