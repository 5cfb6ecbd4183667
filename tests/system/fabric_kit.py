"""Plans and saved fabrics for the tests of 'fabric check' and 'fabric drill'."""

import csv
import json
import re

from harness import tickwire

ROLES = ["core", "market", "gateway", "strategy", "front", "storage"]


class Plan:
    """A folder from 'fabric plan', for two management hosts and others of every role."""

    def __init__(self, folder, hosts, *options):
        rows = [("management" if i < 2 else ROLES[i % len(ROLES)], i + 1) for i in range(hosts)]
        lines = [f"{role}{i},{role},0x0002c903{i:06x}01\n" for role, i in rows]
        (folder / "nodes.csv").write_text("host,role,port_guid\n" + "".join(lines))
        self.folder = folder / "plan"
        tickwire("fabric", "plan", folder / "nodes.csv", "--out", self.folder, *options)
        self.topology = self.folder / "ibsim.topo"
        self.master, self.standby = (
            m["sim_id"] for m in json.loads((self.folder / "plan.json").read_text())["managers"]
        )
        self.cables = list(csv.DictReader((self.folder / "cables.csv").read_text("utf-8-sig").splitlines()))

    def cable(self, host):
        """The switch and port that the host is planned for."""
        return next((row["to"], int(row["to_port"])) for row in self.cables if row["from"] == host)

    def edit(self, name, pattern, replacement):
        path = self.folder / name
        text, count = re.subn(pattern, replacement, path.read_text(), count=1, flags=re.MULTILINE)
        assert count, f"{name} has no {pattern}"
        path.write_text(text)

    def start_managers(self, fabric, until="SUBNET UP"):
        master = fabric.start_manager(self.master, self.folder, until=until)
        return master, fabric.start_manager(self.standby, self.folder / "standby", until="Entering STANDBY state")


def ids(report):
    return sorted(finding["id"] for finding in report["findings"])


def places(report, fault_id):
    return [fault["place"] for fault in report["faults"] if fault["id"] == fault_id]


def saved_tree(leaves, hosts, spines):
    """What ibnetdiscover prints for a fat tree with one cable from each leaf to each spine."""
    nodes = {f"spine{s}": [] for s in range(spines)}
    for leaf in range(leaves):
        name = f"leaf{leaf}"
        nodes[name] = [(f"host{leaf}-{h}", 1) for h in range(hosts)] + [(f"spine{s}", leaf + 1) for s in range(spines)]
        nodes |= {f"host{leaf}-{h}": [(name, h + 1)] for h in range(hosts)}
        for s in range(spines):
            nodes[f"spine{s}"].append((name, hosts + s + 1))
    lids = {name: lid for lid, name in enumerate(nodes, 1)}

    def node_id(name):
        return f'"{"H" if name.startswith("host") else "S"}-{lids[name] << 8:016x}"'

    lines = []
    for name, ports in nodes.items():
        is_host = name.startswith("host")
        own = "" if is_host else f" base port 0 lid {lids[name]} lmc 0"
        lines.append(f'\n{"Ca" if is_host else "Switch"}\t{len(ports)} {node_id(name)}\t\t# "{name}"{own}')
        guid, lid = (f"({lids[name] << 8 | 1:x}) ", f"lid {lids[name]} lmc 0 ") if is_host else ("", "")
        for i, (far, port) in enumerate(ports, 1):
            lines.append(f'[{i}]{guid}\t{node_id(far)}[{port}]\t\t# {lid}"{far}" lid {lids[far]} 4xEDR')
    return "\n".join(lines) + "\n"
