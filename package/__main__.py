"""python3 -m package OUT VERSION [DESCRIBE]: writes OUT/man and, given the describe program, OUT/bash-completion."""

import os
import shutil
import subprocess
import sys
from datetime import datetime, timezone
from pathlib import Path
from typing import Optional

from package import completion, library_pages, program_pages, tables

SOURCE = Path(__file__).resolve().parents[1]


def release_date() -> str:
    """The last commit's, so that a commit always gives the same pages."""
    seconds = os.environ.get("SOURCE_DATE_EPOCH")
    if not seconds and shutil.which("git"):
        command = ["git", "-C", str(SOURCE), "log", "-1", "--format=%ct"]
        seconds = subprocess.run(
            command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, encoding="ascii", check=False
        ).stdout
    moment = float(seconds or (SOURCE / "CMakeLists.txt").stat().st_mtime)
    return datetime.fromtimestamp(moment, timezone.utc).strftime("%Y-%m-%d")


def main(out: Path, version: str, describe: Optional[str]) -> None:
    pages = library_pages.pages(SOURCE / "include/tickwire")
    files = {}
    if describe:
        commands, sections = tables.read(describe)
        pages += program_pages.pages(commands, sections)
        files["bash-completion/completions/tickwire"] = completion.script(commands)
    date = release_date()
    for page in pages:
        files.update(page.files(version, date))
    shutil.rmtree(out, ignore_errors=True)
    for name, text in files.items():
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        (out / name).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], sys.argv[3] if len(sys.argv) > 3 else None)
