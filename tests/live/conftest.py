import os
import select
import threading
import time
import tty

import pytest
from synthetic import recordings

import edgehar


class Board:
    """The far end of a pseudo-terminal."""

    def __init__(self):
        self.far, self.near = os.openpty()
        tty.setraw(self.near)
        self.port, self.thread = os.ttyname(self.near), None

    def send(self, data):
        os.write(self.far, data.encode() if isinstance(data, str) else data)

    def send_paced(self, lines, rate, burst=4):
        began = time.monotonic()
        for start in range(0, len(lines), burst):
            time.sleep(max(began + start / rate - time.monotonic(), 0))
            self.send("".join(lines[start : start + burst]))

    def wait_until_read(self):
        time.sleep(0.05)
        while select.select([self.near], [], [], 0)[0]:
            time.sleep(0.02)
        time.sleep(0.05)

    def play(self, script):
        """A callback that starts `script` when it is first called, and unplugs the board after it."""

        def run():
            try:
                script()
                self.wait_until_read()
            finally:
                os.close(self.far)

        def start(*_):
            if not self.thread:
                self.thread = threading.Thread(target=run, daemon=True)
                self.thread.start()

        return start


@pytest.fixture
def board():
    board = Board()
    yield board
    board.thread.join(5) if board.thread else os.close(board.far)
    os.close(board.near)


@pytest.fixture(scope="session")
def model():
    data = edgehar.load_data(recordings(people=3), rate=50, units="g")
    return edgehar.train(data, model="logistic", window=32, hop=12, max_features=6, folds=2)
