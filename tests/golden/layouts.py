"""Where each field of a struct lies, and what each enum constant is, as the compiler's debugging data has it."""

import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

FORMAT_MARK = re.compile(r"^ASSERT_SIZE\((\w+),", re.MULTILINE)
# Enums whose values are stored. The formats' own fields are plain integers, so nothing else names them.
STORED_ENUMS = {
    "day_hours_id", "exchange_id", "fee_kind", "fix_phase", "freeze_basis", "limit_id", "limit_scope", "margin_basis",
    "partition_record_type", "plugin_message_kind", "record_type", "recovery_outcome", "ring_name",
    "venue_command_kind", "venue_protocol", "venue_report_kind",
}  # fmt: skip
COUNTING = re.compile(r"_(COUNT|KINDS|BASES)$")
SPARE = re.compile(r"reserved|padding|unused")


class Types:
    """The types of some C text. DWARF 4 has no _Atomic, whose fields abidw would leave out."""

    def __init__(self, source, text, scratch):
        scratch.with_suffix(".c").write_text(f"{text}\nvoid probe(void) {{}}\n")
        options = [
            "-std=gnu11",
            "-D_GNU_SOURCE",
            "-w",
            "-gdwarf-4",
            "-gstrict-dwarf",
            "-fno-eliminate-unused-debug-types",
        ]
        folders = [f"-I{folder}" for folder in (source, source / "src", source / "include")]
        probe = scratch.with_suffix(".so")
        subprocess.run(
            ["cc", *options, *folders, "-fPIC", "-shared", scratch.with_suffix(".c"), "-o", probe], check=True
        )
        dump = subprocess.run(["abidw", "--load-all-types", probe], capture_output=True, check=True).stdout
        nodes = [node for node in ElementTree.fromstring(dump).iter() if "id" in node.attrib]
        self.by_id = {node.get("id"): node for node in nodes}
        self.by_name = {node.get("name"): node for node in nodes if node.tag == "typedef-decl"}

    def resolve(self, node):
        while node.tag in ("typedef-decl", "qualified-type-def"):
            node = self.by_id[node.get("type-id")]
        return node

    def spell(self, node):
        node = self.resolve(node)
        inner = self.by_id.get(node.get("type-id"))
        if node.tag == "array-type-def":
            return self.spell(inner) + "".join(f"[{each.get('length')}]" for each in node.iter("subrange"))
        if node.tag == "pointer-type-def":
            return self.spell(inner) + "*"
        if node.tag == "function-type":
            *parameters, result = [self.spell(self.by_id[each.get("type-id")]) for each in node]
            return f"{result}({', '.join(parameters)})"
        return "struct" if node.get("name").startswith("__anonymous") else node.get("name")

    def fields(self, node, path, start=0):
        """Each innermost field's path, offset, size and type. An array of structs gives those of its first."""
        node = self.resolve(node)
        size = int(node.get("size-in-bits", 0)) // 8 or 4
        element = self.resolve(self.by_id[node.get("type-id")]) if node.tag == "array-type-def" else node
        if element.tag not in ("class-decl", "union-decl"):
            yield path, start, size, self.spell(node)
        elif element is not node:
            step = int(element.get("size-in-bits")) // 8
            yield from self.fields(element, f"{path}[]", start)
            yield f"{path}[rest]", start + step, size - step, f"{size // step - 1} more"
        else:
            for member in node.findall("data-member"):
                field = member.find("var-decl")
                inner = ".".join(filter(None, (path, field.get("name"))))
                offset = start + int(member.get("layout-offset-in-bits", 0)) // 8
                yield from self.fields(self.by_id[field.get("type-id")], inner, offset)

    def facts(self, name):
        node = self.resolve(self.by_name[name])
        if node.tag == "enum-decl":
            constants = [(each.get("name"), each.get("value")) for each in node.iter("enumerator")]
            return {f"{constant} = {value}" for constant, value in constants if not COUNTING.search(constant)}
        fields = self.fields(node, name)
        return {f"{path} at {offset}: {kind}" for path, offset, _, kind in fields if not SPARE.search(path)}

    def holes(self, name):
        """The offsets that no field covers, which would carry whatever the memory held."""
        node = self.resolve(self.by_name[name])
        covered = {at for _, offset, size, _ in self.fields(node, name) for at in range(offset, offset + size)}
        return sorted(set(range(int(node.get("size-in-bits")) // 8)) - covered)


def read_formats(source, scratch):
    """The constants of STORED_ENUMS, and the structs that ASSERT_SIZE marks and that have holes."""
    files = sorted(path for path in (source / "src").rglob("*.[ch]") if FORMAT_MARK.search(path.read_text()))

    def read(index):
        path = files[index]
        types = Types(source, f'#include "base/common.h"\n#include "{path}"', scratch / f"probe{index}")
        text, layer = path.read_text(), path.relative_to(source / "src").parts[0]
        facts = {fact for name in STORED_ENUMS.intersection(types.by_name) for fact in types.facts(name)}
        return facts, {f"{layer} {name}" for name in FORMAT_MARK.findall(text) if types.holes(name)}

    with ThreadPoolExecutor(2) as pool:
        found = list(pool.map(read, range(len(files))))
    return set().union(*(facts for facts, _ in found)), set().union(*(holed for _, holed in found))


def renumbered(path, facts):
    """The released constants that have another value now. One may take a new name, or go."""
    now = dict(fact.split(" = ") for fact in facts)
    kept = dict(line.split(" = ") for line in path.read_text().splitlines())
    assert kept.keys() & now.keys(), f"no constant of {path} was found"
    return sorted(name for name, value in kept.items() if now.get(name, value) != value)
