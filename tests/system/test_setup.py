"""scripts/setup.sh on a system with dnf, against stand-ins for rpm and dnf."""

import re
import shutil

from harness import SOURCE
from install_kit import output

SETUP = SOURCE / "scripts/setup.sh"


def test_dnf_is_asked_only_for_what_is_missing(tmp_path):
    stand_ins = {"rpm": "! [[ $* =~ $ABSENT ]]", "dnf": 'echo "dnf $*"', "id": "echo 0"}
    for name, code in stand_ins.items():
        (tmp_path / name).write_text(f"#!{shutil.which('bash')}\n{code}\n")
        (tmp_path / name).chmod(0o755)
    said = output(SETUP, "build", "package", "test", env={"PATH": tmp_path, "ABSENT": "sodium|rpm-build"})
    assert re.findall(r"^dnf install (?:-\S+ )*(.*)", said, re.MULTILINE) == ["libsodium-devel rpm-build"]
    assert output(SETUP, "build", env={"PATH": tmp_path, "ABSENT": "nothing"}) == ""


def test_the_manual_has_the_same_packages_and_every_library_has_both_names():
    names = output(SETUP, "--list-dnf", "build").split()
    manual = (SOURCE / "docs/install.md").read_text().replace("\\\n", "")
    assert re.search(r"dnf install (gcc .*)", manual)[1].split() == names
    debian = {name for name in output(SETUP, "--list", "build").split() if name.endswith("-dev")}
    # gcc brings glibc's headers, and rdma-core is one package.
    apart = {name for name in debian if not re.match("libc6|libib|librdmacm", name)}
    assert len(apart) + 1 == sum(name.endswith("-devel") for name in names)
