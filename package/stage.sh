#!/bin/bash
# stage.sh BUILD ROOT: installs a finished build as ROOT/usr, in the form that every system's package wants.
set -euo pipefail
umask 022
usr=$2/usr
DESTDIR=$2 cmake --install "$1" --prefix /usr >/dev/null

# shellcheck disable=SC2016
sed -i 's|^prefix=.*|prefix=/usr|; s| -Wl,-rpath,${libdir}||' "$usr/lib/pkgconfig/tickwire.pc"
sed -i 's|^ExecStart=tickwire |ExecStart=/usr/bin/tickwire |' "$usr"/lib/systemd/system/*.service
find "$usr/bin" "$usr/lib" -type f \( -name tickwire -o -name '*.so' -o -name '*.so.*' \) \
	-exec strip --strip-unneeded --remove-section=.comment {} +
strip --strip-debug --enable-deterministic-archives --remove-section=.comment "$usr/lib/libtickwire.a"
find "$usr/share/man" -type f -exec gzip -9n {} +
