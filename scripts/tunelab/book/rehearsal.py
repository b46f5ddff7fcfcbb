"""Runs the three-hour timetable's laptop route against a clock, to check its minutes."""

import re
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from tunelab import raw, stages, timetable
from tunelab.book import markup, pages, runner, steps
from tunelab.book.steps import Step
from tunelab.console import progress
from tunelab.runs import HostFacts, Record

# The clock measures the machine. These are our guesses at the people.
WORDS_A_MINUTE = 150
SECONDS_A_COMMAND = 20  # to type a line, and to look at what it prints
TEACHING_MINUTES = 3  # the clue, the vote and the witness

HANDS_ON_TALKS = {
    timetable.SET_UP: ("book/start/laptop.md", "A first request"),
    timetable.MEASURING: ("book/start/measuring.md", "One run", "The duet"),
    timetable.MYSTERY: ("book/workshop/mystery.md", "Investigate", "A case, solved"),
    timetable.WRAP_UP: ("book/workshop/guide.md", "The room's chart"),
}
LAPTOP_EXERCISE = re.compile(r"^- \*\*Laptop\.\*\*.*?(?=^- )", re.MULTILINE | re.DOTALL)
COMPARISON = re.compile(r"`(tunelab compare [^`]+)`")


class Rehearsal(Record):
    format: Literal[1] = 1
    host: HostFacts
    waiting_seconds: dict[str, float]  # by the slot's title


@dataclass(frozen=True)
class Work:
    """What an attendee reads and types in one slot."""

    slot: timetable.Slot
    markdown: str

    def to_run(self) -> list[Step]:
        typed = [step for step in steps.parse(self.markdown) if step.is_for("local")]
        exercise = "".join(LAPTOP_EXERCISE.findall(self.markdown))
        asked = [" ".join(command.split()) for command in COMPARISON.findall(exercise)]
        return typed + [Step("computer", None, "", command, slice(0, 0)) for command in asked]

    def own_minutes(self) -> float:
        """For reading and typing."""
        fenced = pages.fenced_lines(self.markdown)
        prose = [line for number, line in enumerate(self.markdown.split("\n")) if number not in fenced]
        commands = sum(len(step.commands.splitlines()) for step in self.to_run())
        return len(" ".join(prose).split()) / WORDS_A_MINUTE + commands * SECONDS_A_COMMAND / 60

    def minutes_needed(self, rehearsal: Rehearsal) -> float:
        return rehearsal.waiting_seconds[self.slot.title] / 60 + self.own_minutes() + TEACHING_MINUTES


def _sections(source: str, *headings: str) -> str:
    page = pages.Page(Path(source))
    lines = page.text().split("\n")
    return "\n".join(line for heading in headings for line in lines[pages.section(page, heading)])


def route() -> list[Work]:
    work = []
    for slot in timetable.slots("3h", "laptop"):
        if slot.stage is not None:
            lab = f"labs/{stages.stage(slot.stage).slug}/README.md"
            work.append(Work(slot, _sections(lab, "Steps", "Routes")))
        elif slot.title in HANDS_ON_TALKS:
            work.append(Work(slot, _sections(*HANDS_ON_TALKS[slot.title])))
    return work


def rehearse(terminals: runner.Terminals) -> Rehearsal:
    """Nothing is reverted or restarted between slots, as nothing is in a workshop."""
    waiting_seconds = {}
    for work in route():
        progress(work.slot.title)
        started = time.monotonic()
        runner.run_steps(work.slot.title, work.to_run(), terminals)
        waiting_seconds[work.slot.title] = round(time.monotonic() - started, 1)
    return Rehearsal(host=raw.this_machine(), waiting_seconds=waiting_seconds)


def recorded() -> Rehearsal:
    return Rehearsal.model_validate_json(pages.read("data/recorded/rehearsal/laptop.json"))


def recorded_table() -> str:
    rehearsal = recorded()
    rows = (
        [
            work.slot.title,
            f"{rehearsal.waiting_seconds[work.slot.title] / 60:.1f}",
            f"{work.own_minutes():.1f}",
            f"{work.minutes_needed(rehearsal):.1f}",
            str(work.slot.minutes),
        ]
        for work in route()
    )
    method = (
        f"Minutes. Waiting was measured locally ({rehearsal.host.summary}) by scripts/record rehearsal. "
        f"The rest is assumed: {WORDS_A_MINUTE} words a minute, {SECONDS_A_COMMAND} seconds for each line "
        f"typed, and {TEACHING_MINUTES} minutes of teaching in each slot."
    )
    header = ["What", "Waiting", "Reading and typing", "With teaching", "Allowed"]
    return f"{markup.table(header, rows)}\n\n{markup.caption(method)}"
