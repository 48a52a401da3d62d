"""The standard steps for every case in types/. `-k cfg.Rule` runs only that type's cases."""

from functools import cache

import pytest

from testbed.engine.program import full_token, schema
from testbed.harness import STEPS, Change, Journey
from testbed.harness.tables import tables

TABLES = tables()
CASES = [case for cases in TABLES.values() for case in cases]
# These are no objects in AWS.
WITHOUT_CASES = {"awsmux:index:HealthGate", "awsmux:index:Session"}
# The catalog's types are not in the committed schema, and their cases are samples.
OWN_TOKENS = {case.token for case in CASES if not case.token.startswith("cc/")}


@pytest.fixture(scope="module")
def journey_of(request, aws_server, tmp_path_factory):
    """Runs a table's selected cases through all steps on first use."""
    selected = {
        item.callspec.params["case"]
        for item in request.session.items
        if "journey_of" in item.fixturenames
    }

    @cache
    def journey(table):
        cases = [case for case in TABLES[table] if case in selected]
        return Journey(aws_server, tmp_path_factory.mktemp(table), cases)

    return journey


@pytest.mark.parametrize(
    ("table", "case", "step"),
    [
        pytest.param(
            table, case, step, id=f"{case.name}-{step}", marks=pytest.mark.xdist_group(table)
        )
        for table, cases in TABLES.items()
        for case in cases
        for step in STEPS
        if Journey.applies(case, step)
    ],
)
def test_type_passes_step(journey_of, table, case, step):
    journey_of(table).report(case, step)


def test_every_resource_of_the_schema_has_a_case():
    resources = schema()["resources"]
    custom = {token for token, spec in resources.items() if not spec.get("isComponent")}
    assert set(map(full_token, OWN_TOKENS)) == custom - WITHOUT_CASES


def declared_paths(properties):
    for name, spec in properties.items():
        yield name
        token = spec.get("items", spec).get("$ref", "").removeprefix("#/types/")
        nested = schema()["types"].get(token, {}).get("properties", {})
        yield from (f"{name}.{path}" for path in declared_paths(nested))


def used_paths(value):
    if isinstance(value, list):
        for item in value:
            yield from used_paths(item)
    elif isinstance(value, dict):
        for name, item in value.items():
            if item is not None:
                yield name
                yield from (f"{name}.{path}" for path in used_paths(item))


@pytest.mark.parametrize("token", sorted(OWN_TOKENS))
def test_cases_set_every_input(token):
    used, elsewhere = {"session", "region"}, {"concurrency", "regionOrder"}
    for case in (case for case in CASES if case.token == token):
        changes = [c.inputs for c in (case.update, case.replace) if isinstance(c, Change)]
        used.update(used_paths([case.inputs, *changes]))
        elsewhere.update(case.tested_elsewhere)
    declared = declared_paths(schema()["resources"][full_token(token)]["inputProperties"])
    assert {path for path in declared if path.split(".")[0] not in elsewhere} - used == set()
