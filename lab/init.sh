#!/lab/busybox sh
# shellcheck shell=dash
# A guest's first process: mounts the host's folders, makes rxe0, runs the job and powers off.
# The kernel's command line gives NODE and NODES. /lab/work is a folder that the host and all guests share.
busybox() { /lab/busybox "$@"; }
mount_host() { busybox mount -t 9p -o "trans=virtio,version=9p2000.L,msize=512000,$3" "$1" "$2"; }
set -e

busybox mount -t proc proc /proc
busybox mount -t sysfs sys /sys
busybox mount -t devtmpfs dev /dev
while read -r module; do
	if [ "$module" = dummy.ko ]; then busybox insmod /lab/early/dummy.ko numdummies=0; else busybox insmod "/lab/early/$module"; fi
done </lab/early/order
mount_host usr /usr ro,cache=loose
mount_host etc /etc ro,cache=loose
mount_host kernel /lab/kernel ro,cache=loose
mount_host work /lab/work rw
busybox mkdir /dev/shm
busybox mount -t tmpfs -o size=90% shm /dev/shm
busybox ln -s /proc/self/fd /dev/fd
busybox ln -s fd/0 /dev/stdin
busybox ln -s fd/1 /dev/stdout
busybox ln -s fd/2 /dev/stderr

# Other modules (sch_netem, nf_tables, veth) load on demand.
printf '#!/lab/busybox sh\nexec /usr/sbin/modprobe -d /lab/kernel "$@"\n' >/lab/bin/modprobe
busybox chmod 755 /lab/bin/modprobe
echo /lab/bin/modprobe >/proc/sys/kernel/modprobe

# share TAG OPTIONS PATH [FILE]: the host's folder, or that one file of it, appears at PATH.
share() {
	busybox mkdir -p "/lab/mounts/$1"
	mount_host "$1" "/lab/mounts/$1" "$2"
	if [ $# = 3 ]; then
		busybox mkdir -p "$3"
	elif [ ! -e "$3" ]; then
		busybox mkdir -p "${3%/*}/"
		: >"$3"
	fi
	busybox mount -o bind "/lab/mounts/$1/${4:-.}" "$3"
}
# link PATH TARGET: the host reaches a shared path through a symbolic link.
link() {
	[ -e "$1" ] || { busybox mkdir -p "${1%/*}/" && busybox ln -s "$2" "$1"; }
}
# shellcheck source=/dev/null
. /lab/shares

export PATH=/lab/bin:/usr/sbin:/usr/bin HOME=/run/tmp TMPDIR=/run/tmp LANG=C.UTF-8 TICKWIRE_EMULATED=1
busybox hostname "guest$NODE"
busybox ip link set lo up
# A lone guest has no NIC, because a QEMU hub with no second port stalls the transmit queue.
[ "$NODES" != 1 ] || /usr/bin/ip link add eth0 multicast on type dummy
busybox ip addr add "10.77.0.$NODE/24" dev eth0
busybox ip link set eth0 mtu 4200 up
busybox ip route add 224.0.0.0/4 dev eth0
rdma link add rxe0 type rxe netdev eth0
busybox chmod 666 /dev/infiniband/*

# Bash, because busybox's shell would run its own ip and timeout whatever PATH says.
status=0
/usr/bin/bash /lab/job </dev/null >>"/lab/work/out.$NODE" 2>>"/lab/work/err.$NODE" || status=$?
busybox sync
echo $status >"/lab/work/status.$NODE"
# Guest 1 holds the hub, and a peer may still need this kernel to answer.
for peer in $(busybox seq "$NODES"); do
	until [ -s "/lab/work/status.$peer" ]; do busybox usleep 200000; done
done
busybox reboot -f
