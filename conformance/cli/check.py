"""`tilegate check`"""

from typing import TYPE_CHECKING, Annotated

import typer

from conformance.cli import options
from conformance.settings import Passes, Runner, Settings

if TYPE_CHECKING:
    from conformance.build.built import Build


def check(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="Kernel files; FILE:NAME picks a kernel.")],
    passes: options.PassesOption = Passes.STOCK,
    runner: options.RunnerOption = Runner.CPU,
    tilelang: options.TileLangOption = None,
    strict: Annotated[bool, typer.Option("--strict", help="Fail on spills, K-atom loops and scale reads too.")] = False,
    json: options.JsonOption = None,
    junit: options.JunitOption = None,
    jobs: options.JobsOption = None,
    timeout: options.TimeoutOption = Settings.timeout,
    verbose: options.VerboseOption = False,
) -> None:
    """Lower, check and run your own kernel files."""
    from conformance.cli import output
    from conformance.kernel_file import cases_from_files
    from conformance.result import exit_status
    from conformance.suite import judge_all

    options.require_writable(json, junit)
    cases = cases_from_files(files)
    settings = options.make_settings(tilelang, passes, runner, jobs, strict, timeout)
    builds: dict[str, Build] = {}
    results = judge_all(cases, settings, builds=builds)
    output.save(results, settings, json, junit)
    output.show(cases, builds, results, settings, verbose)
    raise typer.Exit(exit_status(results))
