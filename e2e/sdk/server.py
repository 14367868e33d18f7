"""A development server for the specs: a page with a WebSocket, cookies, and a response that streams. Usage: server.py ADDRESS PORT"""

import base64
import hashlib
import json
import os
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PAGE = b"""<!doctype html><title>Sandbox</title><p id="answer">waiting</p><script>
const socket = new WebSocket(location.origin.replace('http', 'ws') + '/socket')
socket.onopen = () => socket.send('hello')
socket.onmessage = (event) => { document.getElementById('answer').textContent = event.data }
</script>"""


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def start(self, status, **headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()

    def answer(self, body, **headers):
        self.start(200, Content_Length=len(body), **headers)
        self.wfile.write(body)

    def do_GET(self):
        if self.path == "/":
            self.answer(PAGE, Content_Type="text/html", Set_Cookie="visit=first; Path=/")
        elif self.path == "/socket":
            self.echo_one_message()
        elif self.path == "/stream":
            self.stream()
        else:
            self.answer(json.dumps({"path": self.path, "headers": {name.lower(): value for name, value in self.headers.items()}}).encode())

    def stream(self):
        """Sends a second line only once the file /tmp/go-on exists, which proves that the first one was not held back."""
        self.start(200, Connection="close")
        self.wfile.write(b"first\n")
        while not os.path.exists("/tmp/go-on"):
            time.sleep(0.02)
        self.wfile.write(b"second\n")

    def echo_one_message(self):
        digest = hashlib.sha1((self.headers["Sec-WebSocket-Key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11").encode()).digest()
        self.start(101, Connection="Upgrade", Upgrade="websocket", Sec_WebSocket_Accept=base64.b64encode(digest).decode())
        length = self.rfile.read(2)[1] & 0x7F
        mask = self.rfile.read(4)
        message = bytes(byte ^ mask[i % 4] for i, byte in enumerate(self.rfile.read(length)))
        reply = message + b" with " + self.headers.get("Cookie", "no cookie").encode()
        self.wfile.write(bytes([0x81, len(reply)]) + reply)
        self.close_connection = True


server = ThreadingHTTPServer((sys.argv[1], int(sys.argv[2])), Handler)
print("listening", flush=True)
server.serve_forever()
