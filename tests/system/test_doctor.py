"""tickwire doctor: a sound host, that host with one fault at a time, real hosts' files, and saving."""

import json
import os
import re
import select
import shutil
import signal
import subprocess
import tarfile
import time
from pathlib import Path

import pytest
from harness import PROGRAM, SOURCE, shared, tickwire, tickwire_json
from host_tree import (
    BOND,
    CARD,
    CLOCK,
    CPU,
    DCB,
    ETHTOOL,
    HUGE,
    IB,
    NET,
    PCI,
    PCI2,
    PFC,
    ROCE,
    SLOT,
    limits,
    link,
    write_tree,
)
from platform_kit import Platform

SOUND = {"memlock", "gid_routable", "pfc_on"}
UNITS = "etc/systemd/system"
UNIT = f"{UNITS}/tickwire-core.service"
QOS, STATISTICS = "tickwire/qos", "tickwire/ethtool"
SPEED = f"{PCI}/current_link_speed"
GEN4 = "16.0 GT/s PCIe"
DOWN = {f"{IB}/state": "1: DOWN", f"{IB}/phys_state": "2: Polling"}
NO_OUTPUT = {QOS: None, STATISTICS: None}
IBACM, IBACM_OPTIONS = {"proc/70/comm": "ibacm"}, "etc/rdma/ibacm_opts.cfg"
IBACM_SOCKET = {"run/ibacm-unix.sock": "", "run/ibacm.sock": link("ibacm-unix.sock")}
DEEP = {f"{CPU}/cpu3/cpuidle/state2/disable": "0"}


def doctor(root, *args, status=1):
    return tickwire_json("doctor", "--root", root, *args, status=status)


def said(report, finding_id):
    return "\n".join(" ".join(each.values()) for each in report["findings"] if each["id"] == finding_id)


def faults(report):
    return {f"{each['severity']} {each['id']}" for each in report["findings"] if each["id"] not in SOUND}


# The changes or options, the one finding that they cause, and a part of its text.
CASES = [
    ({**NO_OUTPUT, "sys/class/infiniband": None}, "warning no_card", "shm://"),
    ({"sys/module/rdma_ucm": None}, "error module_missing", "modprobe rdma_ucm"),
    ({f"{PCI}/net": None}, "error module_missing", "modprobe ib_ipoib"),
    ({"sys/module/rdma_ucm": None, "sys/class/misc/rdma_cm/dev": "10:58"}, None, ""),
    ({"tickwire/access": "allowed rdma_cm\ndenied uverbs0"}, "warning uverbs_denied", "/dev/infiniband/uverbs0"),
    ({"tickwire/access": ""}, "error uverbs_missing", "container"),
    ({f"{PCI2}/infiniband/mlx5_1/parent": "eth2"}, "info card_software", "mlx5_1"),
    ({f"{CARD}/fw_ver": "28.0.9"}, "warning firmware_differs", "28.0.9, but mlx5_1"),
    ({f"{CARD}/fw_ver": "16.0.9", f"{CARD}/board_id": "MT_2"}, None, ""),
    ({f"{PCI}/uevent": "DRIVER=old", "sys/module/old/version": "5.8"}, "warning driver_differs", "5.8"),
    (["--firmware", "28.1.20"], "warning firmware_unexpected", "28.1.2, not"),
    (["--driver", "5.8"], "warning driver_unexpected", "24.10, not"),
    (["--firmware", "16.1,28.1.2", "--driver", "24.10", "--rate", "100"], None, ""),
    (["--rate", "200"], "warning port_slow", "100 Gb/s, but 200"),
    ({f"{IB}/rate": "25 Gb/sec (1X EDR)"}, "warning port_slow", "one lane"),
    ({f"{ROCE}/rate": "25 Gb/sec (1X EDR)"}, None, ""),
    (BOND, None, ""),
    ({**BOND, f"{NET}/eth4/bonding_slave/mii_status": "down"}, "warning bond_member_down", "ip link set eth4 up"),
    ({**BOND, f"{NET}/eth4/operstate": "down", f"{NET}/eth4/speed": "-1"}, "warning bond_member_down", "eth4"),
    ({**BOND, f"{NET}/eth4/bonding_slave/ad_aggregator_id": "2"}, "warning bond_member_idle", "LACP"),
    ({**BOND, f"{NET}/eth3/speed": "25000"}, "warning bond_member_slow", "25 Gb/s, and another at 100"),
    ({**BOND, f"{NET}/eth2/bonding/slaves": "eth3"}, "warning bond_alone", "one member"),
    (IBACM, "warning ibacm", "acme_plus_kernel_only yes"),
    ({**IBACM, IBACM_OPTIONS: "# acme_plus_kernel_only yes\nacme_plus_kernel_only no"}, "warning ibacm", "ToS"),
    ({**IBACM, IBACM_OPTIONS: "ACME_plus_kernel_only\tyes", "run/ibacm-unix.sock": ""}, None, ""),
    ({**IBACM_SOCKET, IBACM_OPTIONS: "acme_plus_kernel_only yes"}, "warning ibacm", "Symlinks="),
    ({"proc/sys/kernel/osrelease": "5.10.0-60.oe2203.x86_64"}, "info fork_unsafe", "RDMAV_FORK_SAFE"),
    ({"proc/sys/kernel/osrelease": "4.18.0-553.el8_10.x86_64"}, "info fork_unsafe", "5.12"),
    ({"proc/sys/kernel/osrelease": "6.1.0"}, None, ""),
    ({f"{IB}/state": "2: INIT"}, "error port_init", "subnet manager"),
    (DOWN, "warning port_down", "Polling"),
    ({**DOWN, **NO_OUTPUT, f"{IB}/rate": None, f"{ROCE}/state": "1: DOWN"}, "error port_down", "ip link set eth2 up"),
    ({**DOWN, f"{IB}/phys_state": "3: Disabled"}, "info port_disabled", "mlx5_0/1"),
    ({"tickwire/mtu/mlx5_0/1": "1024"}, "warning mtu_small", "1024"),
    ({"sys/class/net/eth2/mtu": "1500"}, "info mtu_small", "ip link set eth2 mtu 2200"),
    ({SPEED: GEN4}, "warning pcie_degraded", "16 GT/s x16"),
    ({f"{PCI}/current_link_width": "8"}, "warning pcie_degraded", "x8"),
    ({SPEED: GEN4, f"{SLOT}/max_link_speed": GEN4}, "info pcie_slot_limited", "limited by the slot"),
    ({SPEED: "8.0 GT/s PCIe", f"{SLOT}/max_link_speed": GEN4}, "warning pcie_degraded", "8 GT/s"),
    ({SPEED: GEN4, f"{SLOT}/max_link_speed": None}, "warning pcie_unknown", "slot allows is unknown"),
    ({SPEED: None}, "info pcie_unknown", "unknown"),
    ({SPEED: "Unknown"}, "info pcie_unknown", "unknown"),
    ({f"{PCI}/aer_dev_correctable": "TOTAL_ERR_COR 3"}, "info pcie_errors", "3 correctable"),
    ({f"{PCI}/aer_dev_correctable": "TOTAL_ERR_COR 101"}, "warning pcie_errors", "101"),
    ({f"{PCI}/aer_dev_fatal": "TOTAL_ERR_FATAL 1"}, "error pcie_errors", "1 fatal"),
    ({f"{PCI}/sriov_numvfs": "4"}, "warning sriov", "4 SR-IOV"),
    ({f"{PCI2}/physfn": link("../0000:01:00.0"), f"{PCI2}/current_link_width": "0"}, "info sriov", "virtual"),
    ({f"{PCI}/hwmon/hwmon0/temp1_input": "75000"}, "warning card_hot", "reads 75 C"),
    ({f"{PCI}/hwmon/hwmon0/temp1_input": "105000"}, "error card_hot", "105 C"),
    ({f"{PCI}/hwmon": None}, "info unknown", "temperature"),
    ({f"{IB}/counters/link_downed": "254"}, "info counter_errors", "link_downed 254"),
    ({f"{IB}/hw_counters/out_of_buffer": "255"}, "info counter_errors", "no buffer"),
    ({f"{IB}/counters/link_downed": "255"}, "warning counter_saturated", "perfquery -R -C mlx5_0 -P 1"),
    ({f"{ROCE}/counters/link_downed": "255"}, "warning counter_saturated", "restart the host"),
    ({f"{IB}/counters/port_xmit_data": "4294967295"}, "warning counter_saturated", "port_xmit_data"),
    ({f"{IB}/counters/port_xmit_data": "4294967296"}, None, ""),
    ({f"{IB}/counters/link_downed": "N/A (no PMA)"}, "info counter_unavailable", "1 counters"),
    ({f"{ROCE}/gids/10": None}, "warning gid_unroutable", "dev eth2"),
    ({f"{ROCE}/gids/10": "::ffff:169.254.0.1"}, "warning gid_unroutable", "link-local"),
    ({f"{ROCE}/gids/10": None, f"{ROCE}/gid_attrs/types/0": "IB/RoCE v1"}, "warning roce_v1", "routed"),
    ({"sys/kernel/config/rdma_cm/mlx5_1/ports/1/default_roce_mode": "IB/RoCE v1"}, "warning roce_v1", "echo"),
    ({f"{IB}/pkeys/2": "0x0000"}, "error pkey_missing", "orders1 is in partition 0x0010"),
    ({f"{IB}/pkeys/2": "0x8000", f"{IB}/pkeys/0": "0x0000"}, "error pkey_missing", "no partition"),
    ({f"{IB}/pkeys/0": "0xffff"}, "info pkey_default_full", "partitions.conf"),
    ({"proc/self/limits": limits(65536)}, "error memlock_low", "64 KiB"),
    ({"proc/self/limits": limits(8 << 20)}, "warning memlock_low", "8 MiB"),
    ({"proc/self/limits": limits(65536), UNIT: "LimitMEMLOCK=infinity"}, "info memlock_low", "this process"),
    ({UNIT: "[Service]\n#LimitMEMLOCK=infinity"}, "warning memlock_low", "systemd's default"),
    ({UNIT: "LimitMEMLOCK = 1M:infinity"}, "error memlock_low", "tickwire-core.service:1 sets 1 MiB"),
    ({UNIT: "", "etc/systemd/system.conf.d/a.conf": "DefaultLimitMEMLOCK=1G"}, None, ""),
    ({UNIT: "LimitMEMLOCK=1M", f"{UNITS}/tickwire-.service.d/memlock.conf": "LimitMEMLOCK=infinity"}, None, ""),
    (
        {UNIT: "", f"{UNIT}.d/a.conf": "LimitMEMLOCK=1G", "usr/lib/systemd/system/service.d/b.conf": "LimitMEMLOCK=1M"},
        "error memlock_low",
        "b.conf:1",
    ),
    (
        {UNIT: "LimitMEMLOCK=1G", "proc/7/cgroup": "0::/a/tickwire-core.service", "proc/7/limits": limits(65536)},
        "error memlock_low",
        "/proc/7 runs with",
    ),
    (["--service", "absent"], "warning unknown", "absent.service"),
    ({f"{HUGE}/enabled": "[always] madvise never"}, "warning huge_pages", "echo madvise"),
    ({f"{HUGE}/enabled": "always madvise [never]"}, "warning huge_pages", "TLB"),
    ({f"{HUGE}/defrag": "[always] madvise"}, "warning huge_pages", "compacted"),
    ({f"{HUGE}/shmem_enabled": "advise [never]"}, "info huge_pages", "echo advise"),
    ({"proc/meminfo": "SwapTotal: 90 kB\nSwapFree: 50 kB"}, "warning swap", "40 of 90"),
    ({"proc/meminfo": "SwapTotal: 90 kB\nSwapFree: 90 kB"}, "info swap", "swapoff"),
    ({"proc/sys/vm/overcommit_memory": "2"}, "warning overcommit", "sysctl"),
    ({"proc/sys/kernel/numa_balancing": "1"}, "warning numa_balancing", "sysctl"),
    ({f"{PCI}/local_cpulist": "0-2", f"{PCI2}/local_cpulist": "0-2"}, "warning numa_remote", "cores 3 "),
    ({f"{CPU}/cpu3/cpufreq/scaling_governor": "powersave"}, "warning governor", "cpupower -c 3 "),
    ({f"{CPU}/cpu0/cpufreq/scaling_governor": "powersave"}, None, ""),
    (DEEP, "warning c_states", "133 us"),
    ({**DEEP, f"{CPU}/cpu3/power/pm_qos_resume_latency_us": "5"}, None, ""),
    ({f"{CPU}/isolated": "2", "tickwire/cores": "2-3"}, "warning core_shared", "isolcpus=managed_irq,domain,2-3"),
    ({f"{CPU}/online": "0-2", "tickwire/cores": "2-3"}, "error core_offline", "cores 3 "),
    ({f"{CPU}/nohz_full": "(null)"}, "info core_ticks", "nohz_full=2-3"),
    ({f"{CPU}/cpu2/topology/thread_siblings_list": "2,4"}, "warning smt_sibling", "cpu4/online"),
    ({f"{CPU}/cpu2/topology/thread_siblings_list": "2-3"}, "warning smt_sibling", "trading core too"),
    ({CLOCK: "hpet"}, "warning clock_source", "hpet"),
    ({CLOCK: "kvm-clock"}, "info clock_source", "virtual machine"),
    ({"proc/88/comm": "irqbalance"}, "info irqbalance", "systemctl disable"),
    ({"proc/irq/40/smp_affinity_list": "1-2"}, "warning irq_on_core", "for irq in 40; do echo 0-1,4-5 >"),
    ({"proc/irq/40/smp_affinity_list": "0-5", "proc/irq/40/effective_affinity_list": "0"}, None, ""),
    ({QOS: DCB.replace("3:on 4:off", "3:off 4:on")}, "error pfc_off", "prio-pfc 3:on"),
    ({QOS: PFC + "dscp-prio 24:3"}, "warning dscp_unmapped", "dscp-prio 26:3"),
    ({QOS: PFC + "dscp-prio 26:3 26:2"}, "warning dscp_unmapped", "several"),
    ({QOS: PFC}, "warning dscp_unmapped", "dcb app show dev eth2"),
    ({QOS: "Priority trust state: pcp\n enabled 0 0 0 1 0 0 0 0"}, "warning dscp_untrusted", "--trust dscp"),
    ({QOS: DCB + "dscp-prio 24:3\nGlobal tclass=96"}, "warning tos_forced", "DSCP 24"),
    ({QOS: DCB + "Global tclass=106"}, None, ""),
    ({QOS: None}, "info unknown", "dcb pfc show dev eth2"),
    ({"sys/class/net/eth2/ecn/roce_rp/enable/3": "0"}, "warning ecn_off", "priority 3"),
    ({QOS: DCB + "/sys/class/net/eth2/ecn/roce_np/enable/3 = 0"}, "warning ecn_off", "priority 3"),
    ({STATISTICS: ETHTOOL + "tx_pause_storm_error_events: 2"}, "error pause_storm", "2 errors"),
    ({STATISTICS: ETHTOOL + "tx_global_pause: 7"}, "warning link_pause", "ethtool -A eth2"),
    ({STATISTICS: ETHTOOL + "tx_prio3_pause: 50000"}, "warning pfc_pauses", "sent 50000"),
    ({STATISTICS: ETHTOOL + "tx_prio3_pause: 5000"}, "info pfc_pauses", "carries orders"),
    ({STATISTICS: ETHTOOL + "rx_prio3_buf_discard: 4"}, "warning roce_drops", "4 packets"),
    ({STATISTICS: ETHTOOL + "rx_prio0_discards: 4"}, None, ""),
    ({STATISTICS: ETHTOOL + "rx_crc_errors_phy: 4"}, "warning frames_damaged", "cable"),
    ({f"{IB}/rate": "fast"}, "warning unreadable", "mlx5_0/ports/1/rate"),
    ({f"{IB}/state": link("state")}, "warning unreadable", "mlx5_0/ports/1/state"),
    ({"sys/class/infiniband/gone0": link("../../devices/gone")}, "warning unreadable", "gone0"),
]


@pytest.mark.parametrize(("change", "expected", "part"), CASES)
def test_one_change_gives_one_finding(tmp_path, change, expected, part):
    is_options = isinstance(change, list)
    root = write_tree(tmp_path, None if is_options else change)
    report = doctor(root, *(change if is_options else []), status=int(bool(expected) and "info" not in expected))
    assert faults(report) == ({expected} if expected else set())
    if expected:
        assert part in said(report, expected.split()[1])
    assert all(each["fix"] for each in report["findings"] if each["severity"] != "info")


def test_every_finding_is_tested_and_in_the_manual():
    code = "".join(path.read_text() for path in (SOURCE / "src/fabric/host").glob("*.c"))
    ids = set(re.findall(r'(?:INFO\(|WARN\(|FAIL\(|findings_add\([^,]+,\s*)"(\w+)"', code))
    manual, tests = (SOURCE / "docs/doctor.md").read_text(), Path(__file__).read_text()
    assert len(ids) > 30
    assert [each for each in ids if f"`{each}`" not in manual or f'{each}"' not in tests] == []


def test_sound_host(tmp_path):
    report = doctor(write_tree(tmp_path), status=0)
    assert {each["id"] for each in report["findings"]} == SOUND
    infiniband, roce = report["ports"]
    assert infiniband["counters"]["port_xmit_data"] == {"state": "counting", "value": 32159632}
    assert (roce["gid_index"], roce["gid"], roce["mtu"]) == (10, "10.16.0.5", 2048)
    assert report["orders"] == {"dscp": 26, "priority": 3}
    assert re.search(r"mlx5_0/1 +ACTIVE +InfiniBand +100 +4096", tickwire("doctor", "--root", tmp_path).stdout)


@pytest.mark.parametrize(("text", "rate"), [("0 GB/sec", 0), ("2.5 Gb/sec (1X SDR)", 2.5), ("10 Gb/sec (4X)", 10)])
def test_rates(tmp_path, text, rate):
    assert doctor(write_tree(tmp_path, {f"{ROCE}/rate": text}), status=0)["ports"][1]["rate_gbps"] == rate


def test_a_service_ignores_limits_conf(tmp_path):
    changes = {"etc/security/limits.conf": "* - memlock unlimited", UNIT: "[Service]\nLimitMEMLOCK=65536"}
    text = said(doctor(write_tree(tmp_path, changes)), "memlock_low")
    assert all(part in text for part in ("64 KiB", "tickwire-core.service:2", "LimitMEMLOCK=infinity"))


def test_the_line_that_limits_a_login_is_named(tmp_path):
    changes = {
        "proc/self/limits": limits(65536),
        "etc/security/limits.conf": "@tickwire - memlock unlimited",
        "etc/security/limits.d/a.conf": "@tickwire soft memlock 64\n* - memlock unlimited\nother - memlock 1",
    }
    assert "limits.d/a.conf:1 sets it" in said(doctor(write_tree(tmp_path, changes)), "memlock_low")


def test_cores_come_from_the_cluster_file(tmp_path):
    root, path = write_tree(tmp_path / "root", {"proc/88/comm": "irqbalance"}), tmp_path / "cluster.ini"
    pins = "[process core-a]\ncpu = 1\n[process core-b]\ncpu = 3\nlauncher = ssh b\n[process core-c]\ncpu = {}\n"
    example = (SOURCE / "examples/cluster/cluster.ini").read_text()
    path.write_text(example + pins.format(2))
    report = doctor(root, "--cluster", path)
    assert report["cores"] == [1, 2]
    assert {"warning core_shared", "warning irq_on_core", "warning irqbalance"} <= faults(report)
    assert doctor(root, "--cluster", path, "--process", "core-b", status=0)["cores"] == [3]
    assert "nearest is core-" in tickwire("doctor", "--cluster", path, "--process", "core-x", status=2).stderr
    path.write_text(example + pins.format(1))
    assert "core-c has cpu = 1" in tickwire("doctor", "--cluster", path, status=2).stderr


def test_no_link_leads_out_and_no_pipe_hangs(tmp_path):
    outside = tmp_path / "outside"
    outside.write_text("private")
    changes = {f"{CARD}/fw_ver": link(outside), CLOCK: link("../" * 6 + "outside"), "proc/meminfo": None}
    root = write_tree(tmp_path / "root", changes)
    os.mkfifo(root / "proc/meminfo")
    report = doctor(root)
    assert "private" not in str(report)
    assert all(part in said(report, "unreadable") for part in ("fw_ver", "outside the tree", "not a plain file"))
    assert len(report["ports"]) == 2


def test_names_stay_out_of_commands(tmp_path):
    changes = {f"{ROCE}/gid_attrs/ndevs/0": "a;reboot", f"{ROCE}/gids/10": None}
    assert not any("reboot" in each["fix"] for each in doctor(write_tree(tmp_path, changes))["findings"])


def test_a_copy_gives_the_same_report_and_holds_no_secret(tmp_path):
    changes = {
        UNIT: link("/opt/core.service"),
        "opt/core.service": "Environment=KEY=hunter2 \\\n LimitMEMLOCK=hunter2\nLimitMEMLOCK=64K\n",
        "etc/security/limits.conf": "# memlock hunter2\n* - memlock 64 # hunter2",
        "proc/9/comm": "hunter2",
        "proc/cmdline": "password=hunter2",
        "proc/irq/40/smp_affinity_list": "2",
        QOS: "Password: hunter2\n" + DCB,
    }
    root, copy = write_tree(tmp_path / "root", changes), tmp_path / "copy"
    report = doctor(root, "--cores", "2", "--save", copy)
    assert faults(report) == {"error memlock_low", "warning irq_on_core"}
    assert doctor(copy) == report
    for path in copy.rglob("*"):
        assert path.resolve().is_relative_to(copy.resolve())
        assert not path.is_file() or "hunter2" not in path.read_text()
    assert "not empty" in tickwire("doctor", "--save", copy, status=2).stderr


@pytest.mark.parametrize(
    ("options", "part"),
    [
        (["--root", "absent"], "No such file"),
        (["--root", "."], "neither sys/ nor proc/"),
        (["--root", "cut.txt"], "unpack"),
        (["--root", ".", "--jitter"], "live host"),
        (["--cores", "3-1"], "--cores"),
        (["--rate", "EDR"], "Gb/s"),
        (["--qos", "cut.txt"], "cut.txt:2: PFC's 'enabled' row has 3 values"),
        (["--qos", "two.txt"], "one interface"),
        (["--ethtool", "cut.txt"], "no line of it is from ethtool"),
    ],
)
def test_bad_input(tmp_path, options, part):
    (tmp_path / "cut.txt").write_text("PFC configuration:\n enabled 0 0 0")
    (tmp_path / "two.txt").write_text(PFC + PFC.replace("3:on", "3:off"))
    assert part in tickwire("doctor", *options, status=2, cwd=tmp_path).stderr


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gbk"])
def test_output_as_people_save_it(tmp_path, encoding):
    text = "网卡\n[root@a ~]# dcb pfc show dev eth2\n" + DCB.upper().replace("3:ON", "\x1b[1m3：ON\x1b[0m")  # noqa: RUF001
    (tmp_path / "qos.txt").write_text(text, encoding=encoding, newline="\r\n")
    root = write_tree(tmp_path / "root", {QOS: None})
    assert "priority 3" in said(doctor(root, "--qos", tmp_path / "qos.txt", status=0), "pfc_on")


def test_jitter_sees_a_stall():
    core = max(os.sched_getaffinity(0))
    command = [PROGRAM, "doctor", "--json", "--jitter", "--duration", "300ms", "--cores", f"{core},1023"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as child:
        while child.poll() is None and not select.select([child.stdout], [], [], 0.002)[0]:
            child.send_signal(signal.SIGSTOP)
            time.sleep(0.02)
            child.send_signal(signal.SIGCONT)
        report = json.load(child.stdout)
    (measured,) = report["jitter"]
    assert measured["core"] == core
    assert measured["stalled_ns"] >= measured["max_ns"] > 1_000_000
    assert {"warning jitter", "warning jitter_unknown"} <= faults(report)


def real_host(tmp_path, name, status=1):
    with tarfile.open(shared(f"data/sysfs/{name}.tar.gz")) as archive:
        archive.extractall(tmp_path)
    report = doctor(tmp_path / name, "--save", tmp_path / "copy", status=status)
    assert doctor(tmp_path / "copy", status=status) == report
    return report, {f"{port['device']}/{port['port']}": port for port in report["ports"]}


def counters(port, state):
    return [name for name, counter in port["counters"].items() if counter["state"] == state]


def test_real_h100(tmp_path):
    report, ports = real_host(tmp_path, "gpud-h100")
    kinds = sorted((port["link_layer"], port["rate_gbps"]) for port in ports.values())
    assert kinds == [("Ethernet", 200)] + [("InfiniBand", 400)] * 8
    assert "mlx5_1/1 link_downed is saturated" in said(report, "counter_saturated")
    assert not said(report, "firmware_differs") + said(report, "port_slow")


def test_real_mlx4(tmp_path):
    report, ports = real_host(tmp_path, "hwloc-mlx4")
    assert [(port["state"], port["rate_gbps"], port["numa_node"]) for port in ports.values()] == [("ACTIVE", 56, 1)]
    assert ports["mlx4_0/1"]["counters"]["port_xmit_data"]["value"] == 32159632
    assert "scif0" in said(report, "unreadable")
    assert said(report, "pcie_unknown")
    assert "governor" not in said(report, "governor") + said(report, "unknown")


def test_real_qib(tmp_path):
    report, ports = real_host(tmp_path, "hwloc-qib")
    port = ports["qib0/1"]
    assert (port["state"], port["rate_gbps"], port["firmware"]) == ("ACTIVE", 40, None)
    assert len(counters(port, "saturated")) == 4
    assert "fw_ver" in said(report, "unknown")


def test_real_node_exporter(tmp_path):
    report, ports = real_host(tmp_path, "node_exporter")
    assert len(ports) == 3
    assert len(counters(ports["i40iw0/1"], "unavailable")) == 17
    assert ports["i40iw0/1"]["counters"]["link_downed"]["value"] is None
    assert "powersave" in said(report, "governor")


def test_real_rxe(tmp_path):
    report, ports = real_host(tmp_path, "rxe", status=0)
    assert (ports["rxe0/1"]["gid_index"], ports["rxe0/1"]["rate_gbps"]) == (1, 2.5)
    assert "10.77.0.2" in said(report, "gid_routable")


def test_real_mlnx_qos(tmp_path):
    root, path = write_tree(tmp_path), shared("data/nic/mlnx_qos-dscp-pfc3-2018.txt")
    assert "DSCP 26 and priority 3" in said(doctor(root, "--qos", path, status=0), "pfc_on")
    assert "DSCP 48 and priority 6" in said(doctor(root, "--qos", path, "--dscp", 48), "pfc_off")
    report = doctor(root, "--qos", shared("data/nic/mlnx_qos-filtered-pfc5.txt"))
    assert report["orders"] == {"dscp": 40, "priority": 5}
    assert faults(report) == {"warning tos_forced", "info dscp_assumed"}


@pytest.mark.parametrize(
    ("changes", "rate", "advice"),
    [
        ({}, 200, None),
        ({f"{NET}/eth4/operstate": "down"}, 100, "every member of eth2"),
        ({f"{NET}/eth2/bonding/mode": "active-backup 1"}, 100, "802.3ad"),
    ],
)
def test_a_bond_has_the_rate_of_the_members_that_carry_traffic(tmp_path, changes, rate, advice):
    root = write_tree(tmp_path / "host", {**BOND, f"{IB}/rate": "200 Gb/sec (4X HDR)", **changes})
    report = doctor(root, "--rate", 200, "--save", tmp_path / "saved", status=1 if advice else 0)
    assert report["ports"][1]["rate_gbps"] == rate
    assert advice in said(report, "port_slow") if advice else not faults(report)
    assert doctor(tmp_path / "saved", "--rate", 200, status=1 if advice else 0) == report


WIRE, WIRE_CARD, PAGES = (
    "sys/class/net/wire0",
    "sys/bus/pci/devices/0000:af:00.0",
    "sys/kernel/mm/hugepages/hugepages-2048kB",
)
XDP, DPDK = "network = xdp\ninterface = wire0\n", "network = dpdk\ninterface = wire0\ndpdk = -a af:00.0\n"
UNPRIVILEGED = {"proc/self/status": "CapEff:\t0000000000000000"}
FIT_FOR_BYPASS = {
    f"{WIRE}/type": "1",
    f"{WIRE}/mtu": "1500",
    f"{WIRE}/flags": "0x1003",
    f"{WIRE}/tun_flags": "0x1802",
    f"{WIRE}/device/uevent": "DRIVER=ice",
    f"{WIRE}/queues/rx-0/rps_cpus": "0",
    f"{WIRE_CARD}/uevent": "DRIVER=vfio-pci",
    f"{PAGES}/nr_hugepages": "128",
    "proc/net/protocols": "protocol size\nXDP 1024\nTCP 2304",
    "proc/self/status": "Name:\ttickwire\nCapEff:\t000000c000003000",
}


def queues(count):
    return {f"{WIRE}/queues/rx-{index}/rps_cpus": "0" for index in range(count)}


@pytest.mark.parametrize(
    ("keys", "changes", "expected", "part"),
    [
        (XDP, {}, None, ""),
        (DPDK, {}, None, ""),
        (XDP, UNPRIVILEGED, "warning bypass_privilege", "AmbientCapabilities"),
        (
            DPDK,
            UNPRIVILEGED | {f"{UNITS}/tickwire@gateway.service.d/a.conf": "AmbientCapabilities=CAP_NET_ADMIN"},
            None,
            "",
        ),
        (XDP, {WIRE: None}, "error bypass_interface", "no such interface"),
        (XDP, {f"{WIRE}/type": "32"}, "error bypass_interface", "not an Ethernet"),
        (XDP, {f"{WIRE}/mtu": "9000"}, "error bypass_interface", "ip link set wire0 mtu 1500"),
        (XDP, {f"{WIRE}/flags": "0x1002"}, "error bypass_interface", "ip link set wire0 up"),
        (XDP, {f"{WIRE}/master/type": "1"}, "error bypass_interface", "bond"),
        (DPDK, {f"{WIRE}/tun_flags": None}, "error bypass_interface", "ip tuntap add"),
        (f"{XDP}[process feed]\n{XDP}", {}, "error bypass_shared", "gateway and feed"),
        (XDP, {"proc/net/protocols": "protocol size\nTCP 2304"}, "error xdp_missing", "CONFIG_XDP_SOCKETS"),
        (XDP, queues(3), "info xdp_queues", "ethtool -L wire0"),
        (XDP, queues(17), "error xdp_queues", "17 receive queues"),
        (XDP, {f"{WIRE}/device/uevent": "DRIVER=e1000e"}, "info xdp_copies", "e1000e"),
        (f"{XDP}xdp_mode = generic\n", {}, "info xdp_copies", "generic"),
        (DPDK, {f"{WIRE_CARD}/uevent": "DRIVER=ice"}, "error dpdk_card", "--bind vfio-pci 0000:af:00.0"),
        (DPDK, {WIRE_CARD: None}, "error dpdk_card", "no such PCI device"),
        (DPDK, {f"{PAGES}/nr_hugepages": "0"}, "error dpdk_huge_pages", "vm.nr_hugepages"),
        (DPDK.replace("-a af:00.0", "--no-huge --vdev=net_memif"), {PAGES: None}, "info dpdk_virtual", "not a card"),
    ],
)
def test_a_host_that_bypasses_the_kernel(tmp_path, keys, changes, expected, part):
    root = write_tree(tmp_path / "root", FIT_FOR_BYPASS | changes)
    with Platform(tmp_path) as platform:
        path = platform.write()
        text = re.sub(r"\[process (gateway|feed)\]\nspin = 0\n", "", path.read_text())
        path.write_text(f"{text}[process gateway]\n{keys}")
    status = int(bool(expected) and not expected.startswith("info"))
    report = doctor(root, "--cluster", path, "--save", tmp_path / "copy", status=status)
    assert faults(report) == ({expected} if expected else set())
    assert not expected or part in said(report, expected.split()[1])
    assert faults(doctor(tmp_path / "copy", "--cluster", path, status=status)) == faults(report)


def test_a_program_without_its_bypass_module(tmp_path):
    with Platform(tmp_path) as platform:
        platform.sections["process gateway"] = {"network": "xdp", "interface": "absent"}
        command = [shutil.copy(PROGRAM, tmp_path), "doctor", "--cluster", platform.write(), "--json"]
        report = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)
    assert "built without xdp" in said(report, "bypass_module")
