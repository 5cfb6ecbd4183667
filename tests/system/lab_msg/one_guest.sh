# shellcheck shell=bash
# The checks of test_lab_msg.py that need one guest.
step conformance "$CONFORMANCE" rdma://10.77.0.1 --light --slow 4
step one_sided in_order "$CONFORMANCE" "rdma://10.77.0.1?delivery=write" --light --slow 4
step many_links "$BUILD/tests/msg/rdma/rdma_many_links" 10.77.0.1

# Root is exempt from the limit. The copy is for a checkout that other users cannot read.
install "$TICKWIRE" /dev/shm/tickwire
for kib in 0 64 256; do
	url="rdma://10.77.0.1:$((7300 + kib))?$PATIENT"
	echo hello | "$TICKWIRE" cat --listen "$url" >/dev/null 2>&1 &
	step "memlock_$kib" prlimit --memlock=$((kib * 1024)) setpriv --reuid 65534 --regid 65534 --clear-groups \
		/dev/shm/tickwire cat "$url"
	kill $! 2>/dev/null || true
	wait
done

ip link add plain0 type dummy
ip address add 10.78.0.1/24 dev plain0
ip link set plain0 up
step plain_interface "$TICKWIRE" cat --listen rdma://10.78.0.1:7400
rdma link delete rxe0
step no_device "$TICKWIRE" cat --listen rdma://10.77.0.1:7400
