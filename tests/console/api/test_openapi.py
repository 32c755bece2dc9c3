import re


def test_every_route_is_described_without_a_token(app, client):
    document = client.get("/api/v1/openapi.json").json
    served = {
        (re.sub(r"<(?:\w+:)?(\w+)>", r"{\1}", rule.rule), method.lower())
        for rule in app.url_map.iter_rules()
        for method in rule.methods - {"HEAD", "OPTIONS"}
        if rule.rule.startswith("/api/") and rule.endpoint != "api.openapi"
    }
    assert document["openapi"] == "3.1.0"
    assert served == {(path, method) for path, item in document["paths"].items() for method in item}
    assert all(each["summary"] for item in document["paths"].values() for each in item.values())


def test_every_reference_leads_somewhere(client):
    answer = client.get("/api/v1/openapi.json")
    schemas = {f"#/components/schemas/{name}" for name in answer.json["components"]["schemas"]}
    assert set(re.findall(r'"\$ref":"([^"]+)"', answer.text)) == schemas


def test_it_describes_what_is_really_read_and_answered(client, api, runwell):
    document = client.get("/api/v1/openapi.json").json
    schemas = document["components"]["schemas"]
    run_id = runwell.run("{name: One, nodes: {start: {type: trigger.manual}}}")
    assert list(schemas["RunDetail"]["properties"]) == list(api.get(f"/runs/{run_id}"))
    assert {"input", "inputs", "record", "email", "test"} <= set(schemas["NewRuns"]["properties"])
    filters = {each["name"] for each in document["paths"]["/api/v1/runs"]["get"]["parameters"]}
    assert filters >= {"workflow", "status", "parent", "record", "search", "limit", "cursor"}
