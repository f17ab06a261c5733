"""Its entry in the catalog. It judges no thread, since those that it is about do not exist yet."""

from lgcompat_rules.change import Rule

RULE = Rule(
    name="one-way",
    summary="The old code could not resume the threads that the new code will save.",
    breaks="Nothing, until you roll back or an old replica takes a new thread during a rolling "
    "deploy. It then finds a node, key or class under a name that it does not know, or a form "
    "that its libraries cannot read. A new node that never pauses and a new key are not "
    "reported. This warns, unless the policy makes it an error.",
    example="""\
-class Address(BaseModel): ...
+from schemas import Address  # old threads load, but new ones store `schemas.Address`""",
    safe_way="Deploy in two steps: first code that reads both forms and still writes the old, "
    "then the change. `lgcompat fix --two-step` writes the first. To roll back after a single "
    "step, run `lgcompat fix` on the branch that reverts it.",
)
