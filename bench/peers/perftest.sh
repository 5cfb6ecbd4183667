#!/bin/bash
# In a lab guest with two processors: ib_send_lat and Tickwire's link take turns.   perftest.sh TICKWIRE TURNS
set -euo pipefail
address=10.77.0.1

for ((turn = 0; turn < $2; turn++)); do
	port=$((18515 + turn))
	options=(--ib-dev rxe0 --size 32 --inline_size 32 --iters 500 --CPU-freq --port "$port")
	taskset -c 1 ib_send_lat "${options[@]}" >/dev/null &
	until [ -n "$(ss -Hltn "sport = $port")" ]; do
		kill -0 $!
		sleep 0.1
	done
	taskset -c 0 ib_send_lat "${options[@]}" "$address"
	wait $!
	"$1" bench link --transport rdma --address "$address" --rounds 20 --json
done
