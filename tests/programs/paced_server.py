"""paced_server.py serve|ask SOCKET. `app` is the same server for gunicorn."""

import socket
import socketserver
import sys
from concurrent.futures import ThreadPoolExecutor

if sys.argv[1] != "ask":
    import torch
    from torch_paced import Paced

    model = Paced()


def answer(number):
    x = torch.full((2 + number % 3, 64), float(number))
    return b"%f" % model(x).detach().sum()


def app(environment, start):
    start("200 OK", [])
    return [answer(int(environment["PATH_INFO"][1:]))]


class Handler(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(answer(int(self.rfile.readline().split()[1][1:])))


def ask(number):
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(sys.argv[2])
        connection.sendall(b"GET /%d HTTP/1.0\r\n\r\n" % number)
        assert connection.recv(4096)


if sys.argv[1] == "serve":
    socketserver.ThreadingUnixStreamServer("\0" + sys.argv[2], Handler).serve_forever()
elif sys.argv[1] == "ask":
    sys.argv[2] = sys.argv[2] if sys.argv[2].endswith(".sock") else "\0" + sys.argv[2]
    with ThreadPoolExecutor(2) as clients:
        list(clients.map(ask, range(12)))
