"""Long work asked for on a page. It is the command itself, run as the shore's one job."""

from __future__ import annotations

import msgspec

from reefsled.shore.learn import jobs
from reefsled.shore.learn.models import Job


def start(title: str, *command: str) -> None:
    # In hex, since on Windows the command line expands a name such as "~5 m".
    jobs.start(jobs.ERRAND, msgspec.json.encode([title, *command]).hex())


def latest() -> Job | None:
    jobs.running_job()  # which ends one whose process has gone
    return Job.objects.filter(kind=jobs.ERRAND).last()
