"""The commands and the cluster file's keys, as describe.c prints them. An absent text is empty."""

import json
import subprocess
from typing import TYPE_CHECKING, List, Tuple

if TYPE_CHECKING:
    from typing import TypedDict
else:
    TypedDict = dict


class Option(TypedDict):
    name: str
    value: str
    help: str
    repeats: bool


class Command(TypedDict):
    name: str
    operands: str
    summary: str
    details: str
    example: str
    options: List[Option]


class Key(TypedDict):
    name: str
    form: str
    help: str
    default: str
    range: str
    required: bool


class Section(TypedDict):
    name: str
    help: str
    keys: List[Key]


def read(describe: str) -> Tuple[List[Command], List[Section]]:
    tables = json.loads(subprocess.check_output([describe]))
    return tables["commands"], tables["sections"]
