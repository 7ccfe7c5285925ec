"""Sets figures against the baseline. A shared machine's speed drifts, so the baseline is sampled all through a run."""

import statistics
import sys
from contextlib import contextmanager

from benchmarks import baseline
from benchmarks.measuring import post_singly, row


class Yardstick:
    def __init__(self, url, applications):
        self._url, self._work = url, list(applications)
        self._rates, self._waits_ms = [], []
        self._rows = []  # the measure, its figure, and how to get its ratio once the baseline is known

    def sample(self):
        self._rates.append(post_singly(self._url, self._work)["events_per_second"])
        self._waits_ms.append(post_singly(self._url, self._work[:500], connections=1)["p50_ms"])

    def note(self, measure, figure, remark=""):
        self._note(measure, figure, lambda: remark)

    def note_rate(self, measure, events, seconds):
        rate = events / seconds
        self._note(measure, f"{rate:,.0f} events/s", lambda: f"{rate / statistics.median(self._rates):.2f}")
        self.sample()
        return rate

    def note_wait(self, measure, milliseconds):
        self._note(measure, f"{milliseconds:.1f} ms", lambda: f"{milliseconds / statistics.median(self._waits_ms):.1f}")

    def _note(self, measure, figure, ratio):
        print(f"{measure}: {figure}", file=sys.stderr)
        self._rows.append((measure, figure, ratio))

    def print_table(self):
        rates, waits = self._rates, self._waits_ms
        row("Measure", "Figure", "Against the baseline")
        row("---", "---", "---")
        spread = f"{min(rates):,.0f} to {max(rates):,.0f}"
        row("Baseline, 16 connections", f"{statistics.median(rates):,.0f} events/s ({spread})", "1")
        row("Baseline, one connection", f"{statistics.median(waits):.2f} ms ({min(waits)} to {max(waits)})", "1")
        for measure, figure, ratio in self._rows:
            row(measure, figure, ratio())


@contextmanager
def yardstick_of(applications):
    """Prints the table when the run ends."""
    with baseline.running() as url:
        yardstick = Yardstick(url, applications)
        yardstick.sample()
        yield yardstick
    yardstick.print_table()
