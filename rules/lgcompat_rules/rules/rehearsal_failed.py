"""Its findings come from running the code, which the command line does. Here is only its name."""

from lgcompat_rules.change import Rule

RULE = Rule(
    name="rehearsal-failed",
    summary="A copy of a thread went wrong when it was resumed on the new code.",
    breaks="With `--rehearse`, lgcompat resumes copies of real threads under both versions. This "
    "one crashed, got stuck, or did otherwise than both the old code and a new thread do, whether "
    "or not another rule foresaw it.",
    example="""\
-    return {"total": price * count}
+    return {"total": round(price * count * 100)}  # in cents""",
    safe_way="Make the new code take what older threads hold, or move them with "
    "`lgcompat migrate`.",
)
