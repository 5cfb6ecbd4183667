#!/bin/bash
# Runs a command in QEMU guests that each have a Soft-RoCE device, rxe0.
#
#   lab/run.sh [OPTIONS] COMMAND [ARGUMENT...]
#
#   -n GUESTS      1 to 3 (1). Each runs the command, with $NODE, $NODES and the address 10.77.0.$NODE
#   -c CPUS        for each guest (1)
#   -m MEGABYTES   for each guest (1536)
#   -t SECONDS     stop the guests after this long (no limit)
#   -r PATH        also share this file or folder, read-only
#   -w PATH        also share this file or folder, writable. A missing one is made as a folder
#   -e NAME=VALUE  set a variable in the guests
#   -i             count instructions: one takes one nanosecond of guest time (one guest, one CPU)
#
# Guests see the current folder (writable), the checkout, the build folder, /usr and /etc at their host paths.
# `barrier NAME` waits for all guests. With several guests, each line of output starts with "[NODE] ".
# Exit status: the first failing guest's, 124 on timeout, 125 if the lab failed, 126 on a kernel oops.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin
lab=$(dirname "$(realpath "$0")")
checkout=$(dirname "$lab")
max_shares=24 # each takes a PCI slot
quick_boot="mitigations=off cryptomgr.notests nokaslr no_timer_check acpi=noirq init_on_alloc=0"

nodes=1 cpus=1 megabytes=1536 limit_s=0
counting=() variables=() links=() filesystems=() guests=() followers=()
declare -A shares=() # real path -> ro or rw

usage() { sed -n '2,/^set /s/^# \?//p' "$0"; }
fail() {
	echo "lab/run.sh: $2" >&2
	exit "$1"
}

# add_share ro|rw PATH
add_share() {
	local real named
	[ -e "$2" ] || fail 2 "cannot share $2: it does not exist"
	real=$(realpath -- "$2") named=$(realpath -s -- "$2")
	case $real in
	/ | /dev | /dev/shm | /run | /proc | /proc/* | /sys | /sys/* | /lab | /lab/*)
		fail 2 "cannot share $real: a guest needs its own"
		;;
	esac
	[ "${shares[$real]:-}" = rw ] || shares[$real]=$1
	[ "$named" = "$real" ] || links+=("link ${named@Q} ${real@Q}")
}

# Shares a folder read-only, unless it is absent or would hide part of a writable one.
add_default_share() {
	local real path
	[ -e "$1" ] || return 0
	real=$(realpath -- "$1")
	for path in "${!shares[@]}"; do
		[[ ${shares[$path]} != rw || $real/ != "$path"/* ]] || return 0
	done
	add_share ro "$1"
}

check_number() {
	if ! [[ $2 =~ ^(0|[1-9][0-9]{0,8})$ ]] || (($2 < $3 || $2 > $4)); then
		fail 2 "$1 takes a number from $3 to $4, not '$2'"
	fi
}

parse_options() {
	local option
	while getopts n:c:m:t:r:w:e:ih option; do
		case $option in
		n) check_number -n "$OPTARG" 1 3 && nodes=$OPTARG ;;
		c) check_number -c "$OPTARG" 1 64 && cpus=$OPTARG ;;
		m) check_number -m "$OPTARG" 256 1048576 && megabytes=$OPTARG ;;
		t) check_number -t "$OPTARG" 0 1000000 && limit_s=$OPTARG ;;
		r) add_share ro "$OPTARG" ;;
		w)
			[ -e "$OPTARG" ] || mkdir -p -- "$OPTARG"
			add_share rw "$OPTARG"
			;;
		e)
			[[ $OPTARG =~ ^[A-Za-z_][A-Za-z0-9_]*= ]] || fail 2 "-e takes NAME=VALUE, not '$OPTARG'"
			variables+=("$OPTARG")
			;;
		i) counting=(-icount "shift=0,sleep=off" -rtc clock=vm) ;;
		h) usage && exit 0 ;;
		*) usage >&2 && exit 2 ;;
		esac
	done
	shift $((OPTIND - 1))
	[ $# -gt 0 ] || { usage >&2 && exit 2; }
	[ ${#counting[@]} = 0 ] || [ "$nodes$cpus" = 11 ] || fail 2 "-i needs one guest with one CPU"
	job=("$@")
}

check_host() {
	local tool
	[ "$(uname -m)" = x86_64 ] || fail 125 "the guests run this machine's own programs, so it must be x86-64"
	for tool in qemu-system-x86_64 busybox cpio depmod xz rdma; do
		command -v $tool >/dev/null || fail 125 "$tool is missing: run $checkout/scripts/setup.sh lab"
	done
	! ldd "$(command -v busybox)" >/dev/null 2>&1 || fail 125 "busybox is not static: install busybox-static"
}

# export_folder TAG FOLDER ro|rw
export_folder() {
	local options="local,path=${2//,/,,},mount_tag=$1,security_model=none,multidevs=remap"
	[ "$3" = rw ] || options+=,readonly=on
	filesystems+=(-virtfs "$options")
}

# Exports each share, and prints the lines that mount it. A folder comes before what is inside it.
export_shares() {
	local path options tag=0
	[ ${#shares[@]} -le $max_shares ] || fail 2 "at most $max_shares paths can be shared: name a folder that holds them"
	while IFS= read -r -d '' path; do
		tag=$((tag + 1)) options=ro,cache=loose
		[ "${shares[$path]}" = ro ] || options=rw,cache=mmap
		if [ -d "$path" ]; then
			export_folder "s$tag" "$path" "${shares[$path]}"
			echo "share s$tag $options ${path@Q}"
		else
			export_folder "s$tag" "$(dirname "$path")" "${shares[$path]}"
			echo "share s$tag $options ${path@Q} \"\$(busybox basename ${path@Q})\""
		fi
	done < <(printf '%s\0' "${!shares[@]}" | LC_ALL=C sort -z)
	printf '%s\n' "${links[@]}"
}

make_initrd() (
	umask 022
	local root=$work/root name
	mkdir -p "$root"/{usr,etc,proc,sys,dev,tmp,run/tmp,lab/{bin,kernel,work}}
	chmod 1777 "$root/tmp" "$root/run/tmp"
	for name in bin sbin lib lib64; do ln -s usr/$name "$root/$name"; done
	install "$(command -v busybox)" "$root/lab/busybox"
	install "$lab/init.sh" "$root/init"
	install "$lab/barrier.sh" "$root/lab/bin/barrier"
	cp -r "$kernel/early" "$work/shares" "$root/lab"
	cat >"$root/lab/job" <<-JOB
		ulimit -l unlimited -n 65536
		cd ${PWD@Q} && exec env -- ${variables[*]@Q} bash -c 'exec "\$@"' lab ${job[*]@Q}
	JOB
	(cd "$root" && find . | cpio -o -H newc -R 0:0 --quiet) >"$work/initrd"
)

# Guest 1's QEMU holds a hub, and the others plug into it by Unix socket.
start_guest() {
	local node=$1 network=() peer
	if [ "$node" = 1 ]; then
		network=(-netdev "hubport,id=n0,hubid=0")
		for peer in $(seq 2 "$nodes"); do
			network+=(-netdev "stream,id=s$peer,server=on,addr.type=unix,addr.path=link.$peer"
				-netdev "hubport,id=h$peer,hubid=0,netdev=s$peer")
		done
	else
		while [ ! -S "link.$node" ] && kill -0 "${guests[0]}" 2>/dev/null; do sleep 0.05; done
		network=(-netdev "stream,id=n0,server=off,addr.type=unix,addr.path=link.$node")
	fi
	network+=(-device "virtio-net-pci,netdev=n0,romfile=,mac=52:54:00:00:00:0$node")
	[ "$nodes" != 1 ] || network=()
	touch "out.$node" "err.$node" "console.$node"
	# Emulation, because nested KVM crashes. The death signal stops a guest even if this script is killed outright.
	setpriv --pdeathsig TERM timeout -k 2 "$limit_s" qemu-system-x86_64 -accel tcg -cpu Nehalem \
		-smp "$cpus" -m "$megabytes" "${counting[@]}" -nodefaults -nic none -display none -no-reboot \
		-serial "file:console.$node" -kernel "$kernel/image" -initrd initrd "${filesystems[@]}" "${network[@]}" \
		-append "console=ttyS0 loglevel=5 panic=-1 $quick_boot NODE=$node NODES=$nodes" \
		</dev/null >"qemu.$node" 2>&1 &
	guests+=($!)
}

# follow NODE FILE: copies the file to standard output as it grows, until that guest has gone.
follow() {
	local prefix=(cat)
	[ "$nodes" = 1 ] || prefix=(sed -u "s/^/[$1] /")
	tail -c +1 -f -s 0.1 --pid "${guests[$1 - 1]}" "$2" | "${prefix[@]}" &
	followers+=($!)
}

# Waits for a guest and gives its exit status.
finish_guest() {
	local node=$1 qemu=0 status
	wait "${guests[node - 1]}" || qemu=$?
	if [ -s "status.$node" ]; then
		status=$(cat "status.$node")
	elif [ $qemu = 124 ] || [ $qemu = 137 ]; then
		echo "lab/run.sh: guest $node was still running after $limit_s s" >&2
		status=124
	else
		echo "lab/run.sh: guest $node stopped before the command ended" >&2
		tail -q -n 40 "qemu.$node" "console.$node" >&2
		status=125
		kill "${guests[@]}" 2>/dev/null || true # the others would wait for it
	fi
	if grep -E -A 30 'BUG:|Oops|WARNING: CPU' "console.$node" >&2 && [ "$status" = 0 ]; then status=126; fi
	return "$status"
}

# shellcheck disable=SC2317 # a trap calls it
clean_up() {
	trap '' INT TERM HUP
	[ ${#guests[@]} = 0 ] || kill "${guests[@]}" 2>/dev/null || true
	wait
	rm -rf "$work"
}

parse_options "$@"
check_host
case $(pwd -P) in / | /dev | /dev/shm | /run | /usr | /etc) ;; *) add_share rw "$PWD" ;; esac
for folder in "$checkout" "${TICKWIRE_BUILD:-$checkout/build}" "$(dirname "$checkout")/shared"; do
	add_default_share "$folder"
done
kernel=$("$lab/kernel.sh") || exit 125

work=$(mktemp -d -t tickwire-lab.XXXXXX)
trap clean_up EXIT
trap 'exit 130' INT
trap 'exit 143' TERM HUP
export_folder usr /usr ro
export_folder etc /etc ro
export_folder kernel "$kernel" ro
export_folder work "$work" rw
export_shares >"$work/shares"
make_initrd

cd "$work"
for node in $(seq "$nodes"); do
	start_guest "$node"
	follow "$node" "out.$node"
	follow "$node" "err.$node" >&2
done
result=0
for node in $(seq "$nodes"); do
	code=0
	finish_guest "$node" || code=$?
	[ $result != 0 ] || result=$code
done
guests=()
wait "${followers[@]}" || true
exit "$result"
