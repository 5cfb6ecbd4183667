#!/bin/bash
# page.sh OUT: builds the console's page from web/ into the folder OUT. With `lint`, it checks the sources instead.
set -euo pipefail
out=$(realpath -m "$1")
cd "$(dirname "$0")/../web"

# Builds and linters may run side by side.
exec 9<package.json
flock 9
[ node_modules/.package-lock.json -nt package-lock.json ] || npm ci --silent
PATH=$PWD/node_modules/.bin:$PATH

if [ "$1" = lint ]; then
	biome ci --error-on-warnings --colors=off .
	exec tsc
fi
esbuild console=src/main.tsx console=src/styles/index.css --bundle --minify --target=es2022 --log-level=warning --outdir="$out"
cp static/* "$out"
tail -v -n +1 node_modules/{preact,uplot}/LICENSE >"$out/NOTICES.txt"
