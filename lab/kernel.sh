#!/bin/bash
# Prints the folder that holds the lab's kernel, after fetching Debian's package and unpacking it there if need be.
# It installs nothing and needs no root. Remove the folder to get a newer kernel.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin
cache=${XDG_CACHE_HOME:-$HOME/.cache}/tickwire
kernel=$cache/kernel-2 # the number is that of the folder's layout

# What a guest needs before it can see the host's files. Rxe asks for crc32_generic by name, not as a dependency.
boot_modules=(virtio_pci virtio_net 9pnet_virtio 9p crc32_generic dummy rdma_rxe rdma_ucm)

# download [APT OPTIONS]: leaves the current kernel's package in this folder.
download() {
	local package
	package=$(LC_ALL=C apt-cache "$@" depends linux-image-amd64 2>/dev/null |
		awk '$1 == "Depends:" && $2 ~ /^linux-image-/ { print $2 }')
	[ -n "$package" ] && apt-get "$@" -o "APT::Sandbox::User=$(id -un)" -qq download "$package"
}

# Stale lists name a package that has left the archive. Only root may update the machine's, so make our own.
download_with_fresh_lists() {
	local private=(-o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD/apt")
	mkdir -p lists/partial apt/archives/partial
	apt-get "${private[@]}" -o "APT::Sandbox::User=$(id -un)" -qq update || true # one dead source need not stop us
	download "${private[@]}"
}

# decompress IMAGE OUTPUT: under emulation a kernel takes 4 s to do this for itself, at each boot. One that is not
# packed with xz, or has no entry for booting unpacked, stays as it is.
decompress() {
	local sectors offset
	sectors=$(od -An -tu1 -j 497 -N 1 "$1") offset=$(od -An -tu4 -j 584 -N 4 "$1") # from the x86 boot header
	if grep -qx CONFIG_PVH=y tree/boot/config-* && grep -qx CONFIG_KERNEL_XZ=y tree/boot/config-*; then
		xz -dc --single-stream <(tail -c "+$(((sectors + 1) * 512 + offset + 1))" "$1") >"$2"
	else
		mv "$1" "$2"
	fi
}

unpack() {
	local version module name
	mkdir -p tree/early
	dpkg-deb --fsys-tarfile linux-image-*.deb |
		tar -x -C tree --exclude={sound,gpu,media,wireless,ethernet,scsi,usb,iio,staging}
	[ -d tree/lib ] || ln -s usr/lib tree/lib
	version=$(ls tree/lib/modules)
	decompress "tree/boot/vmlinuz-$version" tree/image
	depmod -b "$PWD/tree" "$version"
	modprobe -C /dev/null -d "$PWD/tree" -S "$version" -a --show-depends "${boot_modules[@]}" |
		sed -n 's/^insmod \(.*\.ko[.a-z]*\).*/\1/p' | awk '!seen[$0]++' | while read -r module; do
		name=$(basename "${module%.xz}")
		xz -dcf "$module" >"tree/early/$name"
		echo "$name" >>tree/early/order
	done
}

fetch() {
	echo "Fetching Debian's kernel for the RDMA lab into $cache (once, about 70 MB)"
	rm -rf "$cache/partial"
	mkdir "$cache/partial"
	cd "$cache/partial"
	if ! download 2>/dev/null && ! download_with_fresh_lists; then
		echo "The lab cannot download Debian's linux-image-amd64: check the network and apt's sources."
		exit 125
	fi
	unpack
	mv tree "$kernel"
	rm -rf "$cache/partial"
}

if [ ! -d "$kernel" ]; then
	mkdir -p "$cache"
	exec 9>"$cache/lock"
	flock 9
	[ -d "$kernel" ] || fetch >&2
fi
echo "$kernel"
