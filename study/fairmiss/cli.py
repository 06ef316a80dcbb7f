"""The command line. It alone imports both packages, and each only when a command needs it."""

import gc
import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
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


def _option(metavar: str, meaning: str) -> Any:
    return typer.Option(metavar=metavar, help=meaning)


Shown = Annotated[str | None, _option("NAME", "The one that figures and LaTeX show. Default: where holes matter most.")]


@contextmanager
def _exit_status(bad_input: type[Exception] = StudyError) -> Iterator[None]:
    try:
        yield
    except bad_input as error:
        print(error, file=sys.stderr)
        raise typer.Exit(BAD_INPUT) from None
    except (KeyboardInterrupt, typer.Abort):
        raise typer.Exit(INTERRUPTED) from None


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(f"fairmiss {version('fairmiss')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    pass


def _add_study_command(name: str, result_file: str, page: str, summary: str) -> None:
    """The commands that make fits differ only in the function that they call and the files that it writes."""

    @app.command(name, help=summary)
    def command(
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
        with _exit_status():
            study = fairmiss.Study.from_file(study_file)
        folder = out or study.default_folder
        options = {"scheduler": scheduler, "time_limit": time_limit, "redo_changed": redo_changed}
        _run_and_report(partial(getattr(fairmiss, name), study, folder, jobs, **options), folder / result_file, page)


_add_study_command("run", "cube.nc", "report.html", "Run, resume or extend a study, then report on it.")
_add_study_command(
    "diagnose", "diagnosis.nc", "diagnosis.html", "Describe the holes, and what dropping their rows does."
)
_add_study_command("ensembles", "ensembles.nc", "ensembles.html", "Search over mitigators and ensembles, and advise.")
_add_study_command(
    "decompose", "decomposition.nc", "decomposition.html", "Split each group's loss into bias, variance and noise."
)


@app.command()
def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Folder for results.")] = Path("outputs/demo"),
    jobs: Jobs = None,
    redo_changed: RedoChanged = False,
) -> None:
    """Run a small study on generated data."""
    _run_and_report(partial(fairmiss.demo, out, jobs, redo_changed=redo_changed), out / "cube.nc", "report.html")


@app.command()
def plan(study_file: StudyFile, jobs: Jobs = None) -> None:
    """Time a small pilot, and estimate the run's time and memory."""
    with _exit_status():
        print(fairmiss.plan(study_file, jobs))


@app.command()
def init(
    data_file: Annotated[Path, typer.Argument(metavar="DATA_FILE", help="Delimited text, Excel, Parquet or Stata.")],
    label: Annotated[str | None, _option("COLUMN", "The column to predict.")] = None,
    favorable: Annotated[
        str | None, _option("RULE", 'Its good outcome, like approved or ">=70". Default: a guess.')
    ] = None,
    group: Annotated[str | None, _option("COLUMN", "The protected column.")] = None,
    privileged: Annotated[str | None, _option("RULE", "Its privileged side. Default: a guess.")] = None,
    incomplete: Annotated[list[str] | None, _option("COLUMN", "A column to give holes; may be repeated.")] = None,
    missing: Annotated[list[str] | None, _option("VALUE", "One more spelling of a hole; may be repeated.")] = None,
    sheet: Annotated[str | None, _option("NAME", "The sheet of a workbook.")] = None,
    decimal: Annotated[str | None, _option("MARK", "The decimal mark, . or , if the file leaves it in doubt.")] = None,
    encoding: Annotated[str | None, _option("NAME", "If the text is not Unicode or Western European.")] = None,
    out: Annotated[Path | None, _option("FILE", "Default: the table's name with .toml, in this folder.")] = None,
) -> None:
    """Write a commented study file for a table of your own."""
    from fairmiss.reading.table import DEFAULT_MISSING, Hints
    from fairmiss.starting.choices import Choices
    from fairmiss.starting.command import start_study

    if decimal not in (None, ".", ","):
        raise typer.BadParameter("give . or ,", param_hint="--decimal")
    spellings = [*DEFAULT_MISSING, *missing] if missing else []
    hints = Hints(list(filter(None, [label, group])), None, spellings, None, decimal, encoding, sheet)
    choices = Choices(label, favorable, group, privileged, incomplete or [])
    ask = partial(typer.prompt, prompt_suffix=" ") if _has_keyboard() else None
    with _exit_status():
        print(start_study(data_file, out, hints, choices, ask))


def _has_keyboard() -> bool:
    if sys.platform == "win32" and sys.stdin.isatty():  # There NUL passes for a terminal, but has no console mode.
        import ctypes
        import msvcrt

        handle, mode = ctypes.c_void_p(msvcrt.get_osfhandle(sys.stdin.fileno())), ctypes.c_ulong()
        return bool(ctypes.windll.kernel32.GetConsoleMode(handle, ctypes.byref(mode)))
    return sys.stdin.isatty()


@app.command()
def datasets(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="Show this card in full.")] = None,
) -> None:
    """List the datasets that a grid can name."""
    from fairmiss.catalogue.listing import describe_card, describe_catalogue

    with _exit_status():
        print(describe_card(name) if name else describe_catalogue())


@app.command()
def report(
    cube_file: Annotated[Path, typer.Argument(metavar="CUBE.nc", help="A cube, or the folder that holds cube.nc.")],
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Folder for the report. Default: the cube's.")] = None,
    metric: Annotated[str | None, _option("NAME", "What the findings are about. Default: the parity gap.")] = None,
    test: Annotated[str | None, _option("NAME", "The test set of the findings. Default: original.")] = None,
    dataset: Shown = None,
    imputer: Shown = None,
    model: Shown = None,
) -> None:
    """Write the page, figures and tables from a .nc file alone."""
    import fairmiss_analysis

    with _exit_status(fairmiss_analysis.CubeError):
        cube = fairmiss_analysis.open_cube(cube_file)
    focus = {"metric": metric, "test": test, "dataset": dataset, "imputer": imputer, "model": model}
    _report(
        cube,
        out or fairmiss_analysis.cubes.cube_file(cube_file).parent,
        **{key: name for key, name in focus.items() if name},
    )


def _report(cube: Any, out: Path, **focus: str) -> None:
    import fairmiss_analysis

    with _exit_status(fairmiss_analysis.CubeError):
        page = fairmiss_analysis.report(cube, out, summary=True, **focus)
    print(f"\nReport: {page}")


def _run_and_report(conduct: Callable[[], Any], result_file: Path, page: str) -> None:
    with _exit_status():
        try:
            result = conduct()
        except (KeyboardInterrupt, StudyError):
            _refresh_report(result_file, result_file.with_name(page))
            raise
    _report(result, result_file.parent)
    if json.loads(result.attrs["failures"]):
        raise typer.Exit(SOME_FITS_FAILED)


def _refresh_report(result_file: Path, page: Path) -> None:
    """A run that ends early may have replaced its result. An older report beside it would describe another."""
    if result_file.exists() and page.exists() and page.stat().st_mtime < result_file.stat().st_mtime:
        import fairmiss_analysis

        with suppress(fairmiss_analysis.CubeError):
            fairmiss_analysis.report(result_file)


def main() -> None:
    gc.set_threshold(50_000)  # Imports make many lasting objects and no garbage.
    for stream in (sys.stdout, sys.stderr):  # A name that the terminal cannot show must not end a run.
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app(sys.argv[1:] or ["demo"], prog_name="fairmiss")
    finally:
        gc.freeze()  # Nor is there any need to look for garbage on the way out.
