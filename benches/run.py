#!/usr/bin/env python3
"""Measures Transom against its peers and its targets. See docs/performance.md."""

import argparse
import os
import subprocess
import sys
import venv
from pathlib import Path

from harness import report
from harness.bench import ROOT, Bench
from harness.groups import GROUPS
from harness.process import Failure


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="groups:\n" + "\n".join(f"  {name:12}{g.title}" for name, g in GROUPS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("groups", nargs="*", metavar="GROUP", help="what to measure (default: everything)")
    add("--only", default="", metavar="REGEX", help="just the lines whose names match")
    add("--rows", type=int, default=10_000_000, help="in the standard file (default: 10 million)")
    add("--repeats", type=int, default=3, help="runs of each measurement (default: 3)")
    add("--limit", type=float, default=20, metavar="SECONDS", help="for a peer's run (default: 20)")
    add("--peers", default="duckdb,polars,clickhouse", help="a list, which may be empty")
    add("--flink", action="store_true", help="run Flink too, which needs a JDK 17")
    add("--dir", type=Path, default=ROOT / "target/bench", help="for data, peers and results")
    add("--binary", type=Path, help="use this transom instead of building one")
    add("--python", type=Path, help="use this Python's peers instead of installing them")
    add("--prepare", action="store_true", help="generate the data, and measure nothing")
    add("--report", action="store_true", help="report the saved results, and measure nothing")
    add("--write-docs", action="store_true", help="put the results into docs/performance.md")
    options = parser.parse_args()
    if unknown := set(options.groups) - set(GROUPS):
        parser.error(f"no group is called {min(unknown)}: choose from {', '.join(GROUPS)}")
    if unknown := set(options.peers.split(",")) - {"", "duckdb", "polars", "clickhouse"}:
        parser.error(f"no peer is called {min(unknown)}")
    if options.rows < 10_000 or options.repeats < 1:
        parser.error("--rows must be at least 10000, and --repeats at least 1")
    return options


def build() -> Path:
    subprocess.run(["cargo", "build", "--release", "--locked"], cwd=ROOT, check=True)
    return ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "release/transom"


def install_peers(directory: Path, flink: bool) -> Path:
    python = directory / "venv/bin/python"
    if not python.exists():
        venv.create(directory / "venv", with_pip=True)
    packages = ["-r", str(ROOT / "benches/requirements.txt")]
    packages += ["apache-flink-libraries==2.4.0"] if flink else []
    subprocess.run([python, "-m", "pip", "install", "--quiet", *packages], check=True)
    return python


def main() -> int:
    options = arguments()
    directory = options.dir.absolute()
    directory.mkdir(parents=True, exist_ok=True)
    results = report.Results(directory / f"results-{options.rows}.json")
    failed = False
    if not options.report:
        bench = Bench(
            binary=(options.binary or build()).absolute(),
            python=(options.python or install_peers(directory, options.flink)).absolute(),
            directory=directory,
            rows=options.rows,
            repeats=options.repeats,
            limit=options.limit,
            peers=[peer for peer in options.peers.split(",") if peer] + ["flink"] * options.flink,
        )
        if options.prepare:
            bench.data.prepare_all()
            return 0
        with bench:
            results.setup = bench.setup()
            for name in options.groups or GROUPS:
                for line in GROUPS[name].measure(bench, options.only):
                    print(f"{name}: {line}", flush=True)
                    results.save(name, line)
                    failed |= line.failed
    chart = ROOT / "docs/performance.svg" if options.write_docs else directory / "performance.svg"
    page = report.render(results, chart)
    (directory / "results.md").write_text(page)
    if options.write_docs:
        report.insert(page, ROOT / "docs/performance.md")
    print(page if options.report else f"Tables: {directory / 'results.md'}\nChart: {chart}")
    return int(failed)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (Failure, subprocess.CalledProcessError, FileNotFoundError) as error:
        sys.exit(f"error: {error}")
