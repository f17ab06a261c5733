"""The rules about what a graph runs on, in the order of the manual.

None has an `effect`: a row whose tasks are hidden still shows its type, which often settles it, and
`Holdings` answers None for whatever else is hidden.
"""

from lgcompat_rules.upgrades import (
    database_mismatch,
    namespace_changed,
    provider_changed,
    release_changed,
    release_untested,
    serializer_changed,
)

RULES = (
    release_changed.RULE,
    release_untested.RULE,
    database_mismatch.RULE,
    serializer_changed.RULE,
    provider_changed.RULE,
    namespace_changed.RULE,
)
