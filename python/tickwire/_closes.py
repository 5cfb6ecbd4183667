"""Splits a close into yesterday's lots and today's, for the exchanges that want to be told which."""

from __future__ import annotations

from ._records import Missed, Offset, Position, Report, Side


class WorkingCloses:
    """The lots that closing orders have spoken for, those that the counter has not yet answered included."""

    def __init__(self) -> None:
        self._orders: dict[int, tuple[str, Side, bool, int]] = {}

    def note_order(self, order: int, symbol: str, side: Side, offset: Offset, lots: int) -> None:
        if offset != Offset.OPEN and lots > 0:
            self._orders[order] = symbol, side, offset == Offset.CLOSE_TODAY, lots
        else:
            self._orders.pop(order, None)

    def note_missed(self, missed: Missed) -> None:
        if missed & Missed.REPORTS:
            self._orders.clear()  # Those that still work are reported afresh.

    def note_report(self, report: Report) -> None:
        if report.order and report.side and report.offset:
            self.note_order(report.order, report.symbol, report.side, report.offset, report.open_lots)

    def free_lots(self, symbol: str, side: Side, held: Position) -> tuple[int, int]:
        """Yesterday's and today's that an order on this side can still close."""
        free = [held.long_yesterday, held.long_today] if side == Side.SELL else [held.short_yesterday, held.short_today]
        for each_symbol, each_side, is_today, lots in self._orders.values():
            if (each_symbol, each_side) == (symbol, side):
                free[is_today] -= lots
        return free[0], free[1]
