"""Progress on stderr: a bar on a terminal, a few plain lines in a log."""

import sys
import time
from contextlib import AbstractContextManager, suppress
from typing import Any

LINES_PER_PHASE = 5
MAX_LOG_INTERVAL_SECONDS = 600


class Progress(AbstractContextManager["Progress"]):
    """Shows one phase at a time unless `quiet`, and records its duration.

    Attributes:
        phase_seconds: The wall time of each finished phase.
        phase_cpu_seconds: Its user and system CPU time, summed over the threads of this process.
    """

    def __init__(self, quiet: bool = False) -> None:
        self.phase_seconds: dict[str, float] = {}
        self.phase_cpu_seconds: dict[str, float] = {}
        self._quiet = quiet
        self._name: str | None = None
        self._bar: Any = None

    def __exit__(self, *_error: object) -> None:
        self.finish_phase()

    def start_phase(
        self, name: str, total: int | None = None, unit: str = "", completed: int = 0
    ) -> None:
        """Finish the current phase, and start the phase `name`.

        `total` is its amount of work, measured in `unit`, of which `completed` is already done.
        """
        self.finish_phase()
        self._name, self._total, self._unit, self._initial_count = name, total, unit, completed
        self._start_time = self._last_log_time = time.monotonic()
        self._start_cpu_time = time.process_time()
        self._last_interval = completed * LINES_PER_PHASE // total if total else 0
        if not self._quiet and sys.stderr.isatty():
            from tqdm import tqdm

            bar_format = None if unit else "{desc}"
            options = {
                "unit": f" {unit}",
                "unit_scale": True,
                "bar_format": bar_format,
                "leave": False,
            }
            self._bar = tqdm(desc=name, total=total, initial=completed, **options)

    def update(self, completed: int, loss: float | None = None) -> None:
        """Report that `completed` units of the phase are finished, and the current `loss`."""
        if self._bar is not None:
            if loss is not None:
                self._bar.set_postfix_str(f"loss {loss:.4f}", refresh=False)
            self._bar.update(completed - self._bar.n)
            return
        now = time.monotonic()
        interval = completed * LINES_PER_PHASE // self._total if self._total else 0
        if interval == self._last_interval and now - self._last_log_time < MAX_LOG_INTERVAL_SECONDS:
            return
        self._last_interval, self._last_log_time = interval, now
        speed = max(completed - self._initial_count, 1) / max(now - self._start_time, 1e-6)
        parts = [f"{completed / self._total:.0%}" if self._total else f"{completed:,} {self._unit}"]
        parts.append(f"{speed:,.0f} {self._unit}/s")
        if loss is not None:
            parts.append(f"loss {loss:.4f}")
        if self._total:
            parts.append(f"{(self._total - completed) / speed:,.0f} s left")
        self.log_info(f"{self._name}: {', '.join(parts)}")

    def log_info(self, message: str) -> None:
        """Print `message` unless `quiet` is set."""
        if not self._quiet:
            self.log_warning(message)

    def log_warning(self, message: str) -> None:
        """Print `message`, even if `quiet` is set."""
        if self._bar is not None:
            self._bar.clear()
        # A full disk or a closed stderr must not stop the run.
        with suppress(OSError):
            print(message, file=sys.stderr, flush=True)

    def finish_phase(self) -> None:
        """Close the current phase, if any, and record its duration."""
        if self._bar is not None:
            self._bar.close()
        if self._name is not None:
            for totals, elapsed in (
                (self.phase_seconds, time.monotonic() - self._start_time),
                (self.phase_cpu_seconds, time.process_time() - self._start_cpu_time),
            ):
                totals[self._name] = totals.get(self._name, 0) + elapsed
        self._name = self._bar = None
