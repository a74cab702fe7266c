"""Property test: no combination of headers, URL and body causes a server error."""

import json
import random
from urllib.parse import quote

import pytest
from yarl import URL

HEADERS = ["Host", "Origin", "Authorization", "Forwarded", "X-Forwarded-For", "X-Forwarded-Host"]
HEADERS += ["X-Real-IP", "Sec-Fetch-Site", "Sec-WebSocket-Protocol", "Content-Type", "Range"]
FRAGMENTS = [
    *' ,;:[]="*%-é灯',
    "localhost",
    "::1",
    "http://",
    "for=",
    "Bearer ",
    "token.",
    "9" * 30,
]
GET_PATHS = ["/", "/static/app.js", "/api/live", "/api/meetings?limit={}", "/api/meetings/{}/md"]
POST_FIELDS = {
    "/api/sources/kitchen/listening": ["listening"],
    "/api/meetings": ["source", "title", "channel"],
    "/api/meetings/x/command": ["action"],
    "/api/triggers/try": ["text", "source"],
    "/api/search": ["text"],
}


@pytest.mark.parametrize("token", [None, "a-long-enough-token"])
async def test_random_requests_cause_no_server_error(start_server, caplog, token):
    client, rng = await (await start_server(token=token)).create_client(), random.Random(0)
    auth_headers, statuses = {"Authorization": f"Bearer {token}"} if token else {}, set()

    def generate_text():
        return "".join(rng.choices(FRAGMENTS, k=rng.randint(1, 4))).strip()

    def generate_value():
        return rng.choice(
            [generate_text(), generate_text(), "kitchen", "\0", None, True, 1e999, [], {}]
        )

    for _ in range(400):
        headers = auth_headers | {
            name: generate_text() for name in rng.sample(HEADERS, rng.randint(0, 2))
        }
        path, body = (
            rng.choice([*GET_PATHS, *POST_FIELDS]).format(quote(generate_text(), safe="")),
            None,
        )
        if path in POST_FIELDS:
            body = json.dumps({key: generate_value() for key in POST_FIELDS[path]})
        url, method = URL(path, encoded=True), "POST" if body else "GET"
        async with client.request(method, url, data=body, headers=headers) as response:
            assert response.status < 500, (path, headers, body)
            statuses.add(response.status)
    assert {200, 400, 403} <= statuses
    assert not [record for record in caplog.records if record.exc_info]
