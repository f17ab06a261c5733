"""The pages that `lgcompat setup` shows in the browser."""

import json
import re
from collections.abc import Mapping, Sequence
from html import escape
from pathlib import Path
from typing import Any

from yarl import URL

from lgcompat.setup.steps import Step

_STYLE = """
:root { color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif }
body { max-width: 44rem; margin: 3rem auto; padding: 0 1rem }
table { border-collapse: collapse; margin: 1.5rem 0; width: 100% }
th, td { border-bottom: 1px solid #8884; padding: .35rem 1rem .35rem 0; text-align: left }
code, pre { background: #8882; border-radius: 6px; font-size: .875rem; overflow-wrap: anywhere }
code { padding: .1rem .3rem }
pre { padding: .75rem; white-space: pre-wrap }
li { margin: 1rem 0 }
button { background: #1f7a3a; border: 0; border-radius: 6px; color: white; cursor: pointer;
  font: inherit; padding: .6rem 1.2rem }
"""

_PURPOSES = {
    "checks": "Post the check run",
    "contents": "Read the graphs and the policy",
    "metadata": "Ask whether a commenter has write access",
    "pull_requests": "Answer `/lgcompat` commands",
    "issues": "Receive comments on pull requests",
    "merge_queues": "Check merge queue entries",
    "actions": "Hear that a deploy waits for it",
    "deployments": "Approve or reject that deploy",
}


def start(manifest: Mapping[str, Any], form: URL, organization: str) -> str:
    owner = f"the organization `{organization}`" if organization else "your own account"
    hint = "" if organization else " For an organization's, run setup again with `--org`."
    rows = "".join(
        f"<tr><td>{name.replace('_', ' ').capitalize()}<td>{level}<td>{_text(_PURPOSES[name])}"
        for name, level in manifest["default_permissions"].items()
    )
    about = (
        f"The App will belong to {owner}, and can be installed only on its repositories.{hint}"
        f" GitHub will send its events to `{manifest['hook_attributes']['url']}`."
    )
    return _page(
        "Register lgcompat on GitHub",
        f"""<p>{_text(about)}</p>
        <table><tr><th>Permission<th>Access<th>Used to{rows}</table>
        <form method="post" action="{escape(str(form))}">
        <input type="hidden" name="manifest" value="{escape(json.dumps(manifest))}">
        <button>Continue on GitHub</button></form>""",
    )


def done(name: str, env_file: Path, steps: Sequence[Step]) -> str:
    items = "".join(
        f"<li>{_text(step.what)}"
        + (f' <a href="{escape(step.link)}">{escape(step.link)}</a>' if step.link else "")
        + (f"<pre>{escape(step.code)}</pre>" if step.code else "")
        for step in steps
    )
    saved = f"Its credentials are in `{env_file}`, which only you can read. What is left:"
    return _page(f"{name} is registered", f"<p>{_text(saved)}</p><ol>{items}</ol>")


def problem(sentence: str) -> str:
    return _page("Set-up did not finish", f"<p>{_text(sentence)}</p>")


def _text(sentence: str) -> str:
    return re.sub(r"`([^`]*)`", r"<code>\1</code>", escape(sentence))


def _page(title: str, body: str) -> str:
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width">'
        f"<title>{escape(title)}</title><style>{_STYLE}</style><h1>{escape(title)}</h1>{body}"
    )
