#!/bin/bash
# The checks of the hardware trigger that need no C.
#   scripts/hardware.sh lint
#   scripts/hardware.sh prove DIR [RTL]   Yosys and ABC prove hardware/checks/fires_once.sv, for the sources in RTL
#   scripts/hardware.sh route DIR [SEED]  places and routes it on an ECP5; $NEXTPNR is the command, or nextpnr-ecp5
set -euo pipefail
hardware=$(cd "$(dirname "$0")/../hardware" && pwd)

lint() {
	verilator --lint-only -Wall --top-module tickwire_trigger "$hardware"/rtl/*.sv
	for check in "$hardware"/checks/*.sv; do
		verilator --lint-only -Wall --top-module "$(basename "$check" .sv)" "$check" "$hardware"/rtl/*.sv
	done
}

# The parser, the conditions, the stamp and the memories may give any value at any time, which only makes it harder.
prove() {
	cat "$hardware/checks/fires_once.sv" "${1:-$hardware/rtl}"/*.sv >all.sv
	# shellcheck disable=SC2016 # $mem_v2 is a cell type
	yosys -q -l yosys.log -p '
		read_verilog -sv all.sv; hierarchy -top fires_once; proc
		cutpoint t:tick_parser t:slot_table t:session_stamp; memory_collect; cutpoint t:$mem_v2
		flatten; opt -full; techmap; opt -fast; dffunmap; setundef -undriven -anyseq; aigmap; opt_clean
		write_aiger -zinit model.aig'
	yosys-abc -c 'read model.aig; strash; scorr; pdr' >abc.log
	grep -E 'Property proved|was asserted|UNDECIDED' abc.log
	grep -q 'Property proved' abc.log
}

route() {
	cat "$hardware/checks/registered_ports.sv" "$hardware"/rtl/*.sv >all.sv
	yosys -q -l yosys.log -p 'read_verilog -sv all.sv; synth_ecp5 -abc9 -top registered_ports -json design.json'
	${NEXTPNR:-nextpnr-ecp5} --um5g-85k --package CABGA756 --speed 8 --json design.json --freq 156.25 --seed "${1:-1}" \
		--quiet --log nextpnr.log --timing-allow-fail
	grep -E 'TRELLIS_(COMB|FF|RAMW):|DP16KD:' nextpnr.log
	grep 'Max frequency' nextpnr.log | tail -1
}

case ${1:-} in
lint) lint ;;
prove | route) mkdir -p "$2" && cd "$2" && "$1" "${@:3}" ;;
*) sed -n '3,5s/^# *//p' "$0" >&2 && exit 2 ;;
esac
