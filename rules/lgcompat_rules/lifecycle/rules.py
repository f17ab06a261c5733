"""The lifecycle's entries in the catalog. None of them judges a thread: harm has its own rules."""

from lgcompat_rules.change import Rule

ANNOUNCED = Rule(
    name="removal-announced",
    summary="A node, key or graph is marked as pending or deprecated.",
    breaks="Nothing yet. This notice lists the mark on the pull request that adds or changes it, "
    "and on those that change the marked code or its uses. Other pull requests do not repeat it.",
    example="""\
-builder.add_node("review", review)
+builder.add_node("review", review)  # lgcompat: deprecated use=manager_review""",
    safe_way="Stop using it, let its threads drain, and remove it when `lgcompat threads` says "
    "that it can go.",
)

USED = Rule(
    name="deprecated-use",
    summary="New code routes to a deprecated node, or reads or writes a deprecated key.",
    breaks="Each new use brings more threads to depend on it, so it never drains. Uses that the "
    "target branch already has are not reported. This warns, unless the policy makes it an error.",
    example="""\
 builder.add_node("review", review)  # lgcompat: deprecated use=manager_review
+builder.add_edge("appeal", "review")""",
    safe_way="Use its replacement.",
)

REMOVED_EARLY = Rule(
    name="removed-early",
    summary="Something is removed before it has been deprecated for `deprecation.min_age`.",
    breaks="Clients, other branches and deployments that lgcompat does not see have had less time "
    "to move than the mark promised. The age counts from when the mark reached the target "
    "branch, and time spent as pending does not count. This warns, unless the policy makes it an "
    "error. Harm to a thread blocks at any age.",
    example="""\
-builder.add_node("review", review)  # lgcompat: deprecated use=manager_review""",
    safe_way="Keep it, marked as deprecated, until `lgcompat threads` says that it can go.",
)

CAN_GO = Rule(
    name="can-go",
    summary="A deprecated node, key or graph is ready to be removed.",
    breaks="Nothing. It is old enough, the code no longer reaches it, and no thread depends on "
    "it. A check says so only when it asks the deployments about that graph anyway; "
    "`lgcompat threads` says so at any time.",
    example="""\
-builder.add_node("review", review)  # lgcompat: deprecated use=manager_review
-builder.add_edge("review", "pay")""",
    safe_way="Remove it, with its edges and any fallback that reads it. That pull request is "
    "checked against the live threads like any other.",
)

RULES = (ANNOUNCED, USED, REMOVED_EARLY, CAN_GO)
