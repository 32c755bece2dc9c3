import pytest

from jobs.accounts.tokens import add_api_token
from models.values import dumps, loads


class Api:
    """Calls /api/v1 as one member. Gives the status and the answer, with its numbers exact."""

    def __init__(self, client, member):
        self._client = client
        self.headers = {"Authorization": f"Bearer {add_api_token(member)}"}

    def __call__(self, method, path, body=None):
        data = body if body is None or isinstance(body, str | bytes) else dumps(body)
        answer = self._client.open(f"/api/v1{path}", method=method, data=data, headers=self.headers)
        return answer.status_code, loads(answer.data) if answer.is_json else answer.data

    def get(self, path):
        status, answer = self("GET", path)
        assert status == 200, answer
        return answer

    def refusal(self, method, path, body=None):
        status, answer = self(method, path, body)
        return status, answer["error"]["code"], answer["error"]["message"]

    def as_member(self, member):
        return Api(self._client, member)


@pytest.fixture
def api(client, admin):
    return Api(client, admin)
