"""The timetable's minutes, against the recorded rehearsal."""

import pytest

from tunelab.book import rehearsal

ROUTE = rehearsal.route()


@pytest.mark.parametrize("work", ROUTE, ids=lambda work: work.slot.title)
def test_each_slot_has_room_for_its_work(work):
    assert work.minutes_needed(rehearsal.recorded()) <= work.slot.minutes


def test_the_route_runs_something_in_every_lab():
    assert [work.slot.stage for work in ROUTE if work.slot.stage is not None] == list(range(10))
    assert all(work.to_run() for work in ROUTE)


def test_a_laptop_runs_its_exercise_and_nothing_that_needs_two_hosts():
    lab = """
```sh
# On the server (two hosts only)
sudo reboot
```

```sh
# On the server
true
```

- **EC2.** Run `tunelab compare 1 2`.
- **Laptop.** Run `tunelab compare 7 8
  --rounds 3`.
- **Recorded data.** Read `tunelab compare 3 4`.
"""
    ran = [step.commands for step in rehearsal.Work(ROUTE[0].slot, lab).to_run()]
    assert ran == ["true", "tunelab compare 7 8 --rounds 3"]
