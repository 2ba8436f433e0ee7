"""The results as a Markdown table."""

import contextlib
import os
import platform
import statistics
import subprocess

from bench.job import PI, PIPKG, PYTHON
from bench.machine import Sample
from scripts import toolchain

HEADINGS = {PIPKG: "pipkg", **{peer: f"Pi on {peer}" for peer in PI}, PYTHON: "Bare Python"}


def summarise(samples):
    return Sample(
        seconds=statistics.median(sample.seconds for sample in samples),
        megabytes=max(sample.megabytes for sample in samples),
    )


def markdown(jobs, results):
    columns = [tool for tool in HEADINGS if any(tool in samples for samples in results.values())]
    summaries = {
        name: {tool: summarise(samples) for tool, samples in by_tool.items() if samples}
        for name, by_tool in results.items()
    }
    pipkg_by_job = {name: tools[PIPKG] for name, tools in summaries.items() if PIPKG in tools}
    rows = [
        ["Job", *(HEADINGS[tool] for tool in columns), "Targets"],
        ["---", *("---:" for _ in columns), "---"],
    ]
    for job in jobs:
        tools = summaries[job.name]
        cells = dict.fromkeys(results[job.name], "**failed**")
        cells |= {tool: _cell(summary) for tool, summary in tools.items()}
        verdicts = "; ".join(_verdicts(job, tools, pipkg_by_job))
        rows.append([job.title, *(cells.get(tool, "") for tool in columns), verdicts])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _cell(summary):
    return f"{summary.seconds * 1000:,.0f} ms, {summary.megabytes:.0f} MB"


def _verdicts(job, tools, pipkg_by_job):
    for target in job.targets:
        with contextlib.suppress(KeyError):
            text, met = target.judge(tools, pipkg_by_job)
            yield text if met else f"**missed:** {text}"


def method(rounds):
    node = subprocess.check_output([toolchain.node(), "--version"], text=True).strip()
    return (
        f"Median wall time of {rounds} interleaved round{'s' * (rounds > 1)}, and the peak memory "
        f"of the largest process. {platform.system()} {platform.machine()}, {os.cpu_count()} cores "
        f"(load {os.getloadavg()[1]:.1f}), Python {platform.python_version()}, Node {node}, "
        f"Pi {toolchain.PI_VERSION}."
    )
