#!/bin/bash
# What `make run` does: the main job, with TRANSPORT, TICKS, INSTRUMENTS, REPORT and ARGS from the environment.
# TICKS is one file, or several with spaces between them. With TRANSPORT=rdma and no device, it runs in the lab.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)

if [ -f "${TICKS:-}" ]; then files=("$TICKS"); else read -ra files <<<"${TICKS:-}"; fi
read -ra extra <<<"${ARGS:-}"
command=("$root/build/tickwire" run --transport "${TRANSPORT:-shm}")
for file in "${files[@]}"; do command+=(--ticks "$file"); done
if [ -n "${INSTRUMENTS:-}" ]; then
	command+=(--instruments "$INSTRUMENTS")
	files+=("$INSTRUMENTS")
fi
[ -z "${REPORT:-}" ] || command+=(--report "$REPORT")

if [ "${TRANSPORT:-}" != rdma ] || compgen -G '/sys/class/infiniband/*' >/dev/null; then
	exec "${command[@]}" "${extra[@]}"
fi

echo "This host has no RDMA device, so the run is EMULATED: real verbs on Soft-RoCE, in a QEMU guest." >&2
if [[ " ${ARGS:-}" != *" --limit"* ]]; then
	echo "Emulation is slow, so it stops after 2,000 ticks. ARGS='--limit N' changes that." >&2
	command+=(--limit 2000)
fi
"$root/scripts/setup.sh" lab >&2
shares=()
for file in "${files[@]}"; do
	[ ! -e "$file" ] || shares+=(-r "$file")
done
if [ -n "${REPORT:-}" ] && [ -d "$(dirname "$REPORT")" ]; then shares+=(-w "$(dirname "$REPORT")"); fi
exec "$root/lab/run.sh" -c 2 -t 7200 "${shares[@]}" "${command[@]}" "${extra[@]}"
