import pytest
from packaging.version import Version

from lgcompat_rules.model.pin import Pin


@pytest.mark.parametrize(
    "text", ["", "1.2.16", "1.3.6", ">=0.6", "<2", "<1.3", "~=1.2.0", "==1.3.*", ">1.4,<1.5"]
)
def test_the_newest_version_that_is_allowed_counts(text):
    assert Pin(text).reaches(Version("1.2.16"))


@pytest.mark.parametrize("text", ["1.2.15", "<1.2.16", "~=1.1.0", "==1.1.*", "1.3.6 or 1.1.0"])
def test_an_older_version_or_a_rival_falls_short(text):
    assert not Pin(text).reaches(Version("1.2.16"))
