"""A registry in memory, for what Debian's docker-registry lacks: tokens, immutable tags, the referrers API, faults."""

import base64
import contextlib
import http.server
import json
import os
import re
import threading
from urllib.parse import parse_qs, urlsplit

from tests.registries import PASSWORD, USER, PlainHttpHandler
from tests.servers import sha256

INDEX = "application/vnd.oci.image.index.v1+json"
REFRESH_TOKEN = "a-refresh-token"


class StandIn(http.server.ThreadingHTTPServer):
    """`requests` notes the method, the path and the Authorization header of each request."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.host = f"127.0.0.1:{self.server_port}"
        self.blobs, self.manifests, self.requests = {}, {}, []
        self.tokens = None  # a dict, of each token's scopes, makes it ask for them
        self.token_life = 300
        self.immutable = False
        self.has_referrers_api = False
        self.takes_artifacts = True
        self.storage = None  # another StandIn, to which blobs are uploaded and redirected
        self.faults = []  # the statuses for the next uploads; None hangs up

    def writes(self):
        return [(method, path) for method, path, _ in self.requests if method in ("POST", "PUT") and "/v2/" in path]

    def detach(self, artifact_type):
        """Delete every referrer of one type, as anyone who may write to the registry can."""
        for place, (kind, content) in list(self.manifests.items()):
            document = json.loads(content)
            if document.get("artifactType") == artifact_type:
                del self.manifests[place]
            elif place[1].startswith("sha256-"):
                document["manifests"] = [one for one in document["manifests"] if one["artifactType"] != artifact_type]
                self.manifests[place] = (kind, json.dumps(document).encode())

    def referrers(self, name, digest):
        found = []
        for (repository, reference), (kind, content) in self.manifests.items():
            document = json.loads(content)
            if repository == name and ":" in reference and document.get("subject", {}).get("digest") == digest:
                about = {key: document[key] for key in ("artifactType", "annotations") if key in document}
                found.append({"mediaType": kind, "digest": reference, "size": len(content), **about})
        return found


class _Handler(PlainHttpHandler):
    def serve(self):
        url = urlsplit(self.path)
        self.query = parse_qs(url.query)
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append((self.command, self.path, self.headers.get("Authorization")))
        if url.path == "/token":
            return self.token()
        route = re.fullmatch(r"/v2/(.+)/(blobs|manifests|referrers)/(.+)", url.path)
        if not self.allows(route and route[1], "pull" if self.command in ("GET", "HEAD") else "push"):
            challenge = f'Bearer realm="http://{self.server.host}/token",service="stand-in"'
            return self.refuse(401, "authentication required", {"WWW-Authenticate": challenge})
        return getattr(self, route[2])(route[1], route[3]) if route else self.answer(200, b"{}")

    do_GET = do_HEAD = do_POST = do_PUT = serve

    def allows(self, name, action):
        if self.server.tokens is None:
            return True
        scopes = self.server.tokens.get(self.headers.get("Authorization", "").removeprefix("Bearer "))
        return scopes is not None and (
            not name or any(re.fullmatch(f"repository:{name}:.*{action}.*", s) for s in scopes)
        )

    def token(self):
        form = parse_qs(self.body.decode()) or self.query
        login = f"Basic {base64.b64encode(f'{USER}:{PASSWORD}'.encode()).decode()}"
        is_known = self.headers.get("Authorization") == login or form.get("refresh_token") == [REFRESH_TOKEN]
        if not is_known or form.get("service") != ["stand-in"]:
            return self.refuse(401, "incorrect username or password")
        token = os.urandom(12).hex()
        self.server.tokens[token] = " ".join(form.get("scope", ())).split()
        key = "access_token" if self.command == "POST" else "token"
        return self.answer(200, json.dumps({key: token, "expires_in": self.server.token_life}).encode())

    def blobs(self, name, reference):
        storage = self.server.storage or self.server
        if self.command == "POST":
            (digest,), (other,) = self.query.get("mount", [None]), self.query.get("from", [None])
            if (other, digest) in storage.blobs and self.allows(other, "pull"):
                storage.blobs[name, digest] = storage.blobs[other, digest]
                return self.answer(201)
            origin = f"http://{storage.host}" if self.server.storage else ""
            return self.answer(202, headers={"Location": f"{origin}/v2/{name}/blobs/uploads/1?state=a%2Fb"})
        if self.command == "PUT":
            if self.server.faults:
                status = self.server.faults.pop(0)
                return status and self.refuse(status, "not now")
            if self.query != {"state": ["a/b"], "digest": [f"sha256:{sha256(self.body)}"]}:
                return self.refuse(400, "digest invalid")
            self.server.blobs[name, self.query["digest"][0]] = self.body
            return self.answer(201)
        if self.server.storage:
            return self.answer(307, headers={"Location": f"http://{storage.host}{self.path}"})
        if (name, reference) not in storage.blobs:
            return self.refuse(404, "blob unknown")
        return self.answer(200, storage.blobs[name, reference])

    def manifests(self, name, reference):
        manifests = self.server.manifests
        if self.command == "PUT":
            if self.server.immutable and ":" not in reference and (name, reference) in manifests:
                return self.refuse(400, "the tag already exists and cannot be overwritten")
            if not self.server.takes_artifacts and b"artifactType" in self.body:
                return self.refuse(400, "manifest invalid")
            digest = f"sha256:{sha256(self.body)}"
            manifests[name, reference] = manifests[name, digest] = (self.headers["Content-Type"], self.body)
            return self.answer(201, headers={"Docker-Content-Digest": digest})
        if (name, reference) not in manifests:
            return self.refuse(404, "manifest unknown")
        kind, content = manifests[name, reference]
        return self.answer(200, content, {"Content-Type": kind, "Docker-Content-Digest": f"sha256:{sha256(content)}"})

    def referrers(self, name, digest):
        """One to a page."""
        if not self.server.has_referrers_api:
            return self.refuse(404, "page not found")
        found, page = self.server.referrers(name, digest), int(self.query.get("page", [0])[0])
        headers = {"Content-Type": INDEX}
        if page + 1 < len(found):
            headers["Link"] = f'</v2/{name}/referrers/{digest}?page={page + 1}>; rel="next"'
        index = {"schemaVersion": 2, "mediaType": INDEX, "manifests": found[page : page + 1]}
        return self.answer(200, json.dumps(index).encode(), headers)

    def refuse(self, status, message, headers=None):
        errors = [{"code": message.upper().replace(" ", "_"), "message": message}]
        self.answer(
            status, json.dumps({"errors": errors}).encode(), {"Content-Type": "application/json"} | (headers or {})
        )

    def answer(self, status, body=b"", headers=None):
        self.send_response(status)
        for name, value in {**(headers or {}), "Content-Length": len(body)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)


@contextlib.contextmanager
def standing_in():
    with StandIn() as server:
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
