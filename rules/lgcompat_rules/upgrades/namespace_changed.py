from __future__ import annotations

from collections.abc import Iterator

from lgcompat_rules.change import Change, Rule
from lgcompat_rules.diff.transition import Transition
from lgcompat_rules.model.finding import quoted
from lgcompat_rules.model.runtime import StoreNamespace


def changes(transition: Transition) -> Iterator[Change]:
    before, after = (side.namespaces for side in transition.runtimes)
    added = [namespace for namespace in after if namespace not in before]
    for gone in before if added and not transition.path else ():
        if gone not in after:
            new = max(added, key=lambda other: len(set(other.parts) & set(gone.parts)))
            yield Change(
                subject=".".join(gone.parts),
                message=f"The Store namespace {_spelt(gone)} is no longer used, and {_spelt(new)} "
                "is new.",
                consequence="Items saved under the old namespace will not be found.",
                fix="Copy the items to the new namespace as you deploy, or read from both.",
                judge=lambda _: (),
                place=new.place,
                may_block=False,
                warns_alone=True,
            )


def _spelt(namespace: StoreNamespace) -> str:
    return quoted(f"({', '.join(namespace.parts)})")


RULE = Rule(
    name="namespace-changed",
    summary="The code looks for the Store's items under another namespace.",
    breaks="Items stay where they were put, and a search of the new namespace finds nothing and "
    "raises no error. lgcompat does not read the Store, so this only warns.",
    example="""\
-store.search(("memories", user_id))
+store.search(("users", user_id, "memories"))""",
    safe_way="Read from both namespaces until the items have been copied.",
    changes=changes,
    effect=None,
)
