"""The pages of the program: tickwire(1), one for each command and each group of commands, and tickwire-cluster(5)."""

from itertools import groupby
from typing import Dict, List

from package.roff import Page, bold, escape, italic, prose, reference
from package.tables import Command, Key, Section

CLUSTER_PAGE = ("tickwire-cluster", 5)
STATUSES = {
    "0": "All is well.",
    "1": "A check failed.",
    "2": "Bad usage, or input that cannot be read. The cause is on standard error.",
}


def page_name(command: str) -> str:
    return "-".join(["tickwire", *command.split()])


def lower_first(text: str) -> str:
    return text[0].lower() + text[1:]


def list_commands(page: Page, commands: List[Command]) -> None:
    page.heading("COMMANDS")
    for command in commands:
        page.item(reference(page_name(command["name"]), 1), escape(command["summary"] + "."))


def list_statuses(page: Page) -> None:
    page.heading("EXIT STATUS")
    for status, meaning in STATUSES.items():
        page.item(bold(status), escape(meaning))


def main_page(commands: List[Command]) -> Page:
    page = Page(["tickwire"], 1, "a low-latency trading stack for futures")
    page.heading("SYNOPSIS")
    page.paragraph(f"{bold('tickwire')} {italic('COMMAND')} [{italic('options')}]")
    page.heading("DESCRIPTION")
    page.paragraph(
        "Tickwire takes a strategy's orders through login, risk checks and a replicated journal to an exchange, over\n"
        "shared memory, RDMA or TCP. It also plans and checks the network and the hosts under it."
    )
    page.paragraph(
        f"{bold('tickwire run')} replays a generated day, and needs no file and no privilege.\n"
        f"{bold('tickwire init')} writes a cluster of your own. Every command takes {bold('--help')}.\n"
        f"With {bold('--json')}, standard output is one JSON document."
    )
    list_commands(page, commands)
    list_statuses(page)
    page.see_also(
        [CLUSTER_PAGE, ("tickwire-msg", 3), ("tickwire-trader", 3), ("tickwire-market", 3), ("tickwire-venue", 3)]
    )
    page.paragraph(f"The whole manual is in {italic('share/doc/tickwire')}, under the prefix of the installation.")
    return page


def group_page(group: str, commands: List[Command]) -> Page:
    page = Page([page_name(group)], 1, f"the {group} commands")
    page.heading("SYNOPSIS")
    page.paragraph(f"{bold('tickwire ' + group)} {italic('COMMAND')} [{italic('options')}]")
    list_commands(page, commands)
    page.see_also([("tickwire", 1)])
    return page


def command_page(command: Command) -> Page:
    page = Page([page_name(command["name"])], 1, lower_first(command["summary"]))
    page.heading("SYNOPSIS")
    usage = [bold("tickwire " + command["name"]), command["operands"] and italic(command["operands"])]
    page.paragraph(" ".join(filter(None, [*usage, f"[{italic('options')}]"])))
    page.heading("DESCRIPTION")
    page.paragraph(escape(command["summary"] + "."))
    for is_code, lines in groupby(filter(None, command["details"].splitlines()), lambda line: line.startswith(" ")):
        if is_code:
            page.code("\n".join(lines))
        else:
            page.paragraph(escape("\n".join(lines)))
    page.heading("OPTIONS")
    for option in command["options"]:
        label = bold("--" + option["name"]) + (" " + italic(option["value"]) if option["value"] else "")
        page.item(label, escape(option["help"] + (" (may be repeated)" if option["repeats"] else "")))
    page.item(f"{bold('-h')}, {bold('--help')}", "print the usage, the options and an example")
    list_statuses(page)
    page.heading("EXAMPLE")
    page.code(command["example"])
    reads_cluster = "CLUSTER" in command["operands"] or "cluster file" in command["summary"]
    page.see_also([("tickwire", 1), *([CLUSTER_PAGE] if reads_cluster else [])])
    return page


def describe_key(key: Key) -> str:
    notes = [key["required"] and "Required", key["range"], key["default"] and f"The default is {key['default']}"]
    return escape(" ".join(f"{each}." for each in [key["help"], *notes] if each))


def cluster_page(sections: List[Section]) -> Page:
    page = Page([CLUSTER_PAGE[0], "cluster.ini"], 5, "the roles, processes and links of a Tickwire cluster")
    page.heading("DESCRIPTION")
    for text in (
        "A cluster file says which roles there are, which process each runs in, and the URLs that join them.\n"
        "`tickwire init` writes one to start from.",
        "It is an INI file. A heading is a kind of section and, if there are several of that kind, a name:\n"
        "`[core main]`. Kinds and keys take any letter case. A comment starts with ; or #, at the start of a line or\n"
        "after a space. A value that needs those is written as a JSON string. A mistake is refused with its line.",
    ):
        page.paragraph(prose(text))
    for form, meaning in {
        "PATH": "starts at the folder of the cluster file.",
        "DURATION": "is a number with ns, us, ms or s.",
        "SIZE": "is a number of bytes, or a number with K, M or G.",
        "URL": "is shm://NAME, rdma://HOST:PORT or tcp://HOST:PORT. A feed has udp:// in place of tcp://, and a\n"
        "multicast group for its host. Options follow as a query, such as ?wait=spin.",
    }.items():
        page.item(italic(form), escape(meaning))
    page.heading("SECTIONS")
    for section in sections:
        page.heading(f"[{section['name']}]", "SS")
        page.paragraph(escape(section["help"]))
        for key in section["keys"]:
            page.item(f"{bold(key['name'])} = {italic(key['form'])}", describe_key(key))
    page.see_also([("tickwire-init", 1), ("tickwire-node", 1), ("tickwire-run", 1)])
    page.paragraph(f"{italic('share/doc/tickwire/docs/cluster.md')} also describes the accounts and positions files.")
    return page


def pages(commands: List[Command], sections: List[Section]) -> List[Page]:
    groups: Dict[str, List[Command]] = {}
    for command in commands:
        if " " in command["name"]:
            groups.setdefault(command["name"].split()[0], []).append(command)
    return [
        main_page(commands),
        *(group_page(*each) for each in groups.items()),
        *map(command_page, commands),
        cluster_page(sections),
    ]
