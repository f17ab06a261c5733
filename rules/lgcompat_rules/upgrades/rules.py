"""The rules about what a graph runs on, in the order of the manual."""

from lgcompat_rules.change import Rule

RULES: tuple[Rule, ...] = ()
