# shellcheck shell=bash
# The checks of test_lab_msg.py that run between guests. Guest N runs the function CHECK_N of each check in turn.

conformance_1() { step conformance "$CONFORMANCE" rdma://10.77.0.1 --light --slow 4 --launcher 10.77.0.2:7000; }
conformance_2() { "$CONFORMANCE" --serve 10.77.0.2:7000; }

survey() { step survey in_order "$TICKWIRE" bench link --survey --rounds 1 --size 56 "$1" "rdma://10.77.0.1:7040?$PATIENT"; }
# The first ib_write_lat server dies at once, as a real one now and then does.
survey_1() {
	mkdir shim
	printf '#!/bin/sh\nrm %s\nexit 1\n' "$PWD/shim/ib_write_lat" >shim/ib_write_lat
	chmod +x shim/ib_write_lat
	PATH=$PWD/shim:$PATH survey --listen
}
# The first six ib_send_lat clients lose the race to their server's second listener, as most do on a busy host.
survey_2() {
	mkdir raced
	touch raced/loss.{1..6}
	cat >raced/ib_send_lat <<-'SHIM'
		#!/bin/sh
		set -- "${0%/*}"/loss.*
		rm "$1"
		[ $# -gt 1 ] || rm "$0"
		echo 'Failed to connect RDMA CM events.' >&2
		exit 139
	SHIM
	chmod +x raced/ib_send_lat
	PATH=$PWD/raced:$PATH survey --connect
}

rdma_packets() { cat /sys/class/infiniband/rxe0/ports/1/hw_counters/rcvd_pkts; }
with_rsockets() {
	LD_PRELOAD=$BUILD/tests/msg/rdma/librdma_finite_retries.so:/usr/lib/x86_64-linux-gnu/rsocket/librspreload.so "$@"
}
rsockets_1() {
	rdma_packets >rsockets.packets
	step rsockets with_rsockets "$CONFORMANCE" tcp://10.77.0.1 --light --slow 4 --poll --launcher 10.77.0.2:7001
	rdma_packets >>rsockets.packets
}
rsockets_2() { with_rsockets "$CONFORMANCE" --serve 10.77.0.2:7001; }

# Three links meet the same drop. It lasts until the plain one has ended and the one with alt= has delivered all.
declare -A links=(
	[plain]="rdma://10.77.0.1:7010?$PATIENT"
	[resuming]="rdma://10.77.0.1:7011?$PATIENT&resume=180s"
	[switching]="rdma://10.77.0.1:7012?$PATIENT&resume=180s&alt=tcp://10.77.0.1:7013"
)
resume_1() {
	for name in "${!links[@]}"; do step "${name}_reader" "$TICKWIRE" cat --listen "${links[$name]}" & done
	for name in "${!links[@]}"; do await has_lines 1000 "${name}_reader.1.log"; done
	drop_roce
	touch dropping
	await test -e plain_sender.2.status
	await has_lines 3000 switching_reader.1.log
	drop_nothing
	wait
}
resume_2() {
	for name in "${!links[@]}"; do
		{ seq 1000 && await test -e dropping && seq 1001 3000; } |
			step "${name}_sender" "$TICKWIRE" cat "${links[$name]}" &
	done
	wait
}

lossy_feed="rdma://239.77.0.1:7020?from=10.77.0.$NODE&repair_timeout=forever"
loss_1() {
	drop_roce numgen random mod 100 '<' 5
	await grep -qs subscribed subscriber.2.err
	await grep -qs subscribed subscriber.3.err
	step publisher "$BUILD/examples/publish" "$lossy_feed" 5000
	drop_nothing
}
loss_2() {
	drop_roce numgen random mod 100 '<' 5
	timeout 120 "$BUILD/examples/subscribe" "$lossy_feed" 5000 >"feed.$NODE" 2>"subscriber.$NODE.err" || true
	nft list table ip faults >"loss.$NODE"
	drop_nothing
}
loss_3() { loss_2; }

classes=(class=order class=market class=bulk 'class=bulk&tos=0x60')
classes_1() {
	local at capture
	tcpdump -i eth0 -Z root -U --immediate-mode -w - udp port 4791 >/tmp/classes.pcap 2>capture.err &
	capture=$!
	await grep -qs listening capture.err
	touch capturing
	for at in "${!classes[@]}"; do
		echo "<back ${classes[at]}>" | "$TICKWIRE" cat --listen "rdma://10.77.0.1:703$at?$PATIENT" >/dev/null
		await grep -qF "<feed ${classes[at]}>" /tmp/classes.pcap
	done
	kill $capture
	wait $capture
	cp /tmp/classes.pcap .
}
classes_2() {
	local at
	await test -e capturing
	for at in "${!classes[@]}"; do
		echo "<out ${classes[at]}>" | "$TICKWIRE" cat "rdma://10.77.0.1:703$at?$PATIENT&${classes[at]}" >/dev/null
		echo "<feed ${classes[at]}>" | "$TICKWIRE" cat --publish "rdma://239.77.0.2:7021?from=10.77.0.2&${classes[at]}"
	done
}

for check in conformance survey rsockets resume loss classes; do
	! declare -F "${check}_$NODE" >/dev/null || "${check}_$NODE"
	barrier "$check"
	echo "$check ended after $SECONDS s"
done
