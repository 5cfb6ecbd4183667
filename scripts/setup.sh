#!/bin/bash
# Installs the Debian packages that the named groups need. It uses sudo only if one is missing.
#   scripts/setup.sh build|test|lab|fuzz|lint|package|arm|bench|peers ...
#   scripts/setup.sh --list GROUP     prints the group's packages, one a line
set -euo pipefail

declare -A packages=(
	[build]="gcc libc6-dev cmake ninja-build pkg-config python3 libibverbs-dev librdmacm-dev ibverbs-providers libsodium-dev
		libcsv-dev libjansson-dev zlib1g-dev libcurl4-openssl-dev libmicrohttpd-dev libncurses-dev
		libibnetdisc-dev libibmad-dev libibumad-dev libpcap-dev libuchardet-dev graphviz"
	[test]="libcmocka-dev python3-pytest python3-pip python3-setuptools python3-wheel
		g++ libquickfix-dev etcd-server openssl iproute2 nftables strace valgrind
		opensm ibsim-utils libumad2sim0 infiniband-diags tshark prometheus zabbix-agent
		dpkg-dev lintian man-db bash-completion systemd abigail-tools ccache"
	[lab]="qemu-system-x86 busybox-static cpio kmod xz-utils iproute2 nftables tcpdump rdmacm-utils ibverbs-utils"
	[fuzz]="clang libclang-rt-dev llvm"
	[lint]="clang-format clang-tidy shellcheck mypy libucx-dev libiceoryx-binding-c-dev libzmq3-dev"
	[package]="dpkg-dev"
	[arm]="gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user"
	[bench]="libzmq5"
	[peers]="python3 libucx-dev iceoryx libiceoryx-binding-c-dev libzmq3-dev sockperf perftest"
)

if [ "${1:-}" = --list ]; then
	xargs -n 1 <<<"${packages[$2]}"
	exit 0
fi

if ! command -v dpkg-query >/dev/null; then
	echo "This is not a Debian system, so nothing is installed for you. $0 lists the packages." >&2
	exit 0
fi

missing=()
for group in "$@"; do
	for package in ${packages[$group]}; do
		[ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing+=("$package")
	done
done
[ ${#missing[@]} -gt 0 ] || exit 0

echo "Installing Debian packages: ${missing[*]}"
as_root=()
[ "$(id -u)" = 0 ] || as_root=(sudo)
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
