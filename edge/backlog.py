"""Threads that label whatever the store holds unlabelled: this dive's photos, then older ones.

The backlog is the store itself, so memory stays flat however far capture runs ahead.
"""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from reefsled.edge.labeller import Labeller
from reefsled.edge.store import Store
from reefsled.survey.dives import DivePhoto, PhotoLabels


@dataclass
class _Run:
    """The photos whose sequence numbers lie above `after`, up to `until`."""

    after: int
    until: int
    page: deque[DivePhoto] = field(default_factory=deque)
    exhausted: bool = False


class Backlog:
    def __init__(
        self, store: Store, done: Callable[[PhotoLabels], None], warn: Callable[[str], None]
    ) -> None:
        self._store, self._done, self._warn = store, done, warn
        newest = store.newest()[0]
        self._new, self._old = _Run(newest, 1 << 62), _Run(0, newest)
        self._changed = threading.Condition()
        self._finishing = self._stopped = False
        self._thread: threading.Thread | None = None

    def start(self, prepare: Callable[[], Labeller], threads: int) -> None:
        """Returns at once: a model that is slow to load does not hold up capture."""

        def lead() -> None:
            labeller = prepare()
            others = [
                threading.Thread(target=self._work, args=[labeller], daemon=True)
                for _ in range(threads - 1)
            ]
            for thread in others:
                thread.start()
            self._work(labeller)
            for thread in others:
                thread.join()

        self._thread = threading.Thread(target=lead, name="backlog", daemon=True)
        self._thread.start()

    def wake(self) -> None:
        """New photos have been committed."""
        with self._changed:
            self._new.exhausted = False
            self._changed.notify_all()

    def finish(self) -> None:
        """No more photos will come: end once all are labelled."""
        self._finishing = True
        self.wake()

    def stop(self) -> None:
        """End after the photos in hand; the rest wait for the next dive."""
        self._stopped = True
        self.wake()

    def wait(self, timeout_s: float) -> bool:
        """Whether the threads have ended."""
        if self._thread:
            self._thread.join(timeout_s)
        return not (self._thread and self._thread.is_alive())

    def _work(self, labeller: Labeller) -> None:
        try:
            while photo := self._take(for_model=labeller.annotator is not None):
                earlier = self._store.labels_of(photo.dive, photo.number)
                self._done(labeller.label(photo, self._store.path_of(photo), earlier))
        except Exception as error:
            self._warn(f"Labelling has stopped ({error}); photos are still saved.")

    def _take(self, *, for_model: bool) -> DivePhoto | None:
        with self._changed:
            while not self._stopped:
                for run in (self._new, self._old):
                    if not run.page and not run.exhausted:
                        rows = self._store.waiting(run.after, run.until, for_model=for_model)
                        run.page.extend(photo for _, photo in rows)
                        run.after, run.exhausted = rows[-1][0] if rows else run.after, not rows
                    if run.page:
                        return run.page.popleft()
                if self._finishing:
                    break
                self._changed.wait()
        return None
