"""The run folder: its format, and reading and writing it.

    04-netfilter/
        run.json           a `Run`
        trial-1/ ...       wrk.txt, and {server,client}-{before,after}.txt with counters
        spread/            the same files, from the local rig's run on every CPU
        profile.folded     folded stacks

A ladder is a folder of run folders.
"""

import json
import shutil
import statistics
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import AwareDatetime, BaseModel, NonNegativeInt, PositiveFloat, ValidationError

from tunelab.console import UserError

FORMAT = 1
RUN_FILE = "run.json"
PROFILE_FILE = "profile.folded"
MAX_JSON_BYTES = 1 << 20

RigName = Literal["local", "vm", "ssh"]
Verdict = Literal["faster", "slower", "inconclusive"]


class Record(BaseModel, allow_inf_nan=False):
    pass


class HostFacts(Record):
    """The server's machine, with nothing that identifies it."""

    kernel: str
    system: str
    cpu_model: str
    cpus: int
    driver: str | None = None
    congestion_control: str | None = None
    instance_type: str | None = None  # set only on real EC2, never for a guest

    @property
    def summary(self) -> str:
        return f"{self.cpu_model}, {self.cpus} CPUs, Linux {self.kernel}"


class Load(Record):
    threads: int
    connections: int
    warmup_seconds: int
    seconds: int
    path: str = "/json"


class Trial(Record):
    """One wrk run against one server."""

    requests: NonNegativeInt
    seconds: float
    bytes: NonNegativeInt
    errors: NonNegativeInt
    requests_per_sec: float
    latency_avg_us: float | None = None
    p50_us: float | None = None
    p90_us: float | None = None
    p99_us: float | None = None
    p99_99_us: float | None = None
    server_cpu: float | None = None  # the busy share of that side's CPUs, 0 to 1
    client_cpu: float | None = None
    allowances_exceeded: dict[
        str, int
    ] = {}  # ENA's counters that rose, such as client.pps_allowance_exceeded


class Comparison(Record):
    """B against A. A duet counts requests per server CPU-second; the other methods, per second."""

    format: int = FORMAT
    a: str
    b: str
    method: Literal["duet", "alternating"]
    rig: RigName
    host: HostFacts
    started: AwareDatetime
    rounds: list[tuple[PositiveFloat, PositiveFloat]]  # A's rate and B's
    ratio: PositiveFloat
    low: PositiveFloat
    high: PositiveFloat
    verdict: Verdict
    client_bound: bool = False  # the rates were the client's limit, so the verdict is inconclusive


class Profile(Record):
    """What turns the sample counts in profile.folded into a cost per request."""

    hertz: PositiveFloat
    seconds: PositiveFloat
    requests: NonNegativeInt


class Run(Record):
    format: int = FORMAT
    stage: NonNegativeInt
    without: int | None = None  # leave-one-out: everything up to `stage`, but for this one
    rig: RigName
    host: HostFacts
    started: AwareDatetime
    server: str | None = None  # the reader's own command; None is the lab's server
    load: Load
    status: Literal["ok", "client-bound", "failed"]
    notes: list[str] = []  # why it failed, and what this rig could not measure
    trials: list[Trial] = []
    comparison: Comparison | None = None  # against the stage before; with `without`, against everything
    witnesses: dict[str, float | None] = {}  # every witness, so that any two runs can be set side by side
    profile: Profile | None = None

    def median(self, field: str) -> float | None:
        """A `Trial` field's median. A failed run has no result."""
        values = [value for trial in self.trials if (value := getattr(trial, field)) is not None]
        return statistics.median(values) if values and self.status != "failed" else None


def origin(record: Run | Comparison) -> str:
    """The label that every figure from this record carries."""
    host = record.host
    if record.rig == "vm":
        return f"recorded in a QEMU guest (Linux {host.kernel}); its timings mean nothing"
    if record.rig == "ssh" and host.instance_type:
        return f"measured on EC2 ({host.instance_type}, Linux {host.kernel})"
    where = "locally" if record.rig == "local" else "on two hosts"
    return f"measured {where} ({host.summary})"


Stored = TypeVar("Stored", Run, Comparison)


def parse(kind: type[Stored], content: bytes, name: str) -> Stored:
    if len(content) > MAX_JSON_BYTES:
        raise UserError(f"{name} is larger than {MAX_JSON_BYTES >> 20} MiB, so it is not one of ours.")
    try:
        version = json.loads(content)["format"]
        if version != FORMAT:
            raise UserError(
                f"{name} has format {version!r}, and this tunelab reads {FORMAT}. Update tunelab."
            )
        return kind.model_validate_json(content.decode("utf-8-sig"))
    except ValidationError as error:
        first = error.errors()[0]
        raise UserError(f"{name} is damaged: {'.'.join(map(str, first['loc']))}: {first['msg']}.") from error
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise UserError(f"{name} is damaged: it is not a JSON object with a format version.") from error


def read(kind: type[Stored], file: Path) -> Stored:
    with file.open("rb") as stream:
        return parse(kind, stream.read(MAX_JSON_BYTES + 1), str(file))


def read_run(folder: Path) -> Run:
    return read(Run, folder / RUN_FILE)


def run_folders(path: Path) -> list[Path]:
    """Every finished run folder at or below `path`."""
    found = (file.parent for file in path.rglob(RUN_FILE))
    return sorted(folder for folder in found if not folder.name.startswith("."))


@contextmanager
def new_run_folder(folder: Path) -> Iterator[Path]:
    """Yields a hidden draft that becomes `folder` in one rename, so a run is there whole or not at all."""
    if folder.exists():
        raise UserError(f"{folder} exists, and runs are never overwritten. Choose another folder.")
    folder.parent.mkdir(parents=True, exist_ok=True)
    draft = Path(tempfile.mkdtemp(prefix=f".{folder.name}-", dir=folder.parent))
    try:
        draft.chmod(0o755)
        yield draft
        draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def write_run(draft: Path, run: Run) -> None:
    (draft / RUN_FILE).write_text(run.model_dump_json(indent=1) + "\n")
