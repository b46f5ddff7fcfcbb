"""Reads what the measuring scripts print. The ladder and `tunelab collect` both come through here."""

import json
import subprocess
from pathlib import Path
from typing import Literal

from tunelab import paths, witnesses
from tunelab.analysis.fold import fold, format_folded
from tunelab.console import UserError
from tunelab.runs import PROFILE_FILE, HostFacts, Profile, Trial
from tunelab.witnesses import Counters

SATURATED = 0.95  # a client this busy sets the rate itself
Side = Literal["server", "client"]


def pairs(text: str) -> dict[str, str]:
    """Lines of "name value". A name with no value is left out."""
    return {name: value for name, _, value in (line.partition(" ") for line in text.splitlines()) if value}


def host_facts(text: str) -> HostFacts:
    return HostFacts.model_validate(pairs(text))


def this_machine() -> HostFacts:
    return host_facts(subprocess.check_output([paths.root() / "scripts/facts", "127.0.0.1"], text=True))


def wrk_report(text: str) -> Trial:
    """Reads the line that scripts/report.lua adds."""
    if not (lines := [line for line in text.splitlines() if line.startswith("{")]):
        raise UserError(f"wrk did not finish its report:\n{text.strip()}")
    report = json.loads(lines[-1])
    if not report["requests"]:
        report = {name: value for name, value in report.items() if not name.endswith("_us")}
    return Trial(requests_per_sec=round(report["requests"] / report["seconds"], 1), **report)


def fault(trial: Trial) -> str | None:
    """Why this trial is not a result."""
    if trial.errors:
        return f"wrk saw {trial.errors} socket errors, timeouts or error statuses."
    return None if trial.requests else "wrk got no replies."


def counters(folder: Path, side: Side) -> tuple[Counters, Counters]:
    """Before and after. Both are empty if that side was not observed."""
    files = [folder / f"{side}-{when}.txt" for when in ("before", "after")]
    before, after = (pairs(file.read_text()) if file.exists() else {} for file in files)
    return {k: float(v) for k, v in before.items()}, {k: float(v) for k, v in after.items()}


def _busy_share(before: Counters, after: Counters, load_seconds: float) -> float | None:
    if not before or not after:
        return None
    seconds = min(load_seconds, after["first_uptime_seconds"] - before["last_uptime_seconds"])
    busy = after["first_busy_seconds"] - before["last_busy_seconds"]
    return round(min(1, busy / seconds / after["cpus"]), 3)


def trial(folder: Path) -> Trial:
    result = wrk_report((folder / "wrk.txt").read_text())
    sides = {"server": counters(folder, "server"), "client": counters(folder, "client")}
    result.server_cpu = _busy_share(*sides["server"], result.seconds)
    result.client_cpu = _busy_share(*sides["client"], result.seconds)
    result.allowances_exceeded = {
        f"{side}.{name}": int(after[name] - before[name])
        for side, (before, after) in sides.items()
        for name in before.keys() & after.keys()
        if name.endswith("_allowance_exceeded") and after[name] > before[name]
    }
    return result


def client_bound(trials: list[Trial]) -> bool:
    return 2 * sum((trial.client_cpu or 0) >= SATURATED for trial in trials) >= len(trials)


def judge(trials: list[Trial]) -> tuple[Literal["ok", "client-bound", "failed"], list[str]]:
    """A run's status, and the notes that explain it."""
    if faults := [f"Trial {n}: {why}" for n, trial in enumerate(trials, 1) if (why := fault(trial))]:
        return "failed", faults
    limits = sorted({name for trial in trials for name in trial.allowances_exceeded})
    notes = [f"EC2 held packets back ({', '.join(limits)}), so this may be its limit."] if limits else []
    return "client-bound" if client_bound(trials) else "ok", notes


def witnesses_of(folder: Path) -> dict[str, float | None]:
    return witnesses.read_all(*counters(folder, "server"))


def save_profile(text: str, run_folder: Path) -> Profile:
    """Folds the output of scripts/profile into the run folder."""
    header, *lines = text.splitlines(keepends=True)
    stacks = fold(lines, count_samples=True)
    (run_folder / PROFILE_FILE).write_text(format_folded(stacks))
    return Profile.model_validate_json(header.removeprefix("#"))
