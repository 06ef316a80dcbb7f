"""The command line. It alone imports both packages, and each only when a command needs it."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, Any

import typer

import fairmiss
from fairmiss.errors import StudyError

SOME_FITS_FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130

app = typer.Typer(
    help="Measure what missing data, and the way they are handled, do to a classifier's fairness.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

StudyFile = Annotated[Path, typer.Argument(metavar="STUDY.toml", help="The study file.")]
Jobs = Annotated[int | None, typer.Option("--jobs", "-j", metavar="N", help="Worker processes. Default: every core.")]
RedoChanged = Annotated[
    bool, typer.Option("--redo-changed", help="Replace the stored fits whose data or settings have changed.")
]


@contextmanager
def _exit_status(bad_input: type[Exception] = StudyError) -> Iterator[None]:
    try:
        yield
    except bad_input as error:
        print(error, file=sys.stderr)
        raise typer.Exit(BAD_INPUT) from None
    except KeyboardInterrupt:
        raise typer.Exit(INTERRUPTED) from None


@app.command()
def run(
    study_file: StudyFile,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Folder for results. Default: outputs/<study file's name>.")
    ] = None,
    jobs: Jobs = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run the fits on this Dask scheduler's workers.")
    ] = None,
    time_limit: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Stop a fit that takes longer, and record it as failed.")
    ] = None,
    redo_changed: RedoChanged = False,
) -> None:
    """Run, resume or extend a study, then report on it."""
    with _exit_status():
        study = fairmiss.Study.from_file(study_file)
    options = {"scheduler": scheduler, "time_limit": time_limit, "redo_changed": redo_changed}
    _run_and_report(study, out or study.default_folder, jobs, **options)


@app.command()
def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Folder for results.")] = Path("outputs/demo"),
    jobs: Jobs = None,
    redo_changed: RedoChanged = False,
) -> None:
    """Run a small study on generated data."""
    _run_and_report(fairmiss.demo_study(), out, jobs, redo_changed=redo_changed)


@app.command()
def plan(study_file: StudyFile, jobs: Jobs = None) -> None:
    """Time a small pilot, and estimate the run's time and memory."""
    with _exit_status():
        print(fairmiss.plan(study_file, jobs))


@app.command()
def report(
    cube_file: Annotated[Path, typer.Argument(metavar="CUBE.nc", help="A cube, or the folder that holds cube.nc.")],
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Folder for the report. Default: the cube's.")] = None,
) -> None:
    """Write the tables and report.html from a cube alone."""
    import fairmiss_analysis

    with _exit_status(fairmiss_analysis.CubeError):
        cube = fairmiss_analysis.open_cube(cube_file)
    _report(cube, out or fairmiss_analysis.cubes.cube_file(cube_file).parent)


def _report(cube: Any, out: Path) -> None:
    import fairmiss_analysis

    with _exit_status(fairmiss_analysis.CubeError):
        page = fairmiss_analysis.report(cube, out)
        fairmiss_analysis.print_summary(cube)
    print(f"\nReport: {page}")


def _run_and_report(study: Any, out: Path, jobs: int | None, **options: Any) -> None:
    from fairmiss.cube.names import FAILED

    with _exit_status():
        try:
            cube = fairmiss.run(study, out, jobs, **options)
        except (KeyboardInterrupt, StudyError):
            _refresh_report(out)
            raise
    _report(cube, out)
    if (cube["status"] == FAILED).any() or (cube["baseline_status"] == FAILED).any():
        raise typer.Exit(SOME_FITS_FAILED)


def _refresh_report(out: Path) -> None:
    """A run that ends early may have replaced the cube. An older report beside it would describe other results."""
    cube, page = out / "cube.nc", out / "report.html"
    if cube.exists() and page.exists() and page.stat().st_mtime < cube.stat().st_mtime:
        import fairmiss_analysis

        with suppress(fairmiss_analysis.CubeError):
            fairmiss_analysis.report(cube)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):  # A name that the terminal cannot show must not end a run.
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    app(sys.argv[1:] or ["demo"], prog_name="fairmiss")
