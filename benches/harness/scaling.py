"""Transom against itself on history: workers, size, memory limits, processes, checkpoints."""

import os
import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import partial

from . import process
from .bench import ROOT, Bench
from .case import Case
from .line import Line, Plan, at_least, at_most, megabytes, peak, seconds, timing, verdict
from .process import Failure, Run


def kinds(tumble: str = "2_tumble_1h") -> dict[str, Case]:
    """A standard query for each kind of window."""
    names = (tumble, "3_slide", "4_session", "5_count", "6_state")
    return {name.split("_")[1]: Case.named(f"standard/{name}") for name in names}


def each(cases: dict[str, Case], measure: Callable[[Case], Line]) -> Plan:
    return {name: partial(measure, case) for name, case in cases.items()}


@dataclass(frozen=True)
class Variant:
    case: Case
    options: Sequence[str] = ()
    setting: Callable[[], AbstractContextManager[None]] = nullcontext


def in_turns(bench: Bench, *variants: Variant, once: bool = False) -> list[list[Run]]:
    """Runs each variant in turn. All runs on the same data must give the same bytes."""
    runs: list[list[Run]] = [[] for _ in variants]
    checksums: dict[str, tuple[int, int]] = {}
    for _ in range(1 if once else bench.repeats):
        for own, variant in zip(runs, variants, strict=True):
            shutil.rmtree(bench.scratch / "checkpoint", ignore_errors=True)
            options = [*bench.tables(variant.case), *variant.options]
            with variant.setting():
                own.append(bench.transom(variant.case.query("transom"), options))
            checksum = bench.checksum()
            if checksums.setdefault(variant.case.data, checksum) != checksum:
                raise Failure("the results differ between runs")
    return runs


def alternate(bench: Bench, case: Case, *options: list[str], once: bool = False) -> list[list[Run]]:
    """Runs one case with each list of options in turn."""
    return in_turns(bench, *(Variant(case, own) for own in options), once=once)


@contextmanager
def on_one_core() -> Iterator[None]:
    """With a core to spare, one worker has its results written at no cost."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def workers(bench: Bench) -> Plan:
    def measure(case: Case) -> Line:
        one, two, confined = in_turns(
            bench,
            Variant(case, ["--workers=1"]),
            Variant(case, ["--workers=2"]),
            Variant(case, ["--workers=1"], on_one_core),
        )
        cells = {"One worker": timing(one), "Two": timing(two)}
        cells["Gain"] = at_least(seconds(one) / seconds(two), 1.7)
        cells["One worker on one core"] = timing(confined)
        cells["Gain over that"] = f"{seconds(confined) / seconds(two):.2f}x"
        return Line(case.title, cells)

    cases = Case.all_in("standard")
    base = replace(cases["5_count"], data="one_key")
    for name, window in {
        "count_no_key": "count_window(ts, 100)",
        "count_no_key_or_time": "count_window(100)",
        "state_no_key": "state_window(ts, flag)",
        "state_no_key_or_time": "state_window(flag)",
    }.items():
        query = f"SELECT count(*), avg(value), min(value), max(value) FROM t GROUP BY {window}"
        cases[name] = replace(base, title=f"`{window}`, no key", queries={"transom": query})
    return each(cases, measure)


def start_up(bench: Bench) -> Plan:
    def measure(case: Case) -> Line:
        options = bench.tables(replace(case, data="tiny"))
        runs = [bench.transom(case.query("transom"), options) for _ in range(bench.repeats * 7)]
        time = verdict(timing(runs), "< 20 ms", seconds(runs) < 0.02)
        return Line(case.title, {"Whole process": time, "Memory": megabytes(peak(runs))})

    return each(kinds(), measure)


def size(bench: Bench) -> Plan:
    def measure(case: Case) -> Line:
        small, large = in_turns(bench, Variant(case), Variant(replace(case, data="large")))
        cells = {"Standard file": timing(small), "Ten times the rows": timing(large)}
        cells["Ratio"] = at_most(seconds(large) / seconds(small), 11)
        return Line(case.title, cells | {"Memory": megabytes(peak(large))})

    return each(kinds(), measure)


def spilling(bench: Bench) -> Plan:
    def measure(limit: int, case: Case) -> Line:
        free, held = alternate(bench, case, [], [f"--memory-limit={limit}MB"], once=True)
        cells = {
            "Default limit": f"{timing(free)}, {megabytes(peak(free))}",
            "Limited": f"{timing(held)}, {megabytes(peak(held))}",
            "Peak over limit": at_most(peak(held) / (limit * 1e6), 1.25),
            "Time": at_most(seconds(held) / seconds(free), 3),
        }
        return Line(f"{case.title}, {bench.data.rows_of(case.data):,} rows in {limit} MB", cells)

    return {
        f"{kind}_{limit}": partial(measure, limit, replace(case, data=data))
        for data, limit in (("shuffled", 128), ("large_shuffled", 512))
        for kind, case in kinds(tumble="7_tumble_10s").items()
    }


def cluster(bench: Bench) -> Plan:
    def measure(case: Case) -> Line:
        one, two = alternate(bench, case, ["--workers=2"], ["--workers=1", "--processes=2"])
        cells = {"One process of two workers": timing(one), "Two processes of one": timing(two)}
        return Line(case.title, cells | {"Ratio": at_most(seconds(two) / seconds(one), 1.3)})

    return each(kinds(), measure)


def checkpoints(bench: Bench) -> Plan:
    def measure(case: Case) -> Line:
        saving = [f"--checkpoint={bench.scratch / 'checkpoint'}"]
        plain, saved = alternate(bench, case, [], saving)
        cells = {"Without": timing(plain), "With": timing(saved)}
        cells["Ratio"] = at_most(seconds(saved) / seconds(plain), 1.15)
        return Line(f"{case.title}, {bench.data.rows_of(case.data):,} rows", cells)

    # The standard file may be done before the first checkpoint is due.
    large = {f"{kind}_large": replace(case, data="large") for kind, case in kinds().items()}
    return each(kinds() | large, measure)


def library(bench: Bench) -> Plan:
    def measure() -> Line:
        os.environ["TRANSOM_BENCH_ROWS"] = str(bench.rows)
        cargo = ["cargo", "bench", f"--manifest-path={ROOT / 'Cargo.toml'}", "--bench=micro"]
        table = process.output([*cargo, "--", "input::", f"--sample-count={bench.repeats}"])
        csv, pushed = (divan_times(table, name) for name in ("csv_file", "pushed_batches"))
        cells = {"CSV file": timing(csv), "Pushed batches": timing(pushed)}
        return Line(
            "tumble 1 h by device", cells | {"Ratio": at_most(seconds(pushed) / seconds(csv), 1)}
        )

    return {"pushed": measure}


def divan_times(table: str, name: str) -> list[Run]:
    """The fastest, slowest and median time on one line of what `cargo bench` prints."""
    units = {"s": 1, "ms": 1e-3, "µs": 1e-6}
    line = next((line for line in table.splitlines() if name in line), "")
    times = re.findall(r"([\d.]+) (s|ms|µs)\b", line)[:3]
    if not times:
        raise Failure(f"cargo bench gave no time for {name}")
    return [Run(float(number) * units[unit], 0) for number, unit in times]
