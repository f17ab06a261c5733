"""Its findings come from running the code, which the command line does. Here is only its name."""

from lgcompat_rules.change import Rule

RULE = Rule(
    name="rehearsal-differs",
    summary="A copy of a thread acted otherwise on the new code, though nothing shows harm.",
    breaks="With `--rehearse`, a copy may do something that it would not have done on the old "
    "code. That is often the point of the change, so this only warns. The finding says whether a "
    "new thread does the same.",
    example="""\
 def pay(state):
     bank.pay(state["total"])
+    mailer.send_receipt(state["order"])""",
    safe_way="If threads that began earlier should keep the old behaviour, stamp a version on "
    "new threads and test for it.",
)
