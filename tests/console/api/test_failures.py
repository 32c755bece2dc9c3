from tests.support.driver import chain, node


def test_failures_are_reviewed_singly_or_by_cause_and_a_newer_one_stays(api, runwell):
    runwell.publish(chain(node("fail")))
    first, second, third = runwell.start_many([{}] * 3)
    runwell.work()
    [group] = api.get("/failures")["items"]
    assert (group["workflow"], group["count"], group["latest"]["id"]) == ("flow", 3, third)

    def left():
        runs = api.get(f"/workflows/flow/failures?cause={group['cause']}")["items"]
        return [run["id"] for run in runs]

    assert api("POST", f"/runs/{first}/review") == (200, {"id": first})
    assert left() == [third, second]
    seen = {"cause": group["cause"], "up_to_id": second}
    assert api("POST", "/workflows/flow/failures/review", seen)[0] == 204
    assert left() == [third]
