"""A loopback stand-in for the few Hub endpoints that publishing and loading use."""

import base64
import hashlib
import json
import os
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlparse

TOKEN = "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"


def _blob_id(data):
    return hashlib.sha1(b"blob %d\0" % len(data) + data).hexdigest()


class StandInHub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repos, self.refuse_with, self.gated = {}, None, False
        self.card_faults, self.commit_fault = {}, None
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def add(self, kind, name, files, private=False):
        return self.repos.setdefault((kind, name), {"files": dict(files), "private": private, "commits": 0})

    def environment(self, home, token=TOKEN):
        """For a process with an empty cache that knows only this Hub."""
        own = {
            "HF_ENDPOINT": self.url,
            "HF_HOME": str(home),
            "HF_UPDATE_DOWNLOAD_COUNTS": "0",
            "HF_HUB_DISABLE_XET": "1",
        }
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
        return {**inherited, **own, "HF_HUB_DISABLE_TELEMETRY": "1", **({"HF_TOKEN": token} if token else {})}


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def reply(self, body, status=200, **headers):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "text/plain" if isinstance(body, bytes) else "application/json")
        for name, value in {"Content_Length": len(data), **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data)

    def handle_request(self):
        hub, path = self.server, unquote(urlparse(self.path).path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if path == "/api/validate-yaml":
            fault = hub.card_faults.get(json.loads(body)["repoType"])
            if fault and self.headers.get("Accept") == "text/plain":
                return self.reply(f"- Error: {fault}".encode(), 400)
            return self.reply({"errors": [{"message": fault}]}, 400) if fault else self.reply({})
        if hub.refuse_with:
            return self.reply({"error": f"refused {self.headers.get('Authorization')}"}, hub.refuse_with)
        if path == "/api/repos/create":
            asked = json.loads(body)
            name = f"{asked['organization']}/{asked['name']}"
            existed = (asked["type"], name) in hub.repos
            hub.add(asked["type"], name, {}, asked.get("private") or asked.get("visibility") == "private")
            return self.reply({"url": f"{hub.url}/{asked['type']}s/{name}"}, 409 if existed else 200)
        kind, name, action, rest = re.fullmatch(
            r"(?:/api)?(?:/(model|dataset|space)s)?/([^/]+/[^/]+)/?([^/]*)/?[^/]*/?(.*)", path
        ).groups()
        if (repo := hub.repos.get((kind or "model", name))) is None:
            return self.reply({"error": "no repo"}, 404, X_Error_Code="RepoNotFound")
        files = repo["files"]
        commit = hashlib.sha1(repr(sorted(files.items())).encode()).hexdigest()
        entries = [
            {"type": "file", "path": file, "size": len(data), "oid": _blob_id(data)} for file, data in files.items()
        ]
        if action == "resolve" and hub.gated:
            return self.reply({"error": "gated"}, 403, X_Error_Code="GatedRepo")
        if action == "resolve" and rest in files:
            return self.reply(files[rest], X_Repo_Commit=commit, ETag=f'"{_blob_id(files[rest])}"')
        if action == "tree" and not rest:
            return self.reply(entries)
        if action == "paths-info":
            return self.reply([entry for entry in entries if entry["path"] in parse_qs(body.decode())["paths"]])
        if action == "preupload":
            known = {entry["path"]: entry["oid"] for entry in entries}
            modes = [
                {"path": f["path"], "uploadMode": "regular", "shouldIgnore": False, "oid": known.get(f["path"])}
                for f in json.loads(body)["files"]
            ]
            return self.reply({"files": modes})
        if action == "commit" and hub.commit_fault:
            return self.reply({"error": hub.commit_fault}, 400)
        if action == "commit":
            for line in map(json.loads, body.splitlines()):
                if line["key"] == "file":
                    files[line["value"]["path"]] = base64.b64decode(line["value"]["content"])
                elif line["key"] == "deletedFile":
                    del files[line["value"]["path"]]
            repo["commits"] += 1
            return self.reply({"commitUrl": f"{hub.url}/{kind}s/{name}/commit/{commit}", "commitOid": commit})
        if action in ("", "revision"):
            siblings = [{"rfilename": file} for file in files]
            return self.reply({"id": name, "sha": commit, "private": repo["private"], "siblings": siblings})
        return self.reply({"error": "no entry"}, 404, X_Error_Code="EntryNotFound", X_Repo_Commit=commit)

    do_GET = do_HEAD = do_POST = handle_request
