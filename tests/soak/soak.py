"""The cluster, its trading days, and the verdict."""

import json
import os
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass

from harness import PROGRAM, tickwire_json, wait_for
from platform_kit import day_after, secret_of
from replicas_kit import HOSTS, replicated

from . import books, usage
from .clients import ACCOUNTS, PROGRAMS, STEADY, Clients, SoakError

CORES = [f"core-{host}" for host in HOSTS]
EVENTS = ("left", "killed", "killed at start", "stalls", "floods")
# The simulator keeps the memory of its two largest days. Days fall short of their orders when clients die, so in the
# first ones none does.
CALM_DAYS, WARM_SHARE = 2, 0.1
WORKING_MAX = 8192  # for an account, so that a flood leaves room in the exchange's queue for the others
DISK_MAX = 16 << 30
# A history's caches fill long after the cores' tables have, so each has a process of its own, and a bound.
HISTORY_MEMORY_MAX, HISTORY_FILE_MAX = 512 << 20, 2 << 30


@dataclass
class Plan:
    seconds: float
    day_orders: int = 500_000
    snapshot_records: int = 4_000_000
    retain: int = 512 << 20
    pace_s: float = 0.5
    stall_s: float = 30


def cluster(folder, etcd, plan):
    """Three cores, two fronts, two gateways and the simulator. The soak itself quotes the market and ends its days."""
    platform = replicated(
        folder,
        etcd=etcd.endpoints,
        instruments="instruments.csv",
        clock="wall",
        journal_size="64M",
        failure_timeout=f"{plan.stall_s}s",
        snapshot_records=str(plan.snapshot_records),
        retain=str(plan.retain),
    )
    del platform.sections["feed"], platform.sections["strategy"], platform.sections["exchange"]["process"]
    platform.sections |= {f"history history-{name}": {"core": name} for name in CORES}
    # Every order that the core takes must reach the exchange, so that the two counts can be compared.
    platform.sections["venue"]["order_age"] = "0s"
    # So small that a client which stalls is cut off.
    platform.sections["front front-b"]["listen"] += "?buffer=256K"
    (platform.folder / "instruments.csv").write_text(books.INSTRUMENTS)
    rows = "".join(f"{account},{books.CASH},{secret_of(account)},{WORKING_MAX}\n" for account in ACCOUNTS)
    platform.write_private("accounts.csv", "id,cash,secret,max_working_orders\n" + rows)
    return platform


def output_of(program, *args):
    done = subprocess.run([PROGRAMS / program, *map(str, args)], capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise SoakError(done.stderr.strip())
    return done.stdout.strip()


def idleness(partition):
    """A sentence if the load was not mostly real trading."""
    placed = partition["orders"] + partition["rejected"]
    if partition["rejected"] * 2 > placed:
        yield f"{partition['rejected']} of {placed} orders were rejected"
    elif partition["fills"] * 4 <= placed:
        yield f"{placed} orders brought only {partition['fills']} fills"


class Soak:
    """`run` prints as it goes, and leaves a sentence in `failures` for each thing that is wrong."""

    def __init__(self, platform, plan):
        self.platform, self.plan = platform, plan
        self.clients = Clients(platform, plan.pace_s)
        self.books = books.Books()
        self.failures, self.early, self.late = [], {}, {}
        self.days = self.seconds = self.early_seconds = self.disk_peak = 0
        self.rates, self.loads, self.longest_pause_s = [], [], 0

    def partition(self, condition=bool, what="a primary"):
        def look():
            self.check_processes()
            found = self.platform.status()["partitions"][0]
            return found["primary"] and condition(found) and found

        return wait_for(look, what)

    def check_processes(self):
        for name, process in self.platform.processes.items():
            if process.poll() is not None:
                raise SoakError(f"{name} ended with status {process.returncode}")

    def disk_bytes(self):
        total = 0
        for path in self.platform.folder.glob("cores/*/*"):
            with suppress(FileNotFoundError):
                total += path.stat().st_size
        return total

    def trade_a_day(self):
        board = self.clients.board
        board.orders_left = left = self.plan.day_orders
        began = moved = time.monotonic()
        while left > 0:
            self.check_processes()
            self.clients.check()
            if self.days >= CALM_DAYS:
                self.clients.stir()
            time.sleep(0.01)
            now, before, left = time.monotonic(), left, min(left, board.orders_left)
            self.longest_pause_s = max(self.longest_pause_s, now - moved)
            moved = now if left < before else moved
            if now - moved > self.plan.stall_s:
                raise SoakError(f"trading stalled: no order was taken for {self.plan.stall_s} s")
        self.platform.admin("halt")
        board.orders_left = -self.plan.day_orders  # Late rejections must not start the clients again.
        self.partition(lambda now: now["venues"][0]["waiting"] == 0, "the last orders to leave")
        self.rates.append(self.plan.day_orders / (time.monotonic() - began))

    def mind_histories(self):
        """Each must catch up, or retention would fall behind. One that has grown large is deleted, as a desk may."""
        for name in CORES:
            folder = self.platform.folder / "cores" / name

            def is_current(folder=folder):
                self.check_processes()
                command = [PROGRAM, "audit", folder, "--account", "none", "--json"]
                answer = subprocess.run(command, capture_output=True, check=False).stdout
                return answer and json.loads(answer)["as_of"][0]["unread_bytes"] == 0

            wait_for(is_current, f"the history of {name}")
            if (peak := usage.usage_of(self.platform.processes[f"history-{name}"].pid).peak) > HISTORY_MEMORY_MAX:
                raise SoakError(f"the history of {name} took {peak >> 20} MiB of memory")
            if (folder / "history.db").stat().st_size > HISTORY_FILE_MAX:
                for path in folder.glob("history.db*"):
                    path.unlink(missing_ok=True)

    def close_the_day(self):
        """While halted: the exchange closes, the records are compared, and the desk settles and resumes."""
        url = f"{self.platform.sections['exchange']['control']}?key_file={self.platform.folder / 'cluster.key'}"
        day = json.loads(output_of("soak_end_day", url, self.partition()["venues"][0]["sent"]))
        self.books.add_day(day)
        closed = self.partition(lambda now: now["venues"][0]["received"] >= day["reports"], "the last reports")
        if differences := list(self.books.differences_from_status(closed)):
            raise SoakError("; ".join(differences))
        self.platform.admin("settle", day_after(closed["trading_day"]), f"{books.SYMBOL}={books.SETTLE_PRICE}")
        self.mind_histories()
        self.loads.append(os.getloadavg()[0])
        self.disk_peak = max(self.disk_peak, self.disk_bytes())
        if self.disk_peak > DISK_MAX:
            raise SoakError(f"the journals take {self.disk_peak >> 20} MiB: retention does not keep up")
        return closed

    def is_at_rest(self, partition):
        """No snapshot is due or under way, since one holds a second counter while it runs."""
        return all(
            core["in_sync"]
            and core["archived"] == core["committed"]
            and core["committed"] - core["snapshot"] < self.plan.snapshot_records
            for core in partition["cores"]
        )

    def measure(self):
        """Each figure is the least of several looks, since a link that has ended takes a moment to go."""
        self.clients.calm()
        processes = self.platform.processes | self.clients.processes
        self.partition(lambda now: self.is_at_rest(now) and now["strategies"] <= len(STEADY) + 1, "the cores to rest")
        looks = []
        for _ in range(10):
            looks.append({name: usage.usage_of(process.pid) for name, process in processes.items()})
            time.sleep(0.05)
        return {name: usage.Usage(*map(min, zip(*(look[name] for look in looks), strict=True))) for name in processes}

    def measure_late(self):
        """What has leaked stays, so growth gets time to go away."""
        deadline = time.monotonic() + self.plan.stall_s
        while list(usage.growth(self.early, late := self.measure())) and time.monotonic() < deadline:
            pass
        return late

    def has_seen_everything(self, partition):
        retained = not any(self.platform.folder.glob("cores/*/journal-*00000001.log"))
        snapshots = all(core["snapshot"] for core in partition["cores"])
        return retained and snapshots and all(self.clients.events[event] for event in EVENTS)

    def trade(self):
        """Growth counts from when every kind of thing has happened once, to when each client event has again."""
        began = shown = time.monotonic()
        early_events, early_days = None, 0
        while True:
            self.platform.admin("resume")
            self.trade_a_day()
            closed = self.close_the_day()
            self.days += 1
            self.seconds = time.monotonic() - began
            if time.monotonic() - shown >= min(60, self.plan.seconds / 6):
                shown = time.monotonic()
                print(
                    f"{self.seconds:5.0f} s  day {self.days}: {closed['orders']:,} orders so far, "
                    f"{self.rates[-1]:,.0f} a second, load {self.loads[-1]:.1f}",
                    flush=True,
                )
            self.failures += idleness(closed)
            if self.failures:
                return closed
            if self.early:
                is_over = self.seconds >= self.plan.seconds and self.days >= early_days + 2
                if is_over and all(self.clients.events[event] > early_events[event] for event in EVENTS):
                    return closed
            elif self.seconds >= self.plan.seconds * WARM_SHARE:
                if self.has_seen_everything(closed):
                    self.early, self.early_seconds = self.measure(), self.seconds
                    early_events, early_days = self.clients.events.copy(), self.days
                elif self.seconds > self.plan.seconds + 10 * self.plan.stall_s:
                    raise SoakError("snapshots, retention or some client event never happened")

    def compare_clients(self):
        """A client that never missed a report has its own record of each order and fill."""
        whole = [account for account in STEADY if not self.clients.tally(account).missed]
        if not whole:
            raise SoakError("no client has a whole record: each has missed reports")
        for account in whole:
            wait_for(
                lambda account=account: self.clients.tally(account).digest == self.books.digest(account),
                f"the orders and fills that {account} knows to equal the exchange's",
                self.plan.stall_s,
            )
        return whole

    def compare_replicas(self, closed):
        """Each core in turn leads and gives its counts from memory. Then each one's own files are read."""
        for name in CORES:
            if self.partition()["primary"] != name:
                self.platform.admin("handover", name)
            led = self.partition(lambda now, name=name: now["primary"] == name, f"{name} to lead")
            self.failures += [f"{name}: {each}" for each in self.books.differences_from_status(led)]
            self.failures += [f"{name} has {led['cancels']} cancels"] * (led["cancels"] != closed["cancels"])
        self.platform.stop("front-a", "front-b", "gateway-a", "gateway-b")
        folders = [self.platform.folder / "cores" / name for name in CORES]

        def states_at_one_record():
            self.partition(self.is_at_rest, "the cores to rest")
            found = {output_of("soak_replica_state", folder) for folder in folders}
            return len({state.split(",")[0] for state in found}) == 1 and found

        states = wait_for(states_at_one_record, "the cores to reach the same record")
        self.failures += [f"the replicas' states differ: {sorted(states)}"] * (len(states) > 1)
        self.failures += self.books.differences_from_statement(tickwire_json("statement", folders[0])["accounts"])
        return min(states)

    def print_figures(self, closed):
        rates, events = sorted(self.rates), self.clients.events
        print(
            f"\n{self.seconds:.0f} s and {self.days} trading days: {closed['orders']:,} orders reached the exchange, "
            f"{closed['rejected']:,} were rejected; {closed['cancels']:,} cancels, {closed['fills']:,} fills\n"
            f"Orders a second: {closed['orders'] / self.seconds:,.0f} reached the exchange, settlements included; "
            f"placed within a day, {rates[0]:,.0f} to {rates[-1]:,.0f}, median {rates[len(rates) // 2]:,.0f}\n"
            f"Longest pause within a day {self.longest_pause_s:.2f} s; {closed['epoch'] - 1} failovers\n"
            f"Rejections: {', '.join(f'{count:,} {why}' for why, count in self.clients.refusals().items())}\n"
            f"Journal: {closed['cores'][0]['committed']:,} records, at most {self.disk_peak >> 20:,} MiB on disk\n"
            f"Load average: mean {sum(self.loads) / len(self.loads):.1f}, most {max(self.loads):.1f}, "
            f"on {len(os.sched_getaffinity(0))} processors\n"
            f"Clients: {self.clients.total('logins'):,} logins, "
            + "".join(f"{events[event]:,} {event}, " for event in EVENTS)
            + f"{self.clients.total('missed'):,} times too far behind; {self.clients.total('reports'):,} reports read"
        )

    def run(self):
        try:
            self.platform.start().wait_healthy()
            self.close_the_day()
            with self.clients:
                self.clients.start()
                closed = self.trade()
                self.print_figures(closed)
                if self.early:
                    self.late = self.measure_late()
                    print(f"\nAt rest, after {self.early_seconds:.0f} s and at the end:")
                    print(*usage.table(self.early, self.late), sep="\n", flush=True)
                    self.failures += usage.growth(self.early, self.late)
                whole = self.compare_clients()
            state = self.compare_replicas(closed)
            print(f"\nEach order and fill of {' and '.join(whole)} is in the exchange's record.\nReplicas: {state}")
        except (SoakError, AssertionError) as error:  # The kits assert when they give up waiting.
            self.failures.append(str(error).strip())
        return self
