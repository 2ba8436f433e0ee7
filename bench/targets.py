"""What pipkg must achieve in a job.

`judge` takes the job's summaries by tool, and pipkg's by job. It returns a description and whether
the target is met, or raises KeyError if something that it needs was not measured.
"""

from dataclasses import dataclass


@dataclass
class Faster:
    times: float
    than: str

    def judge(self, tools, jobs):
        ratio = tools[self.than].seconds / tools["pipkg"].seconds
        return f"{ratio:.2f}x as fast as Pi on {self.than} (≥ {self.times})", ratio >= self.times


@dataclass
class Instant:
    times: float = 6

    def judge(self, tools, jobs):
        ratio = tools["pipkg"].seconds / tools["python"].seconds
        return f"{ratio:.1f}x a bare interpreter (≤ {self.times})", ratio <= self.times


@dataclass
class Linear:
    usual_job: str

    def judge(self, tools, jobs):
        ratio = tools["pipkg"].seconds / jobs[self.usual_job].seconds
        return f"{ratio:.1f}x the usual size's time (≤ 10)", ratio <= 10


@dataclass
class Small:
    megabytes: int = 100

    def judge(self, tools, jobs):
        return f"under {self.megabytes} MB", tools["pipkg"].megabytes < self.megabytes
