"""A strategy as a plug-in and a multicast source, which let one thread take a tick all the way to the exchange."""

import socket

import pytest
from harness import BUILD, tickwire, tickwire_json
from live_kit import HEADER, Live, row, ticks
from network_kit import runs_apart
from platform_kit import SYMBOL, Platform

PLUGIN = BUILD / "examples/strategy_plugin.so"
DECODER = BUILD / "tests/trade/roles/feed/libdecoder_plugin.so"
GROUP = ("239.255.73.9", 7400)
MULTICAST = f"udp://{GROUP[0]}:{GROUP[1]}?from=127.0.0.1"


def on_one_thread(platform, **strategy):
    platform.sections["strategy"] = {"account": "A1", "plugin": str(PLUGIN), **strategy}
    for role in "strategy", "feed", "front", "core", "gateway":
        platform.sections[role]["process"] = "desk"


def send(*datagrams):
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as sender:
        sender.setsockopt(socket.IPPROTO_IP, socket.IP_MULTICAST_IF, socket.inet_aton("127.0.0.1"))
        for datagram in datagrams:
            sender.sendto(datagram, GROUP)


def replay(folder, **strategy):
    with Platform(folder) as platform:
        del platform.sections["cluster"]["instruments"]
        platform.sections["feed"] = {"publish": platform.shm("ticks"), "control": platform.shm("turns"), "limit": "600"}
        if strategy:
            platform.sections["strategy"] = {"account": "A1", **strategy}
        else:
            on_one_thread(platform)
        return tickwire_json("run", platform.write())


def test_a_plug_in_trades_a_replay_exactly_as_the_same_program_does(tmp_path):
    program, plugin = replay(tmp_path / "program", command=f"{BUILD}/examples/strategy"), replay(tmp_path / "plugin")
    assert plugin["reconciled"]
    assert plugin["fills"] == program["fills"] > 0
    assert plugin["accounts"] == program["accounts"]


def test_a_decoded_datagram_becomes_an_order_on_one_thread_and_others_hear_it_too(request, tmp_path):
    if runs_apart(request, tmp_path):
        return
    with Live(tmp_path, symbols=(SYMBOL, "ru1905")) as live:
        del live.sections["source pipe"]
        live.sections["source a"] = {"multicast": MULTICAST, "plugin": str(DECODER)}
        live.sections["source plain"] = {"multicast": MULTICAST}
        on_one_thread(live, plugin_options=SYMBOL)
        live.open().wait_counters("strategy", connected=True)
        with live.trader("A2") as other:
            live.wait_counters("front", strategies=2)
            send(f"ru1905 12400 1\n{SYMBOL} 12250 1\n".encode(), b"")
            assert [(tick.symbol, tick.bid) for tick in ticks(other, 2)] == [("ru1905", 12400), (SYMBOL, 12250)]
        live.wait_counters("exchange", orders=1)
        live.wait_log("desk", "and a tw_tick has 248: any other format needs a 'plugin'")
        assert set(live.stop().values()) == {0}
        assert [(order["fields"]["symbol"], order["fields"]["price"]) for order in live.records("order")] == [
            (SYMBOL, 12250)
        ]


def test_a_plug_in_whose_login_is_replaced_stops_alone(tmp_path):
    with Live(tmp_path) as live:
        on_one_thread(live)
        live.open().wait_counters("strategy", connected=True)
        with live.trader("A1") as newcomer:
            live.wait_log("desk", "ALARM: the strategy of A1 has stopped")
            live.send(HEADER + row(1))
            assert ticks(newcomer, 1)[0].volume == 1
        live.wait_counters("strategy", connected=False)
        assert live.stop("desk") == {"desk": 0}
        assert live.records("order") == []


@pytest.mark.parametrize(
    ("heading", "keys", "said"),
    [
        ("strategy", {"command": "./mine"}, "a 'command' or a 'plugin', and not both"),
        ("strategy", {"plugin": "absent.so"}, "cannot load the plug-in"),
        ("strategy", {"plugin": str(DECODER)}, "is not a strategy plug-in"),
        (
            "strategy",
            {"plugin_options": "a-symbol-that-is-too-long"},
            "did not open: 'a-symbol-that-is-too-long' is no",
        ),
        ("source a", {"multicast": "shm://ticks"}, "does not start with udp://"),
        ("source a", {"multicast": "udp://127.0.0.1:7400?from=127.0.0.1"}, "needs a group and a port"),
        ("source a", {"multicast": MULTICAST.partition("?")[0]}, "needs from="),
        ("source a", {"multicast": MULTICAST + "&alt=239.255.73.8:7400"}, "a [source] of its own"),
        ("source a", {"multicast": MULTICAST, "pipe": "rows"}, "it needs one of"),
        ("source a", {"multicast": MULTICAST, "plugin": f"{BUILD}/examples/market_plugin.so"}, "has no `datagram`"),
    ],
)
def test_a_mistake_is_named(tmp_path, heading, keys, said):
    with Live(tmp_path) as live:
        on_one_thread(live)
        live.sections.setdefault(heading, {}).update(keys)
        assert said in tickwire("node", live.write(), "desk", status=2, timeout=60).stderr
