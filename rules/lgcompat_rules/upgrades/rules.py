"""The rules about what a graph runs on, in the order of the manual."""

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
