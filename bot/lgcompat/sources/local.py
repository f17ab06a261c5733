"""What PATH, `--base` and `--head` mean on this machine."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from lgcompat.errors import Refusal
from lgcompat.sources.directory import from_directory
from lgcompat.sources.git import GitRepository, repository_of
from lgcompat.sources.memory import within
from lgcompat.sources.revision import Comparison, Revision
from lgcompat_rules.model.finding import quoted


@dataclass(frozen=True)
class Checkout:
    revision: Revision
    project: str  # PATH within the revision
    root: Path  # where the revision's paths start on disk


@dataclass(frozen=True)
class LocalChange:
    comparison: Comparison
    project: str
    root: Path | None  # where head's paths start on disk; None when head is a commit
    ruling: Revision | None = None  # whose policy governs, if not base's


def checkout(path: Path) -> Checkout:
    """The working tree around `path`, or else the plain directory."""
    _require_directory(path)
    if repository := repository_of(path):
        tree, project = repository.working_tree(), _project(repository, path)
        if _holds(tree, project):  # git may ignore the whole project
            return Checkout(tree, project, repository.root)
    return Checkout(from_directory(path), "", path)


async def change(path: Path, base: str | None, head: str | None, merge: bool = True) -> LocalChange:
    if "" in (base, head):  # a script's unset variable, which the default would turn into a pass
        raise Refusal("`--base` or `--head` is empty: give a revision or a directory.")
    if base and head and _spelt_as_directory(base) and _spelt_as_directory(head):
        return _between_directories(path, Path(base), Path(head))
    repository = _deciding(repository_of(path if path.is_dir() else Path()))
    base_directory, head_directory = _directory(repository, base), _directory(repository, head)
    if base_directory and head_directory:
        return _between_directories(path, base_directory, head_directory)
    if base_directory and not head:
        here = checkout(path)
        return _mixed(from_directory(base_directory), here.revision, here.project, here.root)
    _require_directory(path)
    if repository is None:
        raise Refusal(
            f"{quoted(path.resolve())} is not in a git repository: "
            "pass `--base DIR`, with a copy of the code that is deployed."
        )
    project = _project(repository, path)
    commit = repository.commit(head) if head and not head_directory else None
    if base_directory and commit:
        return _mixed(from_directory(base_directory), repository.revision(commit), project, None)
    tip = repository.commit(base) if base else repository.default_branch()
    if head_directory:
        old, new = repository.revision(tip), from_directory(head_directory)
        if _holds(new, project):
            return LocalChange(Comparison(old, new), project, head_directory)
        return LocalChange(Comparison(within(old, project), new), "", head_directory)
    comparison = await repository.comparison(tip, commit, merge)
    ruling = None
    if base and not merge:
        # A deploy names what is live. The policy's `deployed` may by now be the new code itself.
        comparison = replace(comparison, revision_at=None)
        # What has merged since, such as an accepted finding, ships with this very deploy.
        with suppress(Refusal):
            ruling = repository.revision(repository.default_branch())
    if project and not _holds(comparison.base, project) and not _holds(comparison.head, project):
        raise Refusal(
            f"git has no file under {quoted(project)} on either side: "
            "stop ignoring it, or pass `--base DIR`."
        )
    return LocalChange(comparison, project, None if commit else repository.root, ruling)


def _deciding(repository: GitRepository | None) -> GitRepository | None:
    """Seen from outside, a submodule is at whichever commit its superproject's revisions pin."""
    while repository and not Path.cwd().is_relative_to(repository.root):
        if not (outer := repository.superproject()):
            break
        repository = outer
    return repository


def _between_directories(path: Path, base: Path, head: Path) -> LocalChange:
    comparison = Comparison(from_directory(base), from_directory(head))
    project = "" if path == Path() else path.as_posix()
    if _holds(comparison.base, project) or _holds(comparison.head, project):
        return LocalChange(comparison, project, head)
    if path.resolve().is_relative_to(head.resolve()):
        return LocalChange(
            comparison, "/".join(path.resolve().relative_to(head.resolve()).parts), head
        )
    raise Refusal(
        f"{quoted(path)} is in neither directory: give it relative to them, or leave it out."
    )


def _mixed(base: Revision, head: Revision, project: str, root: Path | None) -> LocalChange:
    """A directory is a copy of the whole repository if it has the project in the same place."""
    if _holds(base, project):
        return LocalChange(Comparison(base, head), project, root)
    return LocalChange(Comparison(base, within(head, project)), "", root and root / project)


def _require_directory(path: Path) -> None:
    if not path.is_dir():
        raise Refusal(f"{quoted(path)} is not a directory: give the project's directory as PATH.")


def _project(repository: GitRepository, path: Path) -> str:
    return "/".join(path.resolve().relative_to(repository.root).parts)


def _holds(revision: Revision, project: str) -> bool:
    closed = (path for path, file in revision.files.items() if file.kind == "submodule")
    within_closed = any(f"{project}/".startswith(f"{path}/") for path in closed)
    return not project or within_closed or any(p.startswith(f"{project}/") for p in revision.files)


def _spelt_as_directory(name: str) -> bool:
    return name.startswith(".") or Path(name).is_absolute()  # as no revision is


def _directory(repository: GitRepository | None, name: str | None) -> Path | None:
    """A revision wins over a directory of the same name, which `./name` can still reach."""
    if not name:
        return None
    if _spelt_as_directory(name):
        return Path(name)
    is_revision = repository is not None and repository.find(name, f"origin/{name}")
    return Path(name) if not is_revision and Path(name).is_dir() else None
