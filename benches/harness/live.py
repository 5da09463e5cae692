"""Transom on a pipe: throughput, memory over time, and latency."""

import gc
import subprocess
import time
from collections import defaultdict, deque
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from io import FileIO
from itertools import islice
from statistics import quantiles

from .bench import Bench
from .case import Case
from .line import Line, Plan, at_most, megabytes, seconds, timing, verdict
from .process import Failure, Run
from .scaling import each, kinds

ROWS_PER_SECOND = 100_000
ROWS_PER_WRITE = 100
LATENCY_SECONDS = 30
#: More than the bytes of changes that one row gives.
OUTPUT_PER_ROW = 640


def live(emit: str) -> list[str]:
    return ["-t", "t=-", f"--emit={emit}", "--lateness=10s"]


def pipe(bench: Bench) -> Plan:
    def measure(emit: str, target: float, case: Case) -> Line:
        query = case.query("transom")
        history: list[Run] = []
        piped: list[Run] = []
        for repeat in range(bench.repeats):
            history.append(bench.transom(query, bench.tables(case)))
            wanted = bench.digest()
            piped.append(bench.transom(query, live(emit), ["cat", bench.data.path(case.data)]))
            # Changes can be gigabytes that differ at each run: adding them up once is enough.
            if emit == "final" or repeat == 0:
                bench.expect(wanted, changes=emit == "changes")
        cells = {"As history": timing(history), "From a pipe": timing(piped)}
        cells["Ratio"] = at_most(seconds(piped) / seconds(history), target)
        return Line(f"{case.title}, `{emit}`", cells)

    return {
        f"{kind}_{emit}": partial(measure, emit, target, replace(case, data=data))
        for emit, data, target in (("final", "standard", 2), ("changes", "late", 8))
        for kind, case in kinds().items()
    }


def memory(bench: Bench) -> Plan:
    def measure(emit: str, case: Case) -> Line:
        source, lengths = bench.data.path(case.data), (bench.rows // 2, bench.rows * 5)
        short, long = (
            bench.transom(
                case.query("transom"), live(emit), ["head", f"-n{rows + 1}", source], keep=False
            )
            for rows in lengths
        )
        cells = {
            f"{rows:,} rows": megabytes(run.peak_bytes)
            for rows, run in zip(lengths, (short, long), strict=True)
        }
        cells["Ratio"] = at_most(long.peak_bytes / short.peak_bytes, 1.25)
        keys = ", keys that never return" if case.data == "passing_keys" else ""
        return Line(f"{case.title}, `{emit}`{keys}", cells)

    return {
        f"{kind}_{emit}_{data}": partial(measure, emit, replace(case, data=data))
        for data in ("large", "passing_keys")
        for kind, case in kinds().items()
        for emit in ("final", "changes")
        if data == "large" or kind in ("tumble", "slide", "session")
    }


def latency(bench: Bench) -> Plan:
    def measure(case: Case) -> Line:
        # Each row's value is its number, so a window's greatest shows which rows it has seen.
        with bench.data.path("standard").open("rb") as text:
            header = text.readline()
            cells = [line.split(b",") for line in islice(text, ROWS_PER_SECOND * LATENCY_SECONDS)]
        rows = [b",".join([*row[:-1], b"%d\n" % number]) for number, row in enumerate(cells)]
        query = replace(case, measures={"transom": "count(*), max(value)"}).query("transom")
        command = [str(bench.binary), "run", query, *live("changes")]
        written, chunks = paced(command, header, rows)
        delays = waits([row[1] for row in cells], written, chunks)[ROWS_PER_WRITE:]
        rate = (len(written) - 2) * ROWS_PER_WRITE / (written[-1] - written[1])
        percentiles = [delay * 1000 for delay in quantiles(delays, n=100)]
        met = percentiles[98] < 10 and rate > ROWS_PER_SECOND * 0.99
        figures = {"Rows a second": f"{rate:,.0f}", "Median": f"{percentiles[49]:.1f} ms"}
        figures["p99"] = verdict(f"{percentiles[98]:.1f} ms", "< 10 ms", met)
        return Line(case.title, figures)

    return each(kinds(), measure)


Chunks = list[tuple[float, memoryview]]


def paced(command: list[str], header: bytes, rows: list[bytes]) -> tuple[list[float], Chunks]:
    """Writes rows at a steady rate. Gives the time of each write, and of each piece of output."""
    writes = [
        b"".join(rows[at : at + ROWS_PER_WRITE]) for at in range(0, len(rows), ROWS_PER_WRITE)
    ]
    chunks: Chunks = []
    # It is filled beforehand, because the first touch of a page can stall a virtual machine.
    room = memoryview(bytearray(b"?") * (OUTPUT_PER_ROW * len(rows)))

    def read(output: FileIO, room: memoryview) -> None:
        while room and (size := output.readinto(room)):
            chunks.append((time.perf_counter(), room[:size]))
            room = room[size:]
        # If the room ran out, the run goes on to its end, and the rows that are missing fail it.
        output.readall()

    with (
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child,
        ThreadPoolExecutor() as threads,
    ):
        assert child.stdin and child.stdout
        reading = threads.submit(read, FileIO(child.stdout.fileno(), closefd=False), room)
        # The first write is not measured: the process has half a second to start.
        start = time.perf_counter() + 0.5
        written = []
        # A collection of the harness's own objects would stop the thread that reads the changes.
        gc.disable()
        try:
            with child.stdin:
                for index, text in enumerate([header + writes[0], *writes[1:]]):
                    due = start + index * ROWS_PER_WRITE / ROWS_PER_SECOND if index else 0
                    time.sleep(max(0, due - time.perf_counter()))
                    written.append(time.perf_counter())
                    child.stdin.write(text)
                    child.stdin.flush()
            reading.result()
        except BrokenPipeError:
            raise Failure("Transom stopped reading") from None
        finally:
            gc.enable()
    if child.returncode != 0:
        raise Failure(f"exit status {child.returncode}")
    return written, chunks


def waits(devices: list[bytes], written: list[float], chunks: Chunks) -> list[float]:
    """For each row, the time from its write to the first change that includes it."""
    waiting: dict[bytes, deque[int]] = defaultdict(deque)
    for number, device in enumerate(devices):
        waiting[device].append(number)
    delays, rest = [0.0] * len(devices), b""
    for moment, chunk in chunks:
        *lines, rest = (rest + chunk).split(b"\n")
        for line in lines:
            if line.startswith(b"1,"):
                _, device, _, greatest = line.split(b",")
                rows, seen = waiting[device], float(greatest)
                while rows and rows[0] <= seen:
                    number = rows.popleft()
                    delays[number] = moment - written[number // ROWS_PER_WRITE]
    if any(waiting.values()):
        raise Failure("some rows are in no change")
    return delays
