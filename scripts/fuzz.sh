#!/bin/bash
# Builds the fuzz targets, or runs those named, or all. tests/fuzz/README.md describes them.
#   scripts/fuzz.sh build
#   scripts/fuzz.sh check [TARGET...]          the same short run every time
#   scripts/fuzz.sh run SECONDS [TARGET...]    a search that goes on from the last one's corpus
set -euo pipefail
shopt -s nullglob
cd "$(dirname "$0")/.."
export LC_ALL=C UBSAN_OPTIONS=print_stacktrace=1
out=build/fuzz

# Executions in a check. The slow targets get fewer, so that each takes a few seconds.
declare -A check_runs=([default]=3000 [opensm]=600 [plan]=1000 [roles]=1000 [journal]=1500 [doctor]=2000)

build() {
	# Coverage of the stack's depth follows its address, so it would make runs differ.
	cmake -G Ninja --log-level=WARNING -S . -B "$out" -DCMAKE_C_COMPILER=clang -DTICKWIRE_TESTS=ON \
		-DCMAKE_BUILD_TYPE=Check -DTICKWIRE_SANITIZE=address,undefined \
		-DCMAKE_C_FLAGS='-fsanitize=fuzzer-no-link -fno-sanitize-coverage=stack-depth' >/dev/null
	cmake --build "$out" --target fuzzers
}

# The short strings in the files that a target's "Words:" line names, so that a new key or column is known at once.
dictionary() {
	local patterns
	read -ra patterns <<<"$(sed -n 's/^ \* Words: //p' "tests/fuzz/targets/$1.c")"
	# shellcheck disable=SC2068 # They are globs.
	perl -ne 'next if /^#include/; for (map { split /\|/ } /"((?:[^"\\]|\\.)*)"/g) {
		next if length > 32 || /[%\\]| .* /; s/[^ -~]/sprintf "\\x%02x", ord $&/ge; print "\"$_\"\n" if length }' \
		/dev/null ${patterns[@]} | sort -u
}

# fuzz TARGET OPTION...: prints one line, or the end of the log if something was found.
fuzz() {
	local name=$1 program=$out/fuzz_$1 work=$out/work/$1 seeds
	shift
	rm -rf "$work/seeds"
	mkdir -p "$work/seeds" "$work/corpus"
	{ printf '%s\n' '"%%%%\x0a"' && dictionary "$name"; } >"$work/dictionary"
	# The seeds are listed, because a folder's order differs from disk to disk.
	if "$program" --write-seeds "$work/seeds" >"$work/log" 2>&1 &&
		seeds=("tests/fuzz/seeds/$name"/* "tests/fuzz/regressions/$name"/* "$work/seeds"/*) &&
		"$program" "-seed_inputs=$(IFS=, && echo "${seeds[*]}")" "-dict=$work/dictionary" -max_len=8192 -reload=0 \
			"-artifact_prefix=$work/" "$@" >"$work/log" 2>&1; then
		awk -v name="$name" '$2 == "DONE" { printf "%-9s %9d runs %5d edges %6d features\n", name, substr($1, 2), $4, $6 }' \
			"$work/log"
	else
		grep -av '^#[0-9]' "$work/log" | tail -n 100
		echo "$name: FAILED. The whole log is $work/log."
		return 1
	fi
}

# The operands of comparisons include addresses, so they may not steer this run. Its only time limit is on processor
# time, which other load does not use up.
check() (
	ulimit -t 300
	fuzz "$1" -seed=1 "-runs=${check_runs[$1]:-${check_runs[default]}}" -use_cmp=0 -timeout=0
)

run() {
	fuzz "$1" "-max_total_time=$seconds" -timeout=30 "$out/work/$1/corpus"
}

refuse() {
	echo "$*" >&2
	exit 2
}

mode=${1:-}
case $mode in
build)
	build
	exit
	;;
check) shift ;;
run)
	seconds=${2:-}
	[[ $seconds =~ ^[1-9][0-9]{0,7}$ ]] || refuse "'$seconds' is not a number of seconds."
	shift 2
	;;
*) refuse "Usage: $0 build | check [TARGET...] | run SECONDS [TARGET...]" ;;
esac

mapfile -t known < <(basename -s .c tests/fuzz/targets/*.c)
[ $# -gt 0 ] || set -- "${known[@]}"
for name in "$@"; do
	[[ " ${known[*]} " = *" $name "* ]] || refuse "There is no target '$name'. There are: ${known[*]}"
done

# One target on each core at a time.
status=0
running=()
for name in "$@"; do
	if [ ${#running[@]} -ge "$(nproc)" ]; then
		wait "${running[0]}" || status=1
		running=("${running[@]:1}")
	fi
	if [ "$mode" = check ]; then check "$name"; else run "$name"; fi &
	running+=($!)
done
for job in "${running[@]}"; do
	wait "$job" || status=1
done
exit "$status"
