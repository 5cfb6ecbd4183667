"""The bash completion: the command tables as two arrays, and then completion.bash."""

import shlex
from pathlib import Path
from typing import Dict, List

from package.tables import Command


def array(name: str, items: Dict[str, str]) -> str:
    rows = "".join(f"\t[{shlex.quote(key)}]={shlex.quote(value)}\n" for key, value in items.items())
    return f"declare -gA {name}=(\n{rows})\n"


def script(commands: List[Command]) -> str:
    operands = {command["name"]: command["operands"] for command in commands}
    options = {f"{each['name']} --{option['name']}": option["value"] for each in commands for option in each["options"]}
    options.update({f"{name} --help": "" for name in operands})
    logic = Path(__file__).with_suffix(".bash").read_text(encoding="utf-8")
    return array("_tickwire_operands", operands) + array("_tickwire_options", options) + "\n" + logic
