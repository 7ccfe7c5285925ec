"""openapi.yaml and the page of settings say what the application does."""

from pathlib import Path

import pytest
import yaml
from pydantic import TypeAdapter

from collector.api.app import routes
from collector.api.description import describe
from collector.api.routes import ROUTERS, admin
from collector.config import settings
from model.errors import InvalidError
from scripts import describe_settings

ROOT = Path(__file__).parents[2]
DESCRIPTION = describe(routes())
OPERATIONS = {op["operationId"]: op for methods in DESCRIPTION["paths"].values() for op in methods.values()}
ROUTES = [route for router in (*ROUTERS, admin.probes) for route in router.routes]


def test_openapi_yaml_is_the_applications():
    written = yaml.safe_load((ROOT / "openapi.yaml").read_text())
    assert written == DESCRIPTION, "run `python -m scripts.describe_api`"


@pytest.mark.parametrize("route", ROUTES, ids=lambda route: route.name)
def test_every_route_has_an_example_that_fits_its_answer(route):
    operation = OPERATIONS[route.name]
    [example] = [
        content["example"] for content in operation["responses"]["200"]["content"].values() if "example" in content
    ]
    assert operation["description"]
    assert "requestBody" not in operation or "example" in operation["requestBody"]["content"]["application/json"]
    assert TypeAdapter(route.response_model or str).validate_python(example) == example


def test_the_page_of_settings_is_the_applications():
    assert describe_settings.PAGE.read_text() == describe_settings.page(), "run `python -m scripts.describe_settings`"


@pytest.mark.parametrize("name", settings.Settings.model_fields)
def test_every_setting_is_documented(name):
    assert settings.Settings.model_fields[name].description
    assert f"| `{name}` |" in describe_settings.PAGE.read_text()


def test_flags_win_over_variables_and_variables_over_the_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("upriver.toml").write_text('port = 1\nbolt-port = 2\nbrowser_port = 3\nshared_shells = ["x"]')
    monkeypatch.setenv("UPRIVER_PORT", "10")
    monkeypatch.setenv("UPRIVER_BOLT_PORT", "20")
    loaded = settings.load(port=100, host=None)
    assert (loaded.port, loaded.bolt_port, loaded.browser_port, loaded.shared_shells) == (100, 20, 3, ["x"])
    Path("upriver.toml").write_text("prot = 1")
    with pytest.raises(InvalidError, match="prot"):
        settings.load()
