import model_servers
import pytest
import served_models


@pytest.fixture(scope="session")
def everything(tmp_path_factory):
    """The base path of `served_models.everything`, as version 3."""
    base = tmp_path_factory.mktemp("everything")
    served_models.everything(base / "3")
    return base


@pytest.fixture(scope="module")
def served(everything):
    with model_servers.in_process(everything, model_name="m", max_request_bytes=1 << 16) as client:
        yield client
