import pytest

from tests.lifecycle.project import Project


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)
