"""A TCP relay to a loopback port, which can go silent as a dead router does."""

import selectors
import socket
import threading
from contextlib import suppress


class Relay:
    def __init__(self, port):
        self._target = ("127.0.0.1", port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.swallows_closes = False  # of silent connections, even a client's
        self._silent = False
        self._stopping = False
        self._peers = {}
        self._mute = set()
        self._selector = selectors.DefaultSelector()
        self._thread = threading.Thread(target=self._serve, daemon=True)

    def __enter__(self):
        self._selector.register(self._listener, selectors.EVENT_READ)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stopping = True
        self._thread.join()
        for each in (self._selector, self._listener, *self._peers):
            each.close()

    def go_silent(self):
        """From now on connections stay open, and carry nothing."""
        self._silent = True
        self._mute.update(self._peers.copy())

    def resume(self):
        """New connections work again. Those that went silent stay so."""
        self._silent = False

    def _serve(self):
        while not self._stopping:
            for key, _ in self._selector.select(0.02):
                if key.fileobj is self._listener:
                    self._accept()
                elif key.fileobj in self._peers:
                    self._carry(key.fileobj)

    def _accept(self):
        client, _ = self._listener.accept()
        try:
            server = socket.create_connection(self._target)
        except OSError:  # what lies behind is down
            client.close()
            return
        for end, other in ((client, server), (server, client)):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._peers[end] = other
            self._selector.register(end, selectors.EVENT_READ)
        if self._silent:
            self._mute.update((client, server))

    def _carry(self, source):
        target = self._peers[source]
        with suppress(OSError):
            if data := source.recv(65_536):
                if source not in self._mute:
                    target.sendall(data)
                return
        # A client that gives up frees the server, but never hears that the server has left.
        with suppress(OSError):
            is_server = source.getsockname()[1] != self.port
            if source in self._mute and (is_server or self.swallows_closes):
                self._selector.unregister(source)
                return
        for end in (source, target):
            with suppress(KeyError):
                self._selector.unregister(end)
            del self._peers[end]
            end.close()
