# shellcheck shell=bash
# What the guests' scripts share. They run in a folder that the host and all guests can write.
export CONFORMANCE=$BUILD/tests/msg/conformance/test_conformance
export PATIENT='connect_timeout=120s&handshake_timeout=60s&linger=60s'

# in_order COMMAND...: with a Soft-RoCE that promises in-order placement, so that links may go one-sided.
in_order() { LD_PRELOAD=$BUILD/tests/msg/rdma/librdma_in_order.so "$@"; }

# step NAME COMMAND...: keeps the output and the exit status for the host to judge.
step() {
	local name=$1.$NODE status=0
	shift
	"$@" >"$name.log" 2>&1 || status=$?
	echo $status >"$name.status"
}

# await COMMAND...: repeats it until it succeeds.
await() {
	local deadline=$((SECONDS + 180))
	until "$@"; do
		[ $SECONDS -lt $deadline ] || { echo "gave up waiting for: $*" >&2 && return 1; }
		/lab/busybox usleep 200000 # Under emulation, a program with shared libraries is dear to start.
	done
}

has_lines() {
	local lines
	[ -e "$2" ] && mapfile lines <"$2" && [ ${#lines[@]} -ge "$1" ]
}

# drop_roce [MATCH...]: drops incoming RoCE packets, or those that also match, until drop_nothing.
drop_roce() {
	nft -f - <<-RULES
		table ip faults {
			chain input { type filter hook input priority 0; udp dport 4791 $* counter drop; }
		}
	RULES
}

drop_nothing() { nft delete table ip faults; }
