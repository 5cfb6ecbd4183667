"""A saved host with nothing wrong: an InfiniBand card, a RoCE card, and trading cores 2 and 3."""

import os
from pathlib import PurePosixPath

SLOT = "sys/devices/pci0000:00/0000:00:01.0"
PCI, PCI2 = f"{SLOT}/0000:01:00.0", f"{SLOT}/0000:01:00.1"
CARD, CARD2 = f"{PCI}/infiniband/mlx5_0", f"{PCI2}/infiniband/mlx5_1"
IB, ROCE = f"{CARD}/ports/1", f"{CARD2}/ports/1"
CPU = "sys/devices/system/cpu"
HUGE = "sys/kernel/mm/transparent_hugepage"
CLOCK = "sys/devices/system/clocksource/clocksource0/current_clocksource"
NO_GID = "0000:0000:0000:0000:0000:0000:0000:0000"
PFC = "prio-pfc 0:off 1:off 2:off 3:on 4:off 5:off 6:off 7:off\n"
DCB = f"pfc-cap 8 macsec-bypass off delay 7\n{PFC}dscp-prio AF11:1 AF31:3 CS6:6\n"
ETHTOOL = """NIC statistics:
     rx_packets: 900000
     rx_prio3_packets: 900000
     rx_prio3_pause: 0
     rx_prio3_pause_duration: 77
     rx_global_pause: 0
     rx_discards_phy: 0
     tx_pause_storm_warning_events: 0
"""


def link(target):
    return PurePosixPath(target)


def limits(soft):
    return f"Limit   Soft Limit   Hard Limit   Units\nMax locked memory         {soft}   unlimited   bytes"


def card(pci, name, layer, irq):
    folder = f"{pci}/infiniband/{name}"
    port = f"{folder}/ports/1"
    return {
        f"sys/class/infiniband/{name}": link(f"../../../{folder}"),
        f"{folder}/device": link("../.."),
        f"{folder}/board_id": "MT_1",
        f"{folder}/fw_ver": "28.1.2",
        f"{port}/state": "4: ACTIVE",
        f"{port}/phys_state": "5: LinkUp",
        f"{port}/rate": "100 Gb/sec (4X EDR)",
        f"{port}/link_layer": layer,
        f"{port}/counters/link_downed": "0",
        f"{port}/counters/port_xmit_data": "8039908",
        f"{pci}/uevent": "DRIVER=mlx5_core",
        **{f"{pci}/{kind}_link_speed": "32.0 GT/s PCIe" for kind in ("current", "max")},
        **{f"{pci}/{kind}_link_width": "16" for kind in ("current", "max")},
        f"{pci}/aer_dev_correctable": "RxErr 0\nTOTAL_ERR_COR 0",
        f"{pci}/aer_dev_nonfatal": "TOTAL_ERR_NONFATAL 0",
        f"{pci}/aer_dev_fatal": "TOTAL_ERR_FATAL 0",
        f"{pci}/sriov_numvfs": "0",
        f"{pci}/hwmon/hwmon0/temp1_input": "74999",
        f"{pci}/hwmon/hwmon0/temp1_crit": "105000",
        f"{pci}/local_cpulist": "0-3",
        f"{pci}/msi_irqs/{irq}": "msix",
        f"proc/irq/{irq}/smp_affinity_list": "0-1",
    }


def core(number):
    return {
        f"{CPU}/cpu{number}/cpufreq/scaling_governor": "performance",
        f"{CPU}/cpu{number}/topology/thread_siblings_list": str(number),
        f"{CPU}/cpu{number}/cpuidle/state1/latency": "2",
        f"{CPU}/cpu{number}/cpuidle/state2/latency": "133",
        f"{CPU}/cpu{number}/cpuidle/state2/disable": "1",
    }


HEALTHY = {
    **card(PCI, "mlx5_0", "InfiniBand", 40),
    **card(PCI2, "mlx5_1", "Ethernet", 41),
    **core(2),
    **core(3),
    f"{SLOT}/max_link_speed": "32.0 GT/s PCIe",
    f"{SLOT}/max_link_width": "16",
    f"{IB}/pkeys/0": "0x7fff",
    f"{IB}/pkeys/1": "0x0000",
    f"{IB}/pkeys/2": "0x0010",
    f"{PCI}/net/ib0/pkey": "0xffff",
    f"{PCI}/net/orders1/pkey": "0x8010",
    f"{PCI}/net/orders1/parent": "ib0",
    f"{ROCE}/gids/0": "fe80:0000:0000:0000:0000:00ff:fe00:0002",
    f"{ROCE}/gids/1": NO_GID,
    f"{ROCE}/gids/2": "0000:0000:0000:0000:0000:ffff:0a10:0005",
    f"{ROCE}/gids/10": "0000:0000:0000:0000:0000:ffff:0a10:0005",
    f"{ROCE}/gid_attrs/types/0": "RoCE v2",
    f"{ROCE}/gid_attrs/types/1/unreadable": "",
    f"{ROCE}/gid_attrs/types/2": "IB/RoCE v1",
    f"{ROCE}/gid_attrs/types/10": "RoCE v2",
    f"{ROCE}/gid_attrs/ndevs/0": "eth2",
    "sys/class/net/eth2/mtu": "2200",
    "sys/class/net/eth2/ecn/roce_np/enable/3": "1",
    "sys/class/net/eth2/ecn/roce_rp/enable/3": "1",
    **{f"sys/module/{name}/version": "24.10" for name in ("mlx5_core", "ib_uverbs", "rdma_ucm")},
    f"{CPU}/online": "0-5",
    f"{CPU}/isolated": "2-3",
    f"{CPU}/nohz_full": "2-3",
    CLOCK: "tsc",
    f"{HUGE}/enabled": "always [madvise] never",
    f"{HUGE}/defrag": "always defer [madvise] never",
    f"{HUGE}/shmem_enabled": "always [advise] never",
    "proc/1/comm": "systemd",
    "proc/self/limits": limits("unlimited"),
    "proc/meminfo": "SwapTotal:  0 kB\nSwapFree:  0 kB",
    "proc/sys/kernel/osrelease": "5.12.0",
    "proc/sys/vm/overcommit_memory": "0",
    "proc/sys/kernel/numa_balancing": "0",
    "tickwire/access": "allowed rdma_cm\nallowed uverbs0",
    "tickwire/identity": "trader @tickwire",
    "tickwire/mtu/mlx5_0/1": "4096",
    "tickwire/qos": DCB,
    "tickwire/ethtool": ETHTOOL,
}


NET = "sys/class/net"
# The RoCE port as a sound bond of 2 x 100 Gb/s.
BOND = {
    f"{NET}/eth2/bonding/slaves": "eth3 eth4",
    f"{NET}/eth2/bonding/mode": "802.3ad 4",
    f"{NET}/eth2/bonding/ad_aggregator": "1",
    **{
        f"{NET}/{member}/{name}": text
        for member in ("eth3", "eth4")
        for name, text in {
            "operstate": "up",
            "speed": "100000",
            "bonding_slave/mii_status": "up",
            "bonding_slave/ad_aggregator_id": "1",
        }.items()
    },
}


def write_tree(root, changes=None):
    """A change to None removes that file, or all in that folder."""
    files = {**HEALTHY, **(changes or {})}
    removed = tuple(f"{name}/" for name, content in files.items() if content is None)
    for name, content in files.items():
        if f"{name}/".startswith(removed):
            continue
        path = root / name
        os.makedirs(path.parent, exist_ok=True)
        if isinstance(content, PurePosixPath):
            path.symlink_to(content)
        else:
            path.write_text(content + "\n")
    return root
