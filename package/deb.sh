#!/bin/bash
# deb.sh BUILD OUT: packs a finished build as a .deb in the folder OUT, and prints its path. It needs no root.
set -euo pipefail
umask 022
here=$(dirname "$(realpath "$0")")
build=$(realpath "$1") out=$(realpath "$2")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/debian/tickwire doc=$work/debian/tickwire/usr/share/doc/tickwire

version=$(sed -n 's/^Version: //p' "$build/tickwire.pc")
maintainer=$(sed -n 's/^Maintainer: //p' "$here/debian/control")
SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git -C "$here" log -1 --format=%ct 2>/dev/null || date +%s)}
export SOURCE_DATE_EPOCH

"$here/stage.sh" "$build" "$root"
cd "$work"

# Where Debian differs from other systems.
mkdir "$root/lib"
mv "$root/usr/lib/systemd" "$root/lib"
ln -sf ../../common-licenses/Apache-2.0 "$doc/LICENSE"
install -m 644 "$here/debian/copyright" "$doc"
install -D -m 644 "$here/debian/lintian-overrides" "$root/usr/share/lintian/overrides/tickwire"
printf 'tickwire (%s) stable; urgency=medium\n\n  * Version %s.\n\n -- %s  %s\n' "$version" "$version" "$maintainer" \
	"$(date -uR -d "@$SOURCE_DATE_EPOCH")" >debian/changelog
gzip -9n <debian/changelog >"$doc/changelog.gz"

install -D -m 755 -t "$root/DEBIAN" "$here"/debian/{postinst,prerm,postrm}
echo 'activate-noawait ldconfig' >"$root/DEBIAN/triggers"
echo "libtickwire 0 tickwire (>= $version)" >"$root/DEBIAN/shlibs"
(cd "$root" && find lib usr -type f -print0 | LC_ALL=C sort -z | xargs -0 md5sum >DEBIAN/md5sums)
cp "$here/debian/control" debian
dpkg-shlibdeps --warnings=0 "$root/usr/bin/tickwire" "$root/usr/lib/libtickwire.so.$version" \
	"$root"/usr/lib/tickwire/ctp/*/lib*.so
dpkg-gencontrol -P"$root"
deb=$out/tickwire_${version}_$(dpkg --print-architecture).deb
dpkg-deb --root-owner-group --build "$root" "$deb" >/dev/null
echo "$deb"
