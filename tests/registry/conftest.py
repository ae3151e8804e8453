import pytest

from tests.registries import running_registry


@pytest.fixture(scope="package")
def registry(engine, tmp_path_factory):
    with running_registry(tmp_path_factory.mktemp("registry")) as host:
        yield host


@pytest.fixture(scope="package")
def private_registry(engine, tmp_path_factory):
    with running_registry(tmp_path_factory.mktemp("private"), password=True) as host:
        yield host
