"""The exchange's own record, summed over the days, and its comparison with the cores' and the clients'."""

from collections import Counter, defaultdict

SYMBOL, MULTIPLIER, FEE, SETTLE_PRICE, CASH = "SR901", 10, 3, 5001, 10**12
INSTRUMENTS = (
    "symbol,exchange,multiplier,price_tick,margin,open_fee,close_fee,close_today_fee,day_hours,pre_settle\n"
    f"{SYMBOL},CZCE,{MULTIPLIER},1,0.07,{FEE},{FEE},{FEE},always,{SETTLE_PRICE}\n"
)


class Books:
    def __init__(self):
        self.accounts = defaultdict(Counter)
        self.duplicates = 0
        self._last_orders = Counter()

    def add_day(self, day):
        """`day` is what soak_end_day printed. An account's order numbers only rise, so none can have come twice."""
        self.duplicates = day["duplicates"]
        for account, sums in day["accounts"].items():
            sums["out_of_turn"] += sums.pop("first_order") <= self._last_orders[account]
            self._last_orders[account] = sums.pop("last_order")
            self.accounts[account].update(sums)

    def total(self, key):
        return sum(sums[key] for sums in self.accounts.values())

    def digest(self, account):
        return self.accounts[account]["digest"] % 2**64

    def differences_from_status(self, partition):
        """`partition` is from `admin status`, at the end of a day."""
        for key in ("orders", "fills"):
            if partition[key] != self.total(key):
                yield f"the core has {partition[key]} {key}, and the exchange {self.total(key)}"
        if self.duplicates or self.total("out_of_turn"):
            yield f"the exchange got {self.duplicates} orders twice, and {self.total('out_of_turn')} out of turn"
        if partition["working_orders"] or self.total("ended") != self.total("orders"):
            yield "orders are still working after the close"
        if partition["alarms"]:
            yield f"the core has raised {partition['alarms']} alarms, the last being: {partition['last_alarm']}"

    def differences_from_statement(self, accounts):
        """`accounts` are from `statement`, after a settlement."""
        for account in accounts:
            sums = self.accounts[account["id"]]
            profit = MULTIPLIER * (sums["bought_lots"] * SETTLE_PRICE - sums["paid"]) - FEE * sums["lots"]
            held = sum(each["long_yesterday"] - each["short_yesterday"] for each in account["positions"])
            for key, ours, theirs in [
                ("orders", account["orders"], sums["orders"]),
                ("fills", account["fills"], sums["fills"]),
                ("lots filled", account["filled_lots"], sums["lots"]),
                ("lots held", held, sums["bought_lots"]),
                ("yuan", account["balance"], CASH + profit),
            ]:
                if ours != theirs:
                    yield f"{account['id']} has {ours} {key} in the statement, and {theirs} by the exchange's record"
