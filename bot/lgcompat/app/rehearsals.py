"""Takes a workflow's rehearsal as evidence. The App itself runs none of the repository's code."""

import io
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass

from lgcompat.app.logs import log
from lgcompat.app.repository import Repository
from lgcompat.gate.offload import offload
from lgcompat.gate.record import RehearsalRecord, rehearsal_in
from lgcompat.gate.rehearsal import Rehearse
from lgcompat.gate.scan import ThreadScan
from lgcompat.policy.model import Policy
from lgcompat.report.model import Rehearsal
from lgcompat.sources.revision import Comparison, Revision
from lgcompat_rules.model.finding import quoted

ARTIFACT = "lgcompat-rehearsal"  # how the Action begins the name
FILE = "rehearsal.json"
MAX_ARTIFACTS = 10
MAX_BYTES = 20 * 1024**2


@dataclass(frozen=True)
class WorkflowEvidence:
    rehearse: Rehearse | None = None
    note: str = ""  # why there is none, though the policy names a workflow


async def evidence(
    repository: Repository, sha: str, target: str, comparison: Comparison, policy: Policy
) -> WorkflowEvidence:
    """`policy` is the target branch's."""
    workflow = policy.rehearsal.workflow
    if not workflow:
        return WorkflowEvidence()
    if workflow not in comparison.base.files:
        return WorkflowEvidence(
            note=f"`rehearsal.workflow` names {quoted(workflow)}, which the target branch lacks."
        )
    if comparison.base.files[workflow] != comparison.head.files.get(workflow):
        return WorkflowEvidence(
            note=f"This change edits {quoted(workflow)}, so its rehearsal does not count."
        )
    records = []
    artifacts = await repository.artifacts(workflow, sha, target, ARTIFACT, MAX_BYTES)
    for artifact in artifacts[-MAX_ARTIFACTS:]:
        if record := await offload(_record, await repository.download(artifact)):
            records.append(record)
    if not records:
        return WorkflowEvidence(
            note=f"{quoted(workflow)} has left no rehearsal of this commit yet."
        )

    async def rehearse(head: Revision, scans: Sequence[ThreadScan], _: Policy) -> Rehearsal:
        return await offload(rehearsal_in, records, head, scans, workflow)

    return WorkflowEvidence(rehearse)


def _record(archive: bytes) -> RehearsalRecord | None:
    try:
        with zipfile.ZipFile(io.BytesIO(archive)) as files, files.open(FILE) as file:
            return RehearsalRecord.model_validate_json(file.read(MAX_BYTES))
    except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, RuntimeError, EOFError, OSError):
        log.warning("an artifact holds no record of a rehearsal")
        return None
