#!/bin/bash
# Builds Tickwire with tools and libraries as old as RHEL 8's, from conda-forge, into FOLDER/build.
#   scripts/old-toolchain.sh [FOLDER]             with no optimiser, which is quick
#   scripts/old-toolchain.sh FOLDER --optimised   as a release is built
set -euo pipefail
cd "$(dirname "$0")/.."
work=$(realpath -m "${1:-build/old}")
options=(-DCMAKE_BUILD_TYPE=None -DTICKWIRE_LTO=OFF)
[ "${2:-}" != --optimised ] || options=(-DCMAKE_BUILD_TYPE=Release -DTICKWIRE_LTO=ON)

if [ "$(uname -m)" != x86_64 ] || ! command -v micromamba >/dev/null; then
	echo "SKIPPED: the build with gcc 8 takes x86-64 and micromamba."
	exit 0
fi

# provide NAME PACKAGE...
provide() {
	local prefix=$work/$1
	shift
	[ "$(cat "$prefix/packages" 2>/dev/null)" != "$*" ] || return 0
	echo "Installing from conda-forge into $prefix: $*"
	rm -rf "$prefix" "$work/build"
	micromamba create -q -y -p "$prefix" -c conda-forge "$@" >/dev/null
	echo "$*" >"$prefix/packages"
}
provide tools gcc_impl_linux-64=8.5 sysroot_linux-64=2.28 cmake=3.18 python=3.6
provide libraries rdma-core=28.9 libsodium=1.0.18 libcurl=7.87 libpcap=1.9.1 jansson=2.14 libmicrohttpd uchardet \
	openssl=1.1.1 ncurses zlib sqlite=3.26
# conda-forge's build of RHEL's libcurl needs an older OpenSSL than RHEL's, so only its headers are used.
provide curl libcurl=7.61.1
mkdir -p "$work/headers"
ln -sfn "$work/curl/include/curl" "$work/headers/curl"

# A library that conda-forge lacks is this machine's. It comes last, so the old glibc is still the one that is used.
host=/usr/lib/x86_64-linux-gnu sysroot=$work/tools/x86_64-conda-linux-gnu/sysroot
export PKG_CONFIG_PATH=$work/libraries/lib/pkgconfig
export CFLAGS="-isystem $work/headers -isystem $work/libraries/include -idirafter /usr/include"
CFLAGS+=" -Werror=implicit -Werror=incompatible-pointer-types"
export LDFLAGS="-L$sysroot/usr/lib64 -L$work/libraries/lib -L$host -Wl,-rpath,$work/libraries/lib -Wl,--allow-shlib-undefined"
PATH=$work/tools/bin:$PATH
cmake -G Ninja --log-level=WARNING -S . -B "$work/build" "${options[@]}" \
	-DCMAKE_C_COMPILER="$work/tools/bin/x86_64-conda-linux-gnu-gcc" -DCMAKE_LIBRARY_PATH="$work/libraries/lib;$host" \
	-DPython3_EXECUTABLE="$work/tools/bin/python3" >/dev/null
cmake --build "$work/build" --target installed examples/all -- -k 0

newest=$(readelf -V "$work/build/tickwire" "$work/build/libtickwire.so" | grep -o 'GLIBC_2[0-9.]*' | sort -uV | tail -n 1)
if [ "$(printf '%s\n' "$newest" GLIBC_2.28 | sort -V | tail -n 1)" != GLIBC_2.28 ]; then
	echo "The build needs $newest." >&2
	exit 1
fi
echo "Built with gcc 8 and glibc 2.28: $work/build"
