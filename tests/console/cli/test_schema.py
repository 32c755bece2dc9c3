import json

import pytest
from click.testing import CliRunner
from jsonschema import Draft7Validator

from console.cli import cli
from jobs.flow.source import read_source
from jobs.nodes.catalogue import CATALOGUE
from jobs.workflows.demo import EXAMPLES
from jobs.workflows.drafts import check_source
from models.values import dumps
from tests.support.driver import chain, node


@pytest.fixture(scope="module")
def schema():
    return json.loads(CliRunner().invoke(cli, ["schema"], catch_exceptions=False).stdout)


def complaints(schema, document):
    plain = json.loads(dumps(document))
    return [error.message for error in Draft7Validator(schema).iter_errors(plain)]


def rule(*actions, **trigger):
    return {"name": "A", "rule": {"record": "a", "when": "created", "actions": actions, **trigger}}


def test_it_is_a_valid_schema_that_offers_every_node_type(schema):
    Draft7Validator.check_schema(schema)
    assert schema["definitions"]["node"]["properties"]["type"]["enum"] == list(CATALOGUE)
    assert schema["definitions"]["with.http"]["properties"]["url"]["description"]


def test_it_accepts_every_example(schema):
    documents = [read_source(path.read_text("utf-8")).document for path in EXAMPLES.rglob("*.yaml")]
    workflows = [each for each in documents if "nodes" in each or "rule" in each]
    assert len(workflows) > 10
    assert [complaint for each in workflows for complaint in complaints(schema, each)] == []


@pytest.mark.parametrize(
    "document",
    [
        chain(node("http", {"url": "{{ 1 }}", "method": "{{ 1 }}", "headers": "{{ {} }}"})),
        chain(node("http", {"url": "https://a.example", "method": "post", "query": {"a": 1}})),
        chain(node("signal", {"key": 5, "action": "{% if 1 %}cancel{% endif %}"}), name=2027),
        chain(node("notify", {"users": "admin, builder", "message": "A"}, only_when=True)),
        chain(node("wait", {"for": "{{ 3 }}d"}, next=None), keep_runs="forever"),
        chain({"type": "fail", "with": {"message": "A"}, "pinned": None}, concurrency={"limit": 2}),
        rule(node("task", {"title": "A", "due": "3d"}, id="a", active=False), project=None),
    ],
)
def test_it_accepts_templates_and_the_other_spellings_that_checking_accepts(schema, document):
    assert check_source(dumps(document)).faults == []
    assert complaints(schema, document) == []


@pytest.mark.parametrize(
    "document",
    [
        {"name": "A"},
        chain(titel="A"),
        chain(node("htp")),
        chain({"type": "http"}),
        chain(node("http", {"url": "https://a.example", "heders": {}})),
        chain(node("signal", {"key": "a", "action": "stop"})),
        chain(node("set", {"values": {}}, attempts="{{ 3 }}")),
        chain(trigger=node("trigger.schedule", {"every": "1h", "missed": "{{ 'all' }}"})),
        rule(when="sometimes"),
        rule(node("task", {"title": "A"}, next="b")),
        rule(node("task", {"titel": "A"})),
    ],
)
def test_it_refuses_what_checking_refuses(schema, document):
    assert check_source(dumps(document)).faults
    assert complaints(schema, document)
