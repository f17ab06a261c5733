"""The durable queue, on DBOS. Nothing else in the App knows which library that is.

A job is a workflow with no steps: it keeps no progress, and when its replica dies it starts over.
"""

import asyncio
import contextvars
import math
import time
import uuid
from collections.abc import Awaitable, Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from functools import partial

from dbos import DBOS, SetEnqueueOptions, SetWorkflowID, WorkflowSerializationFormat

from lgcompat.app import metrics
from lgcompat.app.jobs import JOB, AnswerComment, Job, Tick
from lgcompat.app.logs import log

NAME = "jobs"
# DBOS runs a job only under the version that queued it, so this must outlive releases.
VERSION = "1"
EPOCH = 1_700_000_000  # times serve as priorities, which have 31 bits
PURGE_BATCH = 2_000
STARTING = timedelta(minutes=1)  # far more than DBOS needs to start a job that it has claimed
HANDING_ON_SECONDS = 4  # for the jobs that a stop interrupts to be stored again
RECORDING_SECONDS = 0.03  # about what DBOS takes to note a job's end, which frees its lane


class Queue:
    def __init__(self, database_url: str, workers: int) -> None:
        self.replica = uuid.uuid4().hex
        self.stopping = False
        self._overdue = False  # the time for finishing jobs before a stop is over
        self._database_url = database_url
        self._workers = workers
        self._running: dict[asyncio.Task[None], str] = {}  # with the id of its job
        # Callers wait here in order, rather than in threads that fight over the connections.
        self._turn = asyncio.Semaphore(3)

    async def start(self, work: Callable[[Job], Awaitable[None]]) -> None:
        async def run(identity: str, stored: str) -> None:
            job = JOB.validate_json(stored)
            try:
                if not self._overdue:
                    await work(await _started(identity, job))
                    return
            except asyncio.CancelledError:
                if not self._overdue:
                    raise
            await self._hand_on(job)

        @DBOS.workflow(name="job", serialization_type=WorkflowSerializationFormat.PORTABLE)
        async def workflow(identity: str, stored: str) -> None:
            # An empty context keeps DBOS from recording the job's own use of the queue as steps.
            task = asyncio.create_task(run(identity, stored), context=contextvars.Context())
            self._running[task] = identity
            try:
                await task
            finally:
                del self._running[task]
                asyncio.get_running_loop().call_later(RECORDING_SECONDS, self._wake)

        self._workflow = workflow
        DBOS(
            config={
                "name": "lgcompat",
                "system_database_url": self._database_url,
                "application_version": VERSION,
                "executor_id": self.replica,
                "sys_db_pool_size": 5,
                "use_listen_notify": False,
                "log_level": "WARNING",
            }
        )
        DBOS.launch()
        await DBOS.register_queue_async(
            NAME,
            worker_concurrency=self._workers,
            partition_concurrency=1,
            polling_interval_sec=0.25,
        )

    async def add(self, job: Job, delay: float = 0) -> None:
        """Returns once the job, or a waiting one that will do the same work, is stored."""
        once = isinstance(job, AnswerComment | Tick)  # however often it is delivered
        async with self._turn:
            if not once and await DBOS.list_workflows_async(
                workflow_id_prefix=job.key,
                status=["ENQUEUED", "DELAYED"] if delay else "ENQUEUED",
                limit=1,
                load_input=False,
                load_output=False,
            ):
                return
            await self._store(job, job.key if once else _unique(job), delay)
        self._wake()

    async def _store(self, job: Job, identity: str, delay: float = 0) -> None:
        with (
            SetWorkflowID(identity),
            SetEnqueueOptions(
                queue_partition_key=job.lane,
                priority=int(time.time() - EPOCH) - job.head_start,
                delay_seconds=delay or None,
            ),
        ):
            await DBOS.enqueue_workflow_async(NAME, self._workflow, identity, job.model_dump_json())

    def _wake(self) -> None:
        """Saves the wait for the next poll."""
        if not self.stopping and len(self._running) < self._workers:
            DBOS.wake_queue(NAME)

    async def holders(self) -> set[str]:
        """The replicas that have a job in hand, or had when they died."""
        held = await DBOS.list_workflows_async(
            status="PENDING", load_input=False, load_output=False
        )
        return {job.executor_id for job in held if job.executor_id}

    async def take_over(self, replicas: Collection[str]) -> int:
        """Queues their jobs again, and says how many there were."""
        return len(await DBOS.recover_workflows_async(sorted(replicas)))

    async def revive(self) -> int:
        """Queues again what DBOS gave this replica and failed to start: it would block its lane."""
        held = await DBOS.list_workflows_async(
            status="PENDING",
            executor_id=self.replica,
            dequeued_before=(datetime.now(UTC) - STARTING).isoformat(),
            load_input=False,
            load_output=False,
        )
        idle = {job.workflow_id for job in held} - set(self._running.values())
        for identity in idle:
            await DBOS.resume_workflow_async(identity)
        return len(idle)

    async def purge(self, before: datetime) -> None:
        while ended := await DBOS.list_workflows_async(
            status=["SUCCESS", "ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"],
            end_time=before.isoformat(),
            limit=PURGE_BATCH,
            load_input=False,
            load_output=False,
        ):
            await DBOS.delete_workflows_async([job.workflow_id for job in ended])

    async def stop(self, patience: float) -> None:
        """Takes no more jobs, and waits a while for those in hand. The rest are queued again."""
        self.stopping = True
        loop = asyncio.get_running_loop()
        deadline = loop.call_later(patience, self._interrupt)
        seconds = math.ceil(patience) + HANDING_ON_SECONDS
        threads = ThreadPoolExecutor()  # the loop's present ones belong to DBOS, which ends them
        await loop.run_in_executor(
            threads, partial(DBOS.destroy, workflow_completion_timeout_sec=seconds)
        )
        loop.set_default_executor(threads)
        deadline.cancel()
        self._overdue = False
        for task in self._running:  # these stay in this replica's name until its lease ends
            task.cancel()
        await asyncio.gather(*self._running, return_exceptions=True)

    def _interrupt(self) -> None:
        self._overdue = True
        for task in self._running:
            task.cancel()

    async def _hand_on(self, job: Job) -> None:
        """As a new job. A recovered one counts a death, and three restarts would fail its check."""
        try:
            await self._store(job.model_copy(update={"handed_on": True}), _unique(job))
        except Exception:
            log.warning("could not hand a job on", exc_info=True)
            await asyncio.Event().wait()  # DBOS would record any ending, and the job would be lost
        log.info("handed on a %s job", job.kind)


def _unique(job: Job) -> str:
    return job.key + uuid.uuid4().hex


async def _started(identity: str, job: Job) -> Job:
    status = await DBOS.get_workflow_status_async(identity)
    assert status is not None
    if status.created_at and status.dequeued_at:
        ready = status.delay_until_epoch_ms or status.created_at
        metrics.WAIT_SECONDS.observe(max(0, status.dequeued_at - ready) / 1000)
    return job.model_copy(update={"deaths": (status.recovery_attempts or 1) - 1})
