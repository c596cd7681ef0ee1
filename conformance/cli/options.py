"""Arguments and options that several commands share."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from conformance.model.arguments import assignments
from conformance.model.errors import UsageError
from conformance.model.settings import Passes, Runner, Settings, default_jobs

if TYPE_CHECKING:
    from conformance.model.case import Case

Patterns = Annotated[
    list[str] | None, typer.Argument(metavar="[PATTERN]...", help="Globs over case ids; all by default.")
]
PassesOption = Annotated[Passes, typer.Option("--passes", help="Lower with TileLang's own passes, or with tilegate's.")]
OnlyOption = Annotated[
    list[str] | None,
    typer.Option("--only", metavar="PASS", help="Of tilegate's passes, only this and what it needs. May be repeated."),
]
RunnerOption = Annotated[Runner, typer.Option("--runner", help="Where to execute the kernels.")]
TileLangOption = Annotated[
    str | None,
    typer.Option(
        "--tilelang",
        metavar="SPEC",
        help="A version, wheel, package folder, interpreter, checkout or GIT_URL@REF; the installed one by default.",
    ),
]
JsonOption = Annotated[Path | None, typer.Option("--json", metavar="FILE", help="Write the results as JSON.")]
JunitOption = Annotated[Path | None, typer.Option("--junit", metavar="FILE", help="Write the results as JUnit XML.")]
JobsOption = Annotated[int | None, typer.Option("--jobs", "-j", min=1, help="Workers; one for each core by default.")]
TimeoutOption = Annotated[
    float, typer.Option("--timeout", min=1, metavar="SECONDS", help="The limit for lowering one case.")
]
LimitOption = Annotated[
    list[str] | None,
    typer.Option(
        "--limit",
        metavar="NAME=VALUE",
        help="A limit of the CPU runner: memory_bytes, wave_steps, wave_seconds or launch_steps. May be repeated.",
    ),
]
AllowOption = Annotated[
    list[str] | None,
    typer.Option("--allow", metavar="KIND", help="Report this kind of finding as a warning. May be repeated."),
]
ArgOption = Annotated[
    list[str] | None,
    typer.Option(
        "--arg", metavar="NAME=VALUE", help="For a kernel file's factory: a Python literal, or text. May be repeated."
    ),
]
VerboseOption = Annotated[bool, typer.Option("--verbose", "-v", help="Show every case by itself.")]


def make_settings(
    spec: str | None,
    passes: Passes,
    runner: Runner = Runner.CPU,
    jobs: int | None = None,
    strict: bool = True,
    timeout: float = Settings.timeout,
    only: list[str] | None = None,
    limits: list[str] | None = None,
    sanitise: bool = True,
) -> Settings:
    from conformance.subjects import resolve
    from conformance.support.limits import cpu_options

    chosen, cpu = pass_names(only, passes), cpu_options(runner, limits, sanitise)
    return Settings(resolve(spec, jobs=jobs), passes, runner, strict, jobs or default_jobs(), timeout, chosen, cpu)


def with_arguments(case: "Case", texts: list[str] | None) -> "Case":
    """With the values of --arg."""
    if texts and not case.path:
        raise UsageError(f"--arg is for a kernel file, which {case.id} is not")
    return replace(case, arguments=assignments("--arg", texts)) if texts else case


def pass_names(only: list[str] | None, passes: Passes) -> tuple[str, ...] | None:
    """The values of --only, which may be lists with commas, in the catalogue's order."""
    from passes.catalogue import current_names, select

    if not only:
        return None
    if passes == Passes.STOCK:
        raise UsageError("--only chooses among tilegate's passes, which --passes stock switches off")
    names = current_names(name.strip() for value in only for name in value.split(","))
    try:
        return tuple(entry.name for entry in select(names) if entry.name in names)
    except ValueError as error:
        raise UsageError(f"--only: {error}") from error


def require_writable(*paths: Path | None) -> None:
    """Fails before the work is done, not after."""
    for path in filter(None, paths):
        folder = next(parent for parent in path.absolute().parents if parent.exists())
        if path.is_dir() or not folder.is_dir():
            reason = "it is a folder" if path.is_dir() else f"{folder} is not a folder"
            raise UsageError(f"cannot write {path}: {reason}")
