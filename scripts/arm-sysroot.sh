#!/bin/bash
# Unpacks Debian's arm64 builds of Tickwire's libraries into a folder, for cmake/aarch64.cmake. It keeps a private apt
# state, so it needs no root and changes no package of the host.
#   scripts/arm-sysroot.sh FOLDER
set -euo pipefail

sysroot=$(realpath -m "${1:?usage: $0 FOLDER}")
# The libraries are those of the native build, so that a new one is listed once.
read -ra packages <<<"$("$(dirname "$0")/setup.sh" --list build | grep -x 'lib.*-dev\|zlib.*-dev' | xargs) libcmocka-dev"
if [ "$(cat "$sysroot/packages" 2>/dev/null)" = "${packages[*]}" ]; then
	exit 0
fi
if [ -e "$sysroot" ] && [ ! -e "$sysroot/packages" ]; then
	echo "$sysroot exists and is not a sysroot of this script's: name another folder." >&2
	exit 2
fi

echo "Unpacking Debian's arm64 packages into $sysroot: ${packages[*]}"
mkdir -p "$(dirname "$sysroot")"
work=$(mktemp -d "$sysroot.XXXXXX")
trap 'rm -rf "$work"' EXIT
mkdir -p "$work"/{lists/partial,cache/archives/partial,root/usr/{bin,lib,sbin}}
touch "$work/status"
apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Acquire::Languages=none -o Acquire::Retries=3
	-o "Dir::State=$work" -o "Dir::State::status=$work/status" -o "Dir::Cache=$work/cache"
	-o "APT::Sandbox::User=$(id -un)")
# One source that has no arm64 packages does no harm. If a package is missing, the next command says so.
"${apt[@]}" update || true
"${apt[@]}" install -y --download-only --no-install-recommends "${packages[@]}"

for folder in bin lib sbin; do
	ln -s "usr/$folder" "$work/root/$folder"
done
for package in "$work"/cache/archives/*.deb; do
	[[ ${package##*/} =~ ^z?lib|-dev_ ]] || continue
	dpkg-deb --fsys-tarfile "$package" |
		tar -x -C "$work/root" --keep-directory-symlink --exclude=./usr/share/{doc,man,locale} --exclude=./etc
done
# A link to an absolute path would lead out to the host's files.
find "$work/root" -type l -lname '/*' -print0 | while IFS= read -rd '' link; do
	ln -sfnr "$work/root$(readlink "$link")" "$link"
done

echo "${packages[*]}" >"$work/root/packages"
rm -rf "$sysroot"
mv "$work/root" "$sysroot"
