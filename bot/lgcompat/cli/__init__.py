"""The command line. Each command is a module that imports what it needs only once it runs."""

import io
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from lgcompat.cli import check, environments, explain, fix, graph, migrate, serve, setup, threads
from lgcompat.cli.failures import explained, terminable

app = typer.Typer(
    name="lgcompat",
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
app.command("check")(check.check)
app.command("fix")(fix.fix)
app.command("migrate")(migrate.migrate)
app.command("graph")(graph.graph)
app.command("threads")(threads.threads)
app.command("serve")(serve.serve)
app.command("setup")(setup.setup)
app.command("explain")(explain.explain)
app.command("environments", hidden=True)(environments.environments)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"lgcompat {version('lgcompat')}")
        raise typer.Exit


@app.callback()
def lgcompat(
    context: typer.Context,
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Find the live LangGraph threads that a change would break, before it merges.

    lgcompat never shows a state value. Only `check --rehearse` and `migrate` run your code, in a
    sandbox, and only `migrate --apply` and `--undo` write to a deployment.

    \b
    Start in your project:
      lgcompat graph                     what lgcompat sees
      lgcompat check                     what your branch changes
      lgcompat check --deployment URL    which threads that would harm
    """
    if context.invoked_subcommand != "serve":  # which drains its jobs first
        context.with_resource(terminable())


def main(arguments: Sequence[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # names may be in any script
    with explained():
        app(arguments, prog_name="lgcompat")
