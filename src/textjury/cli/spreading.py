"""`--jobs`, `--shard` and `--ray`: where the texts of a run are judged."""

from collections.abc import Generator, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated

import regex
from typer import Option

from textjury.api import load
from textjury.core.calibration import Calibration
from textjury.core.document import Document
from textjury.core.errors import SetupError
from textjury.core.plugin import Backend
from textjury.core.result import Result
from textjury.core.session import Session
from textjury.core.settings import Settings
from textjury.ensembles.corpus import ray_start
from textjury.ensembles.corpus.chunks import Build
from textjury.ensembles.detector import Detector
from textjury.ensembles.ensemble import Ensemble

PANEL = "Corpora"

Jobs = Annotated[
    int | None,
    Option(
        "--jobs",
        "-j",
        metavar="N",
        min=1,
        help="Worker processes, or Ray actors. Each loads the models.",
        rich_help_panel=PANEL,
    ),
]
Shard = Annotated[
    str | None,
    Option(
        metavar="I/N",
        help="Judge every Nth row, starting at row I. I counts from 0: 0/4 to 3/4.",
        rich_help_panel=PANEL,
    ),
]
RayAddress = Annotated[
    str | None,
    Option(
        "--ray",
        metavar="[ADDRESS]",
        help="Run on Ray: on this machine, or on the cluster at HOST:PORT or auto.",
        rich_help_panel=PANEL,
    ),
]


def with_ray_address(arguments: Sequence[str]) -> list[str]:
    """Typer has no option whose value may be left out, so a bare `--ray` is given one here."""
    filled = list(arguments)
    for place, (argument, following) in enumerate(zip(filled, [*filled[1:], ""], strict=False)):
        if argument == "--":
            break
        is_address = ray_start.ADDRESS.fullmatch(following) and not Path(following).exists()
        if argument == "--ray" and not is_address:
            filled[place] = f"--ray={ray_start.LOCAL}"
    return filled


def parse_shard(shard: str | None) -> tuple[int, int]:
    if shard is None:
        return 0, 1
    match = regex.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", shard)
    if not match or int(match[1]) >= int(match[2]):
        raise SetupError(
            f"--shard takes I/N where I counts from 0, such as 0/4 to 3/4, not {shard!r}"
        )
    return int(match[1]), int(match[2])


class Spread:
    """Judges documents in this process, in worker processes or on Ray."""

    def __init__(self, detector: Detector, jobs: int | None, ray: str | None) -> None:
        self._detector, self._jobs, self._ray = detector, jobs, ray
        detector.check_rate()
        if detector.session.settings.max_calls is not None and (ray or (jobs or 1) > 1):
            raise SetupError("--max-calls cannot go with --jobs or --ray: workers count apart")
        if ray is not None:
            ray_start.check(ray)
            if detector.session.settings.device.startswith("cuda:"):
                raise SetupError("Ray chooses each actor's GPU; pass --device cuda")

    def __call__(self, documents: Iterable[Document]) -> Generator[Result, None, None]:
        detector, settings = self._detector, self._detector.session.settings
        build = builder(detector)
        if self._ray is not None:
            with ray_start.connected(self._ray):
                from textjury.ensembles.corpus import ray_data

                yield from ray_data.stream(build, self._jobs, settings.device, documents)
        elif self._jobs and self._jobs > 1:
            from textjury.ensembles.corpus.processes import in_processes

            yield from in_processes(build, self._jobs, documents)
        else:
            yield from detector.stream(documents)


def builder(detector: Detector) -> Build:
    """It holds objects, not file names: a file may change in a long run, or be on one node only."""
    parts = detector.name, detector.ensemble, dict(detector.models), detector.calibration
    return partial(_rebuild, *parts, detector.session.settings)


def _rebuild(
    name: str,
    ensemble: Ensemble,
    models: dict[str, Backend],
    calibration: Calibration | None,
    settings: Settings,
) -> Detector:
    detector = load(ensemble, models=models, calibration=calibration, session=Session(settings))
    detector.name = name
    return detector
