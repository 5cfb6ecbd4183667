#!/lab/busybox sh
# shellcheck shell=dash
# barrier NAME, in a guest: waits until every guest has called it with this name. Fails if one ends without doing so.
: >"/lab/work/barrier.$1.$NODE"
for peer in $(seq "$NODES"); do
	until [ -e "/lab/work/barrier.$1.$peer" ]; do
		if [ -s "/lab/work/status.$peer" ] && [ ! -e "/lab/work/barrier.$1.$peer" ]; then
			echo "guest $peer ended before the barrier '$1'" >&2
			exit 1
		fi
		usleep 200000
	done
done
