"""Lint against the real OpenSM, on seeded mutations of sound files. TICKWIRE_LINT_CORPUS multiplies their number."""

import json
import os
import random
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import PROGRAM, tickwire_json
from ibsim import Fabric, program
from opensm_files import FILES, GUIDS, OPTIONS, TOPOLOGY, edited, write_files

SCALE = int(os.environ.get("TICKWIRE_LINT_CORPUS", "1"))
WORDS = {
    "opensm.conf": ["TRUE", "true", "16", "010", "300", "0x10", "-1", "=", '"', "#", "lmc 9\n", "\r", "ftree"],
    "partitions.conf": [*";:,=#\r\n", "\n;", "ALL", "ALL_CAS=full,", "limi", "both", "0x8010", "X:", "mgid=ff12::9"],
    "qos-policy.conf": [*':,-#"*\r\n', "16", "sl: 2\n", "use: a, b\n", "name:", "default", "ipoib, pkey 0x20 : 2\n"],
}


def mutate(name, seed):
    chance = random.Random(f"{name} {seed}")
    parts = re.findall(r"[\w-]+| +|.|\n", FILES[name])
    for _ in range(chance.choice([1, 1, 2])):
        at = chance.choice([i for i, part in enumerate(parts) if part.strip(" ")])
        part, word = parts[at], chance.choice(WORDS[name])
        parts[at] = chance.choice(["", word, part + word, f" {part}\t", "\n" + part, part.swapcase(), part[:-1]])
    lines = "".join(parts).splitlines(keepends=True)
    if chance.random() < 0.15:
        lines.insert(chance.randrange(len(lines)), chance.choice(lines))
    return "".join(lines)


def lint(path):
    done = subprocess.run([PROGRAM, "fabric", "lint", path, "--json"], capture_output=True, check=False)
    assert done.returncode in (0, 1), done.stderr
    report = json.loads(done.stdout)
    return report, [each for each in report["findings"] if each["severity"] == "error"]


def predicted_pkeys(report, guid):
    keys = set()
    for partition in report["partitions"]:
        for name in ["SELF"] if guid == GUIDS[0] else [f"{guid:#018x}", "ALL_CAS"]:
            if name in partition["full"] + partition["limited"]:
                keys.add(partition["pkey"] | (0x8000 if name in partition["full"] else 0))
                break
    return keys


def run_opensm(folder):
    """Its log, and the P_Keys that it gave each host."""
    (folder / "fabric.topo").write_text(TOPOLOGY)
    with Fabric(folder, folder / "fabric.topo") as fabric:
        manager = fabric.start_manager("h1", folder)
        tables = [fabric.run("h1", "smpquery", "-D", "pkeys", path).stdout for path in ("0", "0,1,2", "0,1,3", "0,1,4")]
        return manager.log(), [{int(key, 16) for key in re.findall(r"0x\w{4}", table)} - {0} for table in tables]


def judge(folder, name, content):
    """Checks one file, and returns whether OpenSM rejected it."""
    report, errors = lint(write_files(folder, {name: content}))
    if "partition_crash" in [each["id"] for each in errors]:
        with pytest.raises(AssertionError, match="OpenSM ended"):
            run_opensm(folder)
        return True
    log, tables = run_opensm(folder)
    story = f"{content!r}\n{json.dumps(report['findings'], indent=1)}\n{log}"
    verdicts = [each for each in errors if "drops the whole" in each["message"] and name in each["subject"]]
    is_rejected = bool(re.search("retrying with default" if name == "partitions.conf" else "ERR AC0[34]", log))
    if verdicts and verdicts[0]["id"] == "partition_semicolon" and not is_rejected:
        return False  # OpenSM read memory that it had never written, and was lucky.
    assert bool(verdicts) == is_rejected, story
    assert tables == [predicted_pkeys(report, guid) for guid in GUIDS], story
    if re.search("PARSE ERROR|Failed to create MC group|specified with invalid", log):
        assert errors, story
    # Any other error is about a word that OpenSM passes over in silence, so that word must really be in the file.
    for each in errors if not is_rejected else []:
        assert each["id"] in SILENT_MISREADINGS, story
    return is_rejected


SILENT_MISREADINGS = {
    *("member_kind", "partition_setting", "partition_group", "partition_pkey", "mtu_code", "rate_code"),
    *("policy_value", "file_encoding"),
}


def judge_all(tmp_path, name, contents):
    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(lambda case: judge(tmp_path / str(case[0]), name, case[1]), enumerate(contents)))


@pytest.mark.parametrize("name", ["partitions.conf", "qos-policy.conf"])
def test_lint_rejects_what_opensm_rejects_and_predicts_its_pkeys(tmp_path, name):
    rejected = judge_all(tmp_path, name, [mutate(name, seed) for seed in range(60 * SCALE)])
    assert 0.15 < sum(rejected) / len(rejected) < 0.85


@pytest.mark.parametrize("name", ["partitions.conf", "qos-policy.conf"])
def test_files_as_editors_save_them(tmp_path, name):
    text = FILES[name]
    broken = ["\ufeff" + text, text.replace("\n", "\r\n"), text.replace("\n", "\r"), text.encode("utf-16"), ""]
    sound = [text.rstrip(), "# 交易\n".encode("gbk") + text.encode(), text.replace(" ", "\t"), text + "\n \n"]
    assert judge_all(tmp_path, name, broken + sound) == [True] * len(broken) + [False] * len(sound)


def test_the_edges_of_the_partition_grammar(tmp_path):
    name = "partitions.conf"
    edits = [("0301 ;", "0301\n;"), ("0301 ;", "0301" + ", 0x1234567" * 400 + ";"), ("TRADE=0x0010", "TRADE")]
    edits += [("0x0020", "0x8010"), ("=limited ;", "=;"), ("mtu=4", "mtu=4096"), ("=full, 0x", "=full 0x")]
    edits += [("mgid=", "mgid ,")]
    rejected = judge_all(tmp_path, name, [edited(name, *edit)[name] for edit in edits])
    assert rejected == [True, True, False, False, False, False, False, True]


def test_the_edges_of_the_policy_grammar(tmp_path):
    name = "qos-policy.conf"
    rules = ["ipoib, pkey 0x10 : 1", "ipoib, pkey 0x20 : 1", "ipoib, pkey 0x30 : 1", "ipoib : 1", "sdp : 16"]
    contents = [edited(name, "sdp, port-num 30000 : 2", rule)[name] for rule in rules] + [FILES[name] + "# end"]
    assert judge_all(tmp_path, name, contents) == [False, True, True, True, True, True]


def read_back(folder, text):
    """OpenSM's complaints about an opensm.conf, and the file that it writes from what it understood."""
    folder.mkdir()
    (folder / "opensm.conf").write_bytes(text.encode())
    command = [program("opensm"), "-F", folder / "opensm.conf", "-c", folder / "understood.opensm.conf"]
    return subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode(errors="replace")


def judge_options(folder, text):
    output = read_back(folder, text)
    report, errors = lint(folder / "opensm.conf")
    story = f"{text!r}\n{json.dumps(report['findings'], indent=1)}\n{output}"
    is_rejected = bool(
        re.search(r'Unrecognized token: "[^\r]|Parsing error|Invalid Cached|improperly|of range', output)
    )
    assert errors or not is_rejected, story
    silent = {"option_not_true", "option_value", "lane_table", "file_missing"}
    assert is_rejected or {each["id"] for each in errors} <= silent, story
    diff = tickwire_json("fabric", "diff", folder / "opensm.conf", folder / "understood.opensm.conf")
    assert diff == {"differences": [], "expected": []}, story
    return is_rejected


def test_options_are_read_as_opensm_reads_them(tmp_path):
    texts = ["", OPTIONS.replace("\n", "\r\n"), *(mutate("opensm.conf", seed) for seed in range(150 * SCALE))]
    with ThreadPoolExecutor(4) as pool:
        rejected = list(pool.map(lambda case: judge_options(tmp_path / str(case[0]), case[1]), enumerate(texts)))
    assert 0.15 < sum(rejected) / len(rejected) < 0.85
