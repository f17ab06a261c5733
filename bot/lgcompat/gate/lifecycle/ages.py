"""How long a member has been deprecated, counted from when its mark reached the target branch."""

from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

from lgcompat.errors import Refusal
from lgcompat.gate.offload import offload
from lgcompat.gate.options import Options
from lgcompat.gate.sides import reader, request_for
from lgcompat.policy.governing import policy_of
from lgcompat.policy.model import Policy
from lgcompat.sources.revision import Comparison
from lgcompat_rules.lifecycle.members import Member, Members, Name, members
from lgcompat_rules.lifecycle.standing import Age
from lgcompat_rules.model.finding import quoted
from lgcompat_rules.model.shape import Reading, Unread

NO_HISTORY = "With no history to date its mark, give the mark a `since=YYYY-MM-DD`."


class Ages:
    """Reads the graphs as the branch had them, so moving or reformatting a mark keeps its age."""

    def __init__(
        self, comparison: Comparison, base: Reading, policy: Policy, options: Options
    ) -> None:
        self._as_of, self._base = comparison.base_as_of, base
        self._policy, self._options = policy, options
        self._min_age = policy.deprecation.min_age
        self._now = datetime.now(UTC)
        self._past: dict[datetime, Members] = {}

    async def of(self, member: Member) -> Age:
        """`member` is the target branch's."""
        if member.mark is None or member.mark.tier != "deprecated":
            return Age(False)
        if not self._min_age:
            return Age(True)
        if self._as_of:
            try:
                return Age(await self._was_deprecated(member, self._now - self._min_age))
            except Refusal as refusal:
                return Age(False, unknown=str(refusal))
        if since := member.mark.since:
            due = min(since, self._now.date()) + self._min_age
            return Age(due <= self._now.date(), due)
        return Age(False, unknown=NO_HISTORY)

    async def dated(self, member: Member) -> Age:
        """With the day on which it will be old enough, which takes a few more readings."""
        age = await self.of(member)
        if age.enough or age.due or age.unknown or member.tier != "deprecated":
            return age
        early, late = self._now.date(), (self._now + self._min_age).date()
        try:
            while early < late:
                middle = early + (late - early) // 2
                if await self._was_deprecated(member, _end_of(middle) - self._min_age):
                    late = middle
                else:
                    early = middle + timedelta(days=1)
        except Refusal:
            return age
        return Age(False, late)

    async def _was_deprecated(self, member: Member, when: datetime) -> bool:
        if when not in self._past:
            self._past[when] = await offload(members, await self._reading(when))
        graph = member.name.graph
        whole = self._past[when].get(Name("graph", graph, (), graph))
        if whole and isinstance(whole.graph.shape, Unread):
            raise Refusal(f"{quoted(graph)} cannot be analysed as it stood on {when:%Y-%m-%d}.")
        then = self._past[when].get(member.name)
        return then is not None and then.tier == "deprecated"

    async def _reading(self, when: datetime) -> Reading:
        revision = await self._as_of(when) if self._as_of else None
        if revision is None:
            return Reading({})
        project = self._options.project
        policy = await policy_of(revision, project)
        request = request_for(
            policy if isinstance(policy, Policy) else self._policy, project, self._options.graphs
        )
        graphs = self._base.graphs.values()
        unlisted = tuple((graph.id, graph.entry) for graph in graphs if not graph.served)
        return await reader(self._options)(revision, replace(request, counterparts=unlisted))


def _end_of(day: date) -> datetime:
    return datetime.combine(day, datetime.max.time(), UTC)
