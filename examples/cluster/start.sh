#!/bin/bash
# start.sh DIR: runs cluster.ini and an etcd of its own in a new folder, until Ctrl-C. $TICKWIRE names the program.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
tickwire=$(realpath "$(command -v "${TICKWIRE:-$here/../../build/tickwire}" || command -v tickwire)")
command -v etcd >/dev/null || { echo "start.sh: etcd is not in PATH (Debian's package is etcd-server)" >&2 && exit 2; }
umask 077
mkdir -- "${1:?give a new folder for the keys, journals and logs}"
cd -- "$1"

secret() { od -An -N16 -tx1 /dev/urandom | tr -d ' \n'; }
secret >cluster.key
secret >admin.key
printf 'id,cash,secret\nA1,5000000,%s\n' "$(secret)" >accounts.csv
cp "$here/cluster.ini" .

start() {
	"${@:2}" >"$1.log" 2>&1 &
	echo $! >"$1.pid"
}
# A core that was killed has left its live journal in /dev/shm. It puts that away when it runs once more and is stopped.
stop_all() {
	jobs -pr | xargs -r kill || true
	wait
	for name in core-{a,b,c}; do
		for seconds in 1 2 4 8 16; do
			if [ ! -e "cores/$name/member" ] || [ -e "cores/$name/tail" ]; then break; fi
			timeout "$seconds" "$tickwire" node cluster.ini "$name" >>"$name.log" 2>&1 || true
		done
	done
}
trap stop_all EXIT
trap exit INT TERM

clients=http://127.0.0.1:17379 peers=http://127.0.0.1:17380
start etcd etcd --data-dir etcd --listen-client-urls $clients --advertise-client-urls $clients \
	--listen-peer-urls $peers --initial-advertise-peer-urls $peers --initial-cluster default=$peers
for name in core-{a,b,c} front-{a,b} gateway-{a,b} market; do
	start "$name" "$tickwire" node cluster.ini "$name"
done

cat <<END
The cluster is running, with a log and a process id for each process in $PWD. There, try:

    tickwire admin status cluster.ini                # until it shows all three cores in sync
    tickwire admin handover cluster.ini core-a       # any of them may have been first to lead
    kill -9 \$(cat core-a.pid)
    tickwire admin status cluster.ini
    tickwire node cluster.ini core-a &
END
wait
