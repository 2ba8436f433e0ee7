"""The benchmark's command line: choose jobs, run their rounds, print the table."""

import argparse
import fnmatch
import subprocess
import sys
import tempfile
from pathlib import Path

from bench import report
from bench.job import PI, PIPKG, discover
from bench.lab import Lab
from scripts import toolchain


def parse_arguments(jobs):
    listing = "\n".join(f"  {job.name:<22}{job.title}" for job in jobs)
    parser = argparse.ArgumentParser(
        prog="python3 -m bench",
        description="Time pipkg against Pi on npm, pnpm and bun. Needs Linux or macOS.",
        epilog=f"jobs:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    groups = ", ".join(dict.fromkeys(job.group for job in jobs))
    add = parser.add_argument
    add("patterns", nargs="*", metavar="JOB", help=f"a name, a glob or a group ({groups})")
    add("--peers", default=",".join(PI), help="Pi's back ends, or '' (default: %(default)s)")
    add("--peers-only", action="store_true", help="leave pipkg out")
    add("--rounds", type=int, default=7, help="timed rounds (default: %(default)s)")
    add("--warm-up", type=int, default=1, help="untimed rounds first (default: %(default)s)")
    add("--pipkg", type=Path, help="time this executable instead of a newly built wheel")
    options = parser.parse_args()

    options.peers = [peer for peer in options.peers.split(",") if peer]
    if not set(options.peers) <= set(PI):
        parser.error(f"--peers takes {', '.join(PI)}")
    if options.rounds < 1 or options.warm_up < 0:
        parser.error("--rounds must be at least 1, and --warm-up at least 0")
    for pattern in options.patterns:
        if not any(matches(job, pattern) for job in jobs):
            parser.error(f"no job matches {pattern!r}; --help lists them")
    patterns = options.patterns or ["*"]
    options.jobs = [job for job in jobs if any(matches(job, each) for each in patterns)]
    return options


def matches(job, pattern):
    return pattern == job.group or fnmatch.fnmatchcase(job.name, pattern)


def install_wheel(scratch):
    """Build this checkout and install it as a user would, with nothing else beside it."""
    print("Building and installing the wheel", file=sys.stderr)
    programs = toolchain.virtual_environment(scratch / "venv")
    pip = [programs / "python", "-m", "pip", "-q"]
    subprocess.run([*pip, "wheel", "--no-deps", "-w", scratch, toolchain.ROOT], check=True)
    subprocess.run([*pip, "install", *scratch.glob("*.whl")], check=True)
    # Python 3.11 adds setuptools, whose .pth file would slow the bare interpreter too.
    subprocess.run([*pip, "-q", "uninstall", "-y", "setuptools"], check=True)
    return programs / "pipkg"


def run_job(job, lab, tools, options):
    """Each tool's samples, or None where it failed. Who goes first changes every round."""
    runs = {tool: job.start(lab, tool) for tool in tools}
    samples = {tool: [] for tool in tools}
    for number in range(options.warm_up + options.rounds):
        shift = number % len(tools)
        for tool in tools[shift:] + tools[:shift]:
            if samples[tool] is None:
                continue
            try:
                sample = next(runs[tool])
            except AssertionError as error:
                print(f"{job.name} failed for {tool}: {error}", file=sys.stderr)
                samples[tool] = None
                continue
            if number >= options.warm_up:
                samples[tool].append(sample)
    return samples


def main():
    options = parse_arguments(discover())
    results = {}
    with tempfile.TemporaryDirectory(prefix="pipkg-bench-") as folder:
        scratch = Path(folder)
        if options.peers_only:
            pipkg = Path(sys.executable).with_name("pipkg")
        else:
            pipkg = options.pipkg.absolute() if options.pipkg else install_wheel(scratch)
        left_out = set(PI) - set(options.peers) | ({PIPKG} if options.peers_only else set())
        with Lab(scratch, pipkg) as lab:
            for job in options.jobs:
                if tools := [tool for tool in (PIPKG, *job.peers) if tool not in left_out]:
                    print(f"{job.name}: {', '.join(tools)}", file=sys.stderr)
                    results[job.name] = run_job(job, lab, tools, options)
                    lab.clear_machines()
    print(report.markdown([job for job in options.jobs if job.name in results], results))
    print(f"\n{report.method(options.rounds)}")
    return 1 if any(None in samples.values() for samples in results.values()) else 0
