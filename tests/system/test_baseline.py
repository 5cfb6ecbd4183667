"""tickwire baseline: reading perftest and the benchmarks, the store, each finding, and the drawing."""

import fcntl
import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import pytest
from harness import PROGRAM, shared, tickwire

RULE = "-" * 80
LATENCY = "#bytes #iterations t_min[usec] t_max[usec] t_typical[usec] t_avg[usec] t_stdev[usec] 99% percentile[usec]"
SVG = "{http://www.w3.org/2000/svg}"


def perftest(title, header, *rows, device="mlx5_0", mtu=4096, connection="RC", qps=1):
    settings = [f"Dual-port : OFF\t\tDevice : {device}", f"Number of qps : {qps}", f"Connection type : {connection}"]
    settings += [f"Mtu : {mtu}[B]", "Link type : IB"]
    return "".join(f" {line}\n" for line in [RULE, f"{title} Test", *settings, RULE, header, *rows, RULE])


def latency(typical=1.0, p99=1.5, size=2, title="RDMA_Write Latency", **settings):
    return perftest(title, LATENCY, f"{size} 1000 0.5 90.0 {typical} {typical} 0.1 {p99}", **settings)


def bandwidth(average, unit="Gb", peak=0.0, size=65536, title="RDMA_Write BW"):
    header = f"#bytes #iterations BW peak[{unit}/sec] BW average[{unit}/sec] MsgRate[Mpps]"
    small = 0.1 if unit == "Gb" else 11.92
    return perftest(title, header, f"2 5000 {small} {small} 6.25", f"{size} 5000 {peak:.2f} {average} 0.18")


def bandwidth_json(average, quote='"', comma=""):
    info = {"test": "RDMA_Write_BW_Test", "Device": "mlx5_0", "Connection_type": "RC", "Link_type": "IB", "Mtu": 4096}
    results = {"MsgSize": 65536, "BW_peak": 0, "BW_average": average, "MsgRate": 0.18}
    text = json.dumps({"test_info": info, "results": results}, indent=0)
    return text.replace('"', quote).replace("\n}", f"{comma}\n}}")


def baseline(*args, status=0):
    return json.loads(tickwire("baseline", *args, "--json", status=status).stdout)


def ids(result):
    return sorted({finding["id"] for finding in result["findings"]})


class Site:
    """A folder with a store in it."""

    def __init__(self, folder):
        self.folder, self.store = folder, folder / "baselines.txt"

    def file(self, content, name="result.txt"):
        path = self.folder / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def rows(self, content):
        return baseline("show", self.file(content))["rows"]

    def add(self, content, *options, kind="delivery", status=0):
        command = ["add", self.file(content), "--store", self.store, "--kind", kind, *options]
        return tickwire("baseline", *command, status=status)

    def check(self, content, *options, status=0):
        return baseline("check", self.file(content), "--store", self.store, *options, status=status)

    def typicals(self):
        return [row["typical_us"] for row in baseline("show", self.store)["rows"]]


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


@pytest.mark.parametrize(
    ("name", "count", "last"),
    [
        ("write_lat-cx7.txt", 1, {"bytes": 2, "typical_us": 1.47, "avg_us": 1.47, "p99_us": 1.57}),
        ("read_lat-gid12.txt", 1, {"avg_us": 7.06, "p99_us": 7.38}),
        ("read_lat-warnings.txt", 1, {"avg_us": 6.82, "p99_us": 7.15}),
        ("write_bw-8M-client-server-merged.txt", 2, {"avg_gbps": 201.80}),
        ("write_bw-bidir-all-gbits.txt", 23, {"bytes": 8388608, "avg_gbps": 204.59}),
        ("write_bw-run-infinitely.txt", 5, {"avg_gbps": 92.57, "peak_gbps": None}),
        ("write_bw.json", 1, {"avg_gbps": 2229.27 * 2**23 / 1e9, "avg_us": None}),
        ("rxe-ib_send_lat.txt", 1, {"typical_us": 257.98, "avg_us": 455.70}),
        ("rxe-ib_send_lat.json", 1, {"typical_us": 257.98, "avg_us": 455.70, "p99_us": 2980.19}),
        ("rxe-ib_send_lat-D.txt", 1, {"avg_us": 457.35, "typical_us": None, "p99_us": None}),
        ("rxe-ib_send_lat-UD-a.txt", 12, {"bytes": 4096, "typical_us": 226.06}),
    ],
)
def test_real_files_give_their_answers_and_equal_themselves(site, name, count, last):
    path = shared(f"data/perftest/{name}")
    rows = baseline("show", path)["rows"]
    assert len(rows) == count
    assert {key: rows[-1].get(key) for key in last} == pytest.approx(last, abs=0.005)
    assert {row["emulated"] for row in rows} == {name.startswith("rxe")}
    site.add(path.read_bytes())
    assert {each["verdict"] for each in site.check(path.read_bytes(), "--max-us", 500)["comparisons"]} == {"same"}


@pytest.mark.parametrize(
    "new",
    [
        bandwidth(11250, "MiB", peak=11251),
        bandwidth(11250, "MB", peak=0),
        bandwidth(94.37),
        bandwidth_json(11250),
        bandwidth_json(94.37),
        bandwidth_json(11250, quote="", comma=","),
        json.dumps(json.loads(bandwidth_json(94.37)), sort_keys=True),
    ],
    ids=["renamed unit", "no peak", "gigabits", "json", "json in gigabits", "invalid json", "sorted json"],
)
def test_another_spelling_of_one_result_is_no_regression(site, new):
    site.add(bandwidth(11250, "MB", peak=11251))
    result = site.check(new)
    assert result["findings"] == []
    assert result["comparisons"][-1]["value"] == pytest.approx(94.37, abs=0.01)


@pytest.mark.parametrize(
    ("header", "row", "figures"),
    [
        ("#bytes #iterations t_min[usec] t_max[usec] t_typical[usec]", "2 9 1 5 1.2", (1.2, None, None)),
        ("#bytes #iterations t_avg[usec] tps average CPU_Util[%]", "2 9 1.3 384615.0 12.5", (None, 1.3, None)),
        ("#bytes #sl #iterations BW peak[Gb/sec] BW average[Gb/sec]", "2 3 9 98 97", (None, None, 97)),
    ],
)
def test_the_header_decides_the_columns(site, header, row, figures):
    (read,) = site.rows(f"{header}\n{row}\n{RULE}\n3 tests done\n")
    assert (read.get("typical_us"), read.get("avg_us"), read.get("avg_gbps")) == figures


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gbk"])
def test_a_file_saved_on_windows_reads_the_same(site, encoding):
    assert site.rows(f"验收\n\n{latency()}".replace("\n", "\r\n").encode(encoding)) == site.rows(latency())


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "holds no result"),
        (latency(typical="1,47"), ":10: typical_us is '1,47'"),
        (latency(typical="-nan"), ":10: typical_us is '-nan'"),
        (latency(typical=0), ":10: the result for 2 bytes is 0"),
        (latency(p99=""), ":10: the row has 7 columns and its header 8"),
        (latency().replace("usec", "cycles"), ":9: t_min has the unknown unit 'cycles'"),
        (latency() + perftest("Send Latency", LATENCY), "a header has no row"),
        (bandwidth_json(11250)[:-9], "ends inside its JSON"),
        (bandwidth_json(94.37).replace("94.37", "94,37"), "BW_average has a comma"),
        (bandwidth_json(94.37).replace("MsgRate", "Other"), "MiB/s or in Gb/s"),
        (bandwidth_json("n/a"), "BW_average, in the JSON that ends here"),
        ('{"rows": []}', "neither perftest's"),
        ('{"transport": "rdma", "failover_ms": {"p50": 3}}', "must say"),
        (perftest("Send Latency", LATENCY, *["2 1 1 1 1 1 1 1"] * 20001), "at most"),
    ],
    ids=lambda value: value if len(value) < 50 else "",
)
def test_a_bad_file_is_named_with_its_cause_and_nothing_is_stored(site, content, cause):
    good, bad = site.file(latency(), "good.txt"), site.file(content, "bad.txt")
    done = tickwire("baseline", "add", good, bad, "--store", site.store, "--kind", "weekly", status=2)
    assert cause in done.stderr
    assert "bad.txt" in done.stderr
    assert not site.store.exists()


def test_an_unreadable_file_does_not_hide_the_rest(site):
    result = baseline("check", site.folder / "absent", site.file(latency(4)), status=2)
    assert ids(result) == ["latency_high", "unreadable"]


@pytest.mark.parametrize("is_emulated", [False, True])
def test_bench_link_is_read_as_it_prints(site, is_emulated):
    environment = {key: value for key, value in os.environ.items() if key != "TICKWIRE_EMULATED"}
    environment.update({"TICKWIRE_EMULATED": "1"} if is_emulated else {})
    printed = tickwire("bench", "link", "--rounds", 1, "--wait", "sleep", "--json", env=environment).stdout
    (row,) = site.rows(printed)
    assert row["typical_us"] == pytest.approx(json.loads(printed)["rows"][0]["round_trip_ns"]["p50"] / 1000)
    assert (row["bytes"], row["setup"], row["emulated"]) == (32, "transport=shm", is_emulated)


@pytest.mark.parametrize(
    ("document", "figure", "values"),
    [
        (
            {"latency_ns": {"order_path": {"p50": 4200}}, "burst": {"latency_ns": {"p50": 9000, "p99": None}}},
            "typical_us",
            [4.2, 9],
        ),
        ({"kills": 5, "failover_ms": {"p50": 1.5, "max": 2}}, "typical_us", [1500]),
        ({"resets": 5, "tickwire": {"pause_ms": {"p50": 0.2, "max": 1}}, "zeromq": None}, "max_us", [1000]),
        ({"dir": "/a{b", "orders_per_s": {"one": 100, "two": 190}}, "per_s", [100, 190]),
    ],
)
def test_the_other_benchmarks_are_read(site, document, figure, values):
    assert [row[figure] for row in site.rows(json.dumps(document, indent=2))] == values


@pytest.mark.parametrize(
    ("old", "new", "found"),
    [
        (latency(1), latency(1.09), []),
        (latency(1), latency(1.11), ["baseline_regressed"]),
        (latency(1), latency(0.8), ["baseline_improved"]),
        (latency(0.2), latency(0.24), []),
        (latency(p99=2), latency(p99=2.5), []),
        (latency(p99=2), latency(p99=2.7), ["baseline_regressed"]),
        (bandwidth(96), bandwidth(92), []),
        (bandwidth(96), bandwidth(90), ["baseline_regressed"]),
        (latency(1, device="rxe0"), latency(1.4, p99=80, device="rxe0"), []),
        (latency(1, device="rxe0"), latency(1.6, device="rxe0"), ["baseline_regressed"]),
    ],
    ids=lambda value: "",
)
def test_a_change_counts_only_beyond_the_noise(site, old, new, found):
    site.add(old)
    assert ids(site.check(new, status=int(found == ["baseline_regressed"]))) == found


def test_the_tolerance_can_be_set(site):
    site.add(latency(1))
    assert ids(site.check(latency(1.2), "--tolerance", 25)) == []
    assert ids(site.check(latency(1.08), "--tolerance", 6, status=1)) == ["baseline_regressed"]


def test_a_noisy_history_allows_more_and_one_wild_run_does_not(site):
    for typical in (1.0, 1.0, 1.0, 2.9):
        site.add(latency(typical), "--path", "steady", kind="weekly")
    for typical in (0.9, 1.0, 1.1):
        site.add(latency(typical), "--path", "noisy", kind="weekly")
    assert ids(site.check(latency(1.3), "--path", "noisy")) == []
    assert ids(site.check(latency(1.3), "--path", "steady", status=1)) == ["baseline_regressed"]


def test_each_kind_is_compared_so_a_slow_drift_shows(site):
    site.add(latency(1.0), "--date", "2020-01-01")
    site.add(latency(1.25), "--date", "2020/6/1", kind="change")
    site.add(latency(2.0), "--date", "20200301", kind="change")
    site.add(latency(1.28), kind="weekly")
    made = [each for each in site.check(latency(1.3), status=1)["comparisons"] if each["figure"] == "typical_us"]
    assert [(each["kind"], each["baseline"], each["verdict"]) for each in made] == [
        ("delivery", 1, "worse"),
        ("change", 1.25, "same"),
        ("weekly", 1.28, "same"),
    ]
    assert "--kind delivery" in site.check(latency(1.3), status=1)["findings"][0]["fix"]
    site.add(latency(1.3))
    assert ids(site.check(latency(1.3))) == []


@pytest.mark.parametrize(
    "change",
    [{"size": 4}, {"mtu": 1024}, {"connection": "UD"}, {"qps": 2}, {"title": "Send Latency"}, {"device": "mlx5_1"}],
    ids=str,
)
def test_only_like_is_compared_with_like(site, change):
    site.add(latency(1))
    result = site.check(latency(2, **change), status=1)
    assert (ids(result), result["comparisons"]) == (["baseline_missing"], [])
    assert ("The nearest is" in result["findings"][0]["message"]) == ("title" not in change)


@pytest.mark.parametrize(
    "name", [{"title": "延迟" * 20 + " Latency"}, {"device": "a" + "网卡" * 30}], ids=["title", "device"]
)
def test_a_name_that_is_cut_inside_a_character_finds_its_own_baseline(site, name):
    site.add(latency(**name))
    result = site.check(latency(**name))
    assert result["comparisons"] and not ids(result)


def test_a_figure_that_the_store_would_round_to_nothing_is_refused(site):
    assert "measured nothing" in site.add(link_json(0.0001), status=2).stderr


def test_a_named_path_survives_a_renamed_device_but_never_mixes_emulated_with_real(site):
    site.add(latency(), "--path", "a-b")
    assert ids(site.check(latency(device="ibp1s0"), "--path", "a-b")) == []
    assert ids(site.check(latency(device="rxe0"), "--path", "a-b", status=1)) == ["baseline_missing"]
    assert ids(site.check(latency(), "--path", "a-b", "--emulated", status=1)) == ["baseline_missing"]


def link_json(round_trip_ns, transport="rdma"):
    rows = [{"bytes": 32, "round_trip_ns": {"p50": round_trip_ns}}]
    return json.dumps({"transport": transport, "emulated": False, "rows": rows})


@pytest.mark.parametrize(
    ("content", "options", "found", "status"),
    [
        (latency(3, p99=9), [], [], 0),
        (latency(3.01), [], ["latency_high"], 1),
        (latency(1.6), ["--max-us", 1.5], ["latency_high"], 1),
        (latency(9, size=65536), [], ["latency_unknown"], 0),
        (latency(1) + latency(9, size=65536), [], [], 0),
        (link_json(5900), [], [], 0),
        (link_json(6100), [], ["latency_high"], 1),
        (link_json(20000, "tcp"), [], [], 0),
        (bandwidth(90.1), ["--line-rate", 100], [], 0),
        (bandwidth(89.9), ["--line-rate", 100], ["bandwidth_low"], 1),
        (bandwidth(50) + bandwidth(95, size=1 << 20), ["--line-rate", 100], [], 0),
        (bandwidth(185, title="RDMA_Write Bidirectional BW"), ["--line-rate", 100], [], 0),
        (bandwidth(170, title="RDMA_Write Bidirectional BW"), ["--line-rate", 100], ["bandwidth_low"], 1),
        (bandwidth(30, size=512), ["--line-rate", 100], ["bandwidth_unknown"], 1),
    ],
    ids=lambda value: "",
)
def test_acceptance(site, content, options, found, status):
    assert ids(baseline("check", site.file(content), *options, status=status)) == found


def test_good_runs_do_not_hide_a_bad_one(site):
    files = [site.file(latency(typical), f"{name}.txt") for name, typical in (("a", 1), ("b", 5), ("c", 1))]
    (finding,) = baseline("check", *files, status=1)["findings"]
    assert finding["subject"].endswith("b.txt")


def test_writers_at_once_lose_nothing(site):
    files = [site.file(latency(number), f"{number}.txt") for number in range(1, 13)]
    with ThreadPoolExecutor(len(files)) as pool:
        list(pool.map(lambda path: baseline("add", path, "--store", site.store, "--kind", "weekly"), files))
    assert sorted(site.typicals()) == list(range(1, 13))


def test_a_writer_waits_for_the_lock(site):
    site.add(latency(1))
    command = [PROGRAM, "baseline", "add", site.file(latency(2)), "--store", site.store, "--kind", "weekly"]
    with site.store.open() as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        writer = subprocess.Popen(command)
        with pytest.raises(subprocess.TimeoutExpired):
            writer.wait(0.2)
    assert writer.wait(60) == 0
    assert site.typicals() == [1, 2]


def test_a_changed_line_is_reported_and_a_comment_withdraws_it(site):
    site.add(latency(1.25))
    site.add(latency(2))
    header, first, second = site.store.read_text().splitlines()
    site.store.write_text(f"{header}\n{first.replace('1.25', '1.75')}\n{second}\n")
    result = baseline("show", site.store, status=1)
    assert (ids(result), len(result["rows"])) == (["store_line_damaged"], 1)
    assert result["findings"][0]["subject"] == f"{site.store}:2"
    site.store.write_bytes(f"{header}\r\n\r\n# {first}\r\n{second}".encode("utf-8-sig"))
    site.add(latency(3))
    assert site.typicals() == [2, 3]


@pytest.mark.parametrize(("content", "cause"), [("tickwire-baselines 12\n", "version 1"), ("notes", "not a baseline")])
def test_another_file_is_never_appended_to(site, content, cause):
    site.store.write_text(content)
    assert cause in site.add(latency(), status=2).stderr
    assert site.store.read_text() == content


@pytest.mark.parametrize(
    "option",
    [("--date", "01/02/2024"), ("--date", "2024-02-30"), ("--date", "2999-01-01"), ("--label", "x" * 256)],
    ids=["day first", "no such day", "future", "long label"],
)
def test_bad_options_are_refused(site, option):
    assert option[0] in site.add(latency(), *option, status=2).stderr


def test_the_history_is_drawn_and_labels_stay_text(site):
    label, out = "换线 </text><script>&'\"\\\n\t\x1b[2J\uffff", site.folder / "history.svg"
    site.add(latency(1), "--date", "2020-01-01", "--path", "<a>")
    site.add(latency(2), "--date", "2020-02-01", "--path", "<a>", "--label", label, kind="change")
    site.add(bandwidth(95) + bandwidth(60, size=1024), "--date", "2020-02-01")
    assert baseline("show", site.store)["rows"][1]["label"] == label
    assert site.store.read_bytes().count(b"\n") == 4
    assert "\x1b" not in tickwire("baseline", "show", site.store).stdout

    baseline("history", site.store, "--out", out)
    panels = ElementTree.parse(out).findall(f"{SVG}g")
    assert [panel[0].text.split(", ")[-1] for panel in panels] == ["2 B", "2 B", "65536 B"]
    assert "换线 </text><script>&'\"\\???[2J?" in panels[0][1].text
    points = panels[0].findall(f"{SVG}polyline")[-1].get("points").split()
    (x1, y1), (x2, y2) = (map(float, point.split(",")) for point in points)
    assert (x1 < x2, y1 > y2) == (True, True)

    baseline("history", site.store, "--out", out, "--size", "1K", "--path", "mlx5_0")
    assert len(ElementTree.parse(out).findall(f"{SVG}g")) == 1
    assert "would replace" in tickwire("baseline", "history", site.store, "--out", site.store, status=2).stderr
    os.mkfifo(site.folder / "pipe")
    assert "plain file" in tickwire("baseline", "history", site.store, "--out", site.folder / "pipe", status=2).stderr
