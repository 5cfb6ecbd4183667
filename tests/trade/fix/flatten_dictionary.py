"""Prints a QuickFIX XML dictionary as plain lines, with its components expanded, for test_acceptance.c.

field TAG FORMAT [VALUE...]
header|trailer|message TYPE, then members: TAG, with ! if it is required and { ... } around a group's members
"""

import sys
from xml.etree import ElementTree

# In the order of fix_format. Any other type is text.
FORMATS = [
    [],
    ["CHAR", "BOOLEAN"],
    ["INT", "LENGTH", "SEQNUM", "NUMINGROUP"],
    ["FLOAT", "QTY", "PRICE", "PRICEOFFSET", "AMT", "PERCENTAGE"],
    ["UTCTIMESTAMP"],
    ["MULTIPLEVALUESTRING"],
]

root = ElementTree.parse(sys.argv[1]).getroot()
tags = {field.get("name"): field.get("number") for field in root.find("fields")}
components = {component.get("name"): component for component in root.find("components")}


def members(parent, may_require=True):
    for child in parent:
        required = may_require and child.get("required") == "Y"
        if child.tag == "component":
            yield from members(components[child.get("name")], required)
            continue
        yield tags[child.get("name")] + "!" * required
        if child.tag == "group":
            yield from ["{", *members(child), "}"]


for field in sorted(root.find("fields"), key=lambda field: int(field.get("number"))):
    form = next((index for index, names in enumerate(FORMATS) if field.get("type") in names), 0)
    print("field", field.get("number"), form, *(value.get("enum") for value in field))
for part in ("header", "trailer"):
    print(part, "-", *members(root.find(part)))
for message in root.find("messages"):
    print("message", message.get("msgtype"), *members(message))
