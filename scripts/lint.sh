#!/bin/bash
# Runs every linter on the given files, or on all that git tracks. clang-tidy reads how each file is compiled
# from the folder $COMPILE_COMMANDS, or from build.
set -euo pipefail
cd "$(dirname "$0")/.."

if [ $# -gt 0 ]; then files=("$@"); else mapfile -t files < <(git ls-files); fi
matching() { printf '%s\n' "${files[@]}" | grep -E "$1" || true; }

# Debian 12 has no ruff.
PATH=$PATH:$PWD/build/tools/bin
if ! command -v ruff >/dev/null; then
	if ! command -v micromamba >/dev/null; then
		echo "ruff is missing: install it, or install micromamba so that it can come from conda-forge." >&2
		exit 2
	fi
	echo "Installing ruff from conda-forge into build/tools"
	micromamba create -q -y -p "$PWD/build/tools" -c conda-forge ruff >/dev/null
fi

status=0
matching '\.(c|h|cpp)$' | xargs -r clang-format --dry-run -Werror || status=1
matching '\.(ba)?sh$|^package/debian/p|^\.ci/run$' | xargs -r shellcheck -x || status=1
matching '\.py$' | xargs -r ruff check -q || status=1
matching '\.py$' | xargs -r ruff format -q --diff || status=1
matching '\.py$' | { grep -v '^tests/' || true; } | MYPYPATH=python xargs -r mypy --strict --explicit-package-bases \
	--no-error-summary --cache-dir build/mypy || status=1
[ -z "$(matching '\.sv$')" ] || scripts/hardware.sh lint || status=1
[ -z "$(matching '^web/')" ] || scripts/page.sh lint || status=1
matching '\.(c|cpp)$' | xargs -r python3 -B scripts/tidy.py "${COMPILE_COMMANDS:-build}" || status=1
exit "$status"
