"""A double of the Hugging Face Hub, on the loopback address. It serves folders as commits."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        repository, _, rest = self.path[1:].partition("/resolve/")
        revision, _, name = rest.partition("/")
        commits = self.server.commits.get(repository, {})
        commit = list(commits)[-1] if commits and revision == "main" else revision
        path = commits[commit] / name if commit in commits else None
        found = path is not None and path.is_file()
        content = path.read_bytes() if found else b""
        self.server.requests.append((self.command, name))
        self.send_response(200 if found else 404)
        if not found:
            missing = "Entry" if path else "Revision" if commits else "Repo"
            self.send_header("X-Error-Code", f"{missing}NotFound")
        if path:
            self.send_header("X-Repo-Commit", commit)
        self.send_header("ETag", f'"{hashlib.sha256(content).hexdigest()}"')
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        return content

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


class HubDouble(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.commits, self.requests = {}, []
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def push(self, repository, folder):
        """Returns the commit."""
        commit = hashlib.sha1(str(folder).encode()).hexdigest()
        self.commits.setdefault(repository, {})[commit] = folder
        return commit

    def downloads(self):
        return sorted(name for method, name in self.requests if method == "GET" and name)
