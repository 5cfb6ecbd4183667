#!/bin/bash
# rpm.sh BUILD OUT: packs a finished build as an RPM in the folder OUT, and prints its path. It needs no root.
set -euo pipefail
umask 022
here=$(dirname "$(realpath "$0")")
build=$(realpath "$1") out=$(realpath "$2")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
version=$(sed -n 's/^Version: //p' "$build/tickwire.pc")

"$here/stage.sh" "$build" "$work/root"
cd "$work/root"

# These systems look for 64-bit libraries in lib64.
mkdir usr/lib64
mv usr/lib/libtickwire.* usr/lib/pkgconfig usr/lib/cmake usr/lib64
sed -i 's|^\(libdir=.*\)/lib$|\1/lib64|' usr/lib64/pkgconfig/tickwire.pc
sed -i 's|/lib/libtickwire|/lib64/libtickwire|' usr/lib64/cmake/Tickwire/TickwireConfig.cmake
# They have several Pythons, each with its own folder, so the package goes where PYTHONPATH can name it alone.
rm usr/share/tickwire/python/tickwire
mv usr/lib/python3/dist-packages/tickwire usr/share/tickwire/python
rm -r usr/lib/python3
ln -sfr usr/lib64/libtickwire.so.0 usr/share/tickwire/python/tickwire
# rpm reads the dependencies of executable files only.
find usr/lib usr/lib64 -type f \( -name '*.so' -o -name '*.so.*' \) -exec chmod 755 {} +
find usr \( -type d -ipath '*tickwire*' -printf '%%dir "/%p"\n' \) -o \( ! -type d -printf '"/%p"\n' \) >"$work/files"

rpmbuild -bb --quiet --define "_topdir $work" --define "_tmppath $work" --define "_rpmdir $work/rpms" \
	--define "staged $work" --define "tickwire_version $version" "$here/tickwire.spec" >"$work/log" 2>&1 ||
	{ cat "$work/log" >&2 && exit 1; }
rpm=$(find "$work/rpms" -name '*.rpm')
mv "$rpm" "$out"
echo "$out/${rpm##*/}"
