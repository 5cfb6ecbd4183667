#!/bin/bash
# install.sh PREFIX: builds, and installs under $DESTDIR/PREFIX. Under sudo it leaves nothing of root's in the checkout.
set -euo pipefail
cd "$(dirname "$0")/.."
prefix=${1/#\~\//$HOME/}

owned=build
[ -d build ] || owned=.
as_owner=()
if [ "$(id -u)" = 0 ] && [ "$(stat -c %u $owned)" != 0 ]; then
	scripts/setup.sh build
	as_owner=(setpriv --reuid "$(stat -c %u $owned)" --regid "$(stat -c %g $owned)" --clear-groups
		env HOME="$(getent passwd "$(stat -c %u $owned)" | cut -d: -f6 || true)")
	"${as_owner[@]}" test -w "$PWD/$owned" || as_owner=()
fi
"${as_owner[@]}" "${MAKE:-make}" --no-print-directory build
"${as_owner[@]}" "${MAKE:-make}" --no-print-directory page ||
	echo "The console's page could not be built, so it is left out. All else is installed." >&2
# CMake writes this list in place, so it stays its owner's.
"${as_owner[@]}" touch build/install_manifest.txt

umask 022
cmake --install build --prefix "$prefix"
if [ "$(id -u)" = 0 ] && [ -z "${DESTDIR:-}" ] && [[ $prefix =~ ^/usr(/local)?/?$ ]]; then
	PATH=$PATH:/sbin ldconfig
fi
echo "Installed in ${DESTDIR:-}$prefix"
