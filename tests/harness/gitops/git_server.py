"""Git repositories, served over HTTP on loopback."""

import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import yaml

_AUTHOR = {f"GIT_{role}_{field}": "test@example.com" for role in ("AUTHOR", "COMMITTER") for field in ("NAME", "EMAIL")}


class _Backend(BaseHTTPRequestHandler):
    def do_GET(self):
        path, _, query = self.path.partition("?")
        variables = {
            "GIT_PROJECT_ROOT": str(self.server.root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
        }
        request = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        done = subprocess.run(["git", "http-backend"], input=request, env=os.environ | variables, capture_output=True)
        head, _, body = done.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        self.send_response(int(headers.pop("Status", "200")[:3]))
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET

    def log_message(self, *_):
        pass


class GitServer(ThreadingHTTPServer):
    def __init__(self, root):
        super().__init__(("127.0.0.1", 0), _Backend)
        self.root = root
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def repository(self, name):
        return Repository(self.root / name, f"http://127.0.0.1:{self.server_port}/{name}")


class Repository:
    def __init__(self, path, url):
        self.path, self.url = path, url
        path.mkdir(parents=True)
        self._git("init", "--initial-branch=main")

    def commit(self, files):
        """Each file is text, a manifest, or None to remove it. Returns the commit."""
        for name, content in files.items():
            path = self.path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                path.unlink()
            else:
                path.write_text(content if isinstance(content, str) else yaml.safe_dump(content))
        self._git("add", "--all")
        self._git("commit", "--allow-empty", "--message=release")
        return self._git("rev-parse", "HEAD")

    def _git(self, *arguments):
        command = ["git", "-C", self.path, *arguments]
        return subprocess.run(
            command, env=os.environ | _AUTHOR, check=True, capture_output=True, text=True
        ).stdout.strip()
