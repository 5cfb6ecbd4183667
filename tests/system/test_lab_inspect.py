"""Doctor and inspect on real verbs: two Soft-RoCE guests, and netem between them."""

import json

from fabric_kit import ids

from lab import address, in_guests

URL = f"rdma://{address(2)}:7470"

# The path starts with a delay of its own, which drowns the noise of emulation on a busy machine.
SCRIPT = f"""
if [ "$NODE" = 2 ]; then
    "$TICKWIRE" inspect --listen {URL} &
    barrier measured
    kill $!
    wait $! || true
    barrier stopped
    barrier finished
    exit
fi
"$TICKWIRE" doctor --json >doctor.json || [ $? = 1 ]
# A guest is not tuned, and a stalled one sends packets again.
accepted="--accept counter_rose $(sed -n 's/.*"id": "\\(.*\\)".*/--accept \\1/p' doctor.json)"
inspect() {{
    local name=$1 status=0
    shift
    "$TICKWIRE" inspect --state state --peer guest2={URL} --tolerance 200 $accepted --json "$@" >$name.json || status=$?
    echo $status >$name.status
}}
tc qdisc add dev eth0 root netem delay 15ms
inspect recorded --timeout 120s --record delivery
inspect healthy --timeout 120s
delay_us=$(($(sed -n 's/.*"p50_ns": *\\([0-9]*\\).*/\\1/p' recorded.json) * 4 / 1000))
tc qdisc change dev eth0 root netem delay ${{delay_us}}us
inspect delayed --timeout 120s
barrier measured
barrier stopped
inspect silent --timeout 500ms
barrier finished
"""


def test_inspect_passes_and_then_fails_on_a_slow_path(tmp_path):
    in_guests(SCRIPT, tmp_path, guests=2)

    def outcome(name):
        report = json.loads((tmp_path / f"{name}.json").read_text())
        failures = {"findings": [each for each in report["findings"] if each["severity"] != "info"]}
        return int((tmp_path / f"{name}.status").read_text()), ids(failures), report

    [port] = json.loads((tmp_path / "doctor.json").read_text())["ports"]
    assert (port["device"], port["port"], port["state"], port["link_layer"]) == ("rxe0", 1, "ACTIVE", "Ethernet")
    assert port["counters"]
    assert outcome("recorded")[:2] == (0, [])
    status, failures, report = outcome("healthy")
    assert (status, failures, report["peers"][0]["transport"]) == (0, [], "rdma")
    assert [check["name"] for check in report["checks"] if check["status"] == "passed"] == ["host", "counters", "peers"]
    assert report["peers"][0]["emulated"]
    assert outcome("delayed")[:2] == (1, ["baseline_regressed"])
    assert outcome("silent")[:2] == (1, ["peer_unreachable"])
