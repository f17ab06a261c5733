"""`lgcompat setup`"""

import os
from pathlib import Path
from typing import Annotated

import typer

from lgcompat.errors import Refusal

_STYLES = {"ok": "green", "warning": "yellow", "error": "bold red"}


def setup(
    url: Annotated[
        str | None,
        typer.Option("--url", metavar="URL", help="Where GitHub will reach `lgcompat serve`."),
    ] = None,
    org: Annotated[
        str,
        typer.Option(
            metavar="LOGIN",
            help="The organization that owns the repositories. Default: your own account.",
            show_default=False,
        ),
    ] = "",
    github_url: Annotated[
        str,
        typer.Option(metavar="URL", envvar="LGCOMPAT_GITHUB_URL", help="For GitHub Enterprise."),
    ] = "https://github.com",
    env_file: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Where the credentials are kept. Default: ~/.config/lgcompat/app.env.",
        ),
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open the page, besides printing it.")] = True,
    port: Annotated[
        int,
        typer.Option(
            min=0,
            max=65535,
            metavar="PORT",
            help="Of the local page, for an SSH tunnel. Default: any free port.",
            show_default=False,
        ),
    ] = 0,
    test: Annotated[
        bool,
        typer.Option(
            "--test",
            help="Register nothing: test the credentials, permissions, webhook, required checks "
            "and deployments. Exits with 1 if one is broken.",
        ),
    ] = False,
) -> None:
    """Register your own lgcompat App on GitHub, or test its set-up.

    \b
    Examples:
      lgcompat setup --org acme --url https://lgcompat.example.com
      lgcompat setup --test
    """
    # By default outside the project, where no `git add` can pick the key up.
    usual = Path(os.environ.get("XDG_CONFIG_HOME") or "~/.config", "lgcompat", "app.env")
    file = (env_file or usual).expanduser().absolute()
    if test:
        raise typer.Exit(_test(file if env_file or file.exists() else None))
    if not url:
        raise Refusal(
            "Pass `--url` with the address at which `lgcompat serve` will run, "
            "such as https://lgcompat.example.com; you can change it later on GitHub."
        )
    _register(github_url, url, org, file, port, browser)


def _register(github: str, url: str, org: str, file: Path, port: int, browser: bool) -> None:
    import asyncio
    import threading
    import webbrowser

    from rich.text import Text

    from lgcompat.report.terminal import BLANK, Line, show, styled
    from lgcompat.setup.manifest import plan
    from lgcompat.setup.registration import register

    def open_page(page: str) -> None:
        typer.echo(f"Register the App at this page (Ctrl-C cancels):\n  {page}", err=True)
        if browser:  # some browsers do not return until they are closed
            threading.Thread(target=webbrowser.open, args=[page], daemon=True).start()

    app = asyncio.run(register(plan(github, url, org), file, port, open_page))
    lines = [Line(Text(f"Registered {app.name}. Its credentials are in {file}.", "bold"))]
    for number, step in enumerate(app.steps, 1):
        lines += [BLANK, Line(styled(step.what), f"{number}. ")]
        verbatim = (step.link or step.code).splitlines()
        lines += [Line(Text(line, "cyan"), "     ", wraps=False) for line in verbatim]
    show(lines)


def _test(file: Path | None) -> int:
    import asyncio

    from rich.text import Text

    from lgcompat.app.settings import load
    from lgcompat.report.terminal import Line, show, styled
    from lgcompat.setup.credentials import variables
    from lgcompat.setup.diagnosis import diagnose

    if not file and "LGCOMPAT_APP_ID" not in os.environ:
        raise Refusal(
            "There is no App to test: run `lgcompat setup` first, "
            "or give its variables in the environment or with `--env-file`."
        )
    settings = load({**os.environ, **(variables(file) if file else {})})
    typer.echo(f"Testing {f'{file} and ' if file else ''}the environment", err=True)

    async def run() -> int:
        failed = False
        async for result in diagnose(settings):
            text = Text.assemble((f"{result.subject}: ", "bold"), styled(result.sentence))
            show([Line(text, f"{result.level:<9}", prefix_style=_STYLES[result.level])])
            failed |= result.level == "error"
        return int(failed)

    return asyncio.run(run())
