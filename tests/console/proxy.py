"""A reverse proxy that ends TLS, as a site would put before a node."""

import ssl
import threading
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

CLIENT = "192.0.2.7"  # only ever written in a header
_FORWARDED = {"X-Forwarded-For": CLIENT, "X-Forwarded-Proto": "https"}


@contextmanager
def tls_proxy(node_url, certificate, key):
    """Gives its own URL. It rewrites ``Host``, as nginx does by default."""

    class Forwarder(BaseHTTPRequestHandler):
        def forward(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            headers = {k: v for k, v in self.headers.items() if k.lower() != "host"} | _FORWARDED
            node = HTTPConnection(urlsplit(node_url).netloc)
            with closing(node), suppress(OSError):  # a long poll outlives its tab
                node.request(self.command, self.path, body or None, headers)
                reply = node.getresponse()
                self.send_response_only(reply.status)
                for name, value in reply.getheaders():
                    if name.lower() not in ("transfer-encoding", "connection"):
                        self.send_header(name, value)
                self.end_headers()
                self.wfile.write(reply.read())

        do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = forward

    class Server(ThreadingHTTPServer):
        request_queue_size = 64

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with Server(("127.0.0.1", 0), Forwarder) as server:
        server.socket = context.wrap_socket(
            server.socket, server_side=True, do_handshake_on_connect=False
        )
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"https://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
