#!/bin/bash
# Installs the packages that the named groups need, with apt or dnf. It uses sudo only if one is missing.
#   scripts/setup.sh build|page|bypass|hardware|test|lab|fuzz|lint|package|arm|bench|peers ...
#   scripts/setup.sh --list GROUP     prints the group's Debian packages, one a line; --list-dnf, the others
set -euo pipefail

declare -A packages=(
	[build]="gcc libc6-dev cmake ninja-build pkg-config python3 libibverbs-dev librdmacm-dev ibverbs-providers libsodium-dev
		libcsv-dev libjansson-dev zlib1g-dev libcurl4-openssl-dev libmicrohttpd-dev libncurses-dev libsqlite3-dev
		libibnetdisc-dev libibmad-dev libibumad-dev libpcap-dev libuchardet-dev libssl-dev graphviz"
	[bypass]="liblwip-dev libxdp-dev libbpf-dev libdpdk-dev ethtool"
	[hardware]="verilator g++ liblwip-dev iproute2"
	[page]="npm"
	[test]="chromium chromium-driver python3-selenium fonts-wqy-microhei
		libcmocka-dev sqlite3 libfaketime python3-pytest python3-pandas python3-pip python3-setuptools python3-wheel
		g++ libquickfix-dev etcd-server openssl iproute2 nftables strace valgrind
		opensm ibsim-utils libumad2sim0 infiniband-diags tshark prometheus zabbix-agent
		dpkg-dev lintian man-db bash-completion systemd abigail-tools rpm ccache yosys"
	[lab]="qemu-system-x86 busybox-static cpio kmod xz-utils iproute2 nftables tcpdump rdmacm-utils ibverbs-utils perftest"
	[fuzz]="clang libclang-rt-dev llvm"
	[lint]="clang-format clang-tidy shellcheck mypy libucx-dev libiceoryx-binding-c-dev libzmq3-dev"
	[package]="dpkg-dev rpm"
	[arm]="gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user"
	[bench]="libzmq5"
	[peers]="python3 libucx-dev iceoryx libiceoryx-binding-c-dev libzmq3-dev sockperf perftest"
)

# For RHEL 8 and 9, their rebuilds, and openEuler. The tests and the linters are set up on Debian only.
declare -A dnf_packages=(
	[build]="gcc binutils cmake ninja-build pkgconf-pkg-config python3 rdma-core-devel libsodium-devel libcsv-devel sqlite-devel
		jansson-devel zlib-devel libcurl-devel libmicrohttpd-devel ncurses-devel libpcap-devel uchardet-devel openssl-devel graphviz"
	[page]="npm"
	[package]="rpm-build"
)

case ${1:-} in
--list) xargs -n 1 <<<"${packages[$2]}" && exit ;;
--list-dnf) xargs -n 1 <<<"${dnf_packages[$2]}" && exit ;;
esac

# Node.js often comes from elsewhere than the system.
if [ "$*" = page ] && command -v npm >/dev/null; then exit; fi

as_root=()
[ "$(id -u)" = 0 ] || as_root=(sudo)

install_with_dnf() {
	local missing=() group package
	for group in "$@"; do
		[ -n "${dnf_packages[$group]:-}" ] || echo "The packages for '$group' are known for Debian only: $0 --list $group" >&2
		for package in ${dnf_packages[$group]:-}; do
			rpm --query --quiet --whatprovides "$package" || missing+=("$package")
		done
	done
	[ ${#missing[@]} -gt 0 ] || return 0
	echo "Installing with dnf: ${missing[*]}"
	# One that no repository has may have been built from source, so CMake has the last word.
	"${as_root[@]}" dnf install -y -q --setopt=strict=0 "${missing[@]}" ||
		echo "If the build now lacks a library, see docs/install.md for the repositories that it comes from." >&2
}

if ! command -v apt-get >/dev/null; then
	if command -v dnf >/dev/null; then
		install_with_dnf "$@"
	else
		echo "This system has neither apt nor dnf, so nothing is installed for you. $0 lists the packages." >&2
	fi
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
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
