"""Follow docs/tutorial.md, with a pseudo-terminal for the board."""

import os
import re
import shlex
import threading
import time
from contextlib import contextmanager, suppress

from parity import run
from support import ROOT, cli, need_tool
from synthetic import recordings

PAGE = (ROOT / "docs/tutorial.md").read_text(encoding="utf-8")
COMMANDS = "".join(re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL)).replace("\\\n", "").splitlines()


@contextmanager
def sending(board, label, seed, unplug_after=None):
    """The board repeats an activity while the block runs, or so many times."""
    table = recordings(("sit", "walk"), people=1, length=1000, seed=seed, channels=tuple("abcdef"))
    text = (table[table.label == label].iloc[:, 3:] * ([1] * 3 + [90] * 3)).to_csv(header=False, index=False)
    done, data = threading.Event(), text.encode()

    def send():
        sent = 0
        while not done.is_set() and not (unplug_after and sent > unplug_after * len(data)):
            with suppress(BlockingIOError):
                sent += os.write(board.far, data[sent % len(data) :][:2000])
            time.sleep(0.002)

    os.set_blocking(board.far, False)
    if unplug_after:
        board.play(send)()
        yield
        return
    (thread := threading.Thread(target=send)).start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def test_the_commands_lead_from_a_board_to_firmware(board, tmp_path, monkeypatch):
    need_tool("make", "cc", "arm-none-eabi-gcc", "qemu-system-arm")
    monkeypatch.chdir(tmp_path)
    said = {}
    for seed, line in enumerate(COMMANDS):
        program, *arguments = shlex.split(line.replace("/dev/ttyACM0", board.port))
        if program == "make":
            assert "PASS: every decision" in run(program, *arguments)
            continue
        if arguments[0] == "record":
            with sending(board, arguments[arguments.index("--label") + 1], seed):
                outcome = cli(*arguments)
        elif arguments[0] == "monitor":
            with sending(board, "walk", seed, unplug_after=3):
                outcome = cli(*arguments)
        else:
            outcome = cli(*arguments)
        assert outcome.status == 0, (line, outcome)
        said[arguments[0]] = outcome.out
    assert "3,000 samples of acc_x (g)" in said["record"] and "by person" in said["train"]
    assert {line.split("\t")[1] for line in said["monitor"].splitlines()} == {"walk"}
    assert (tmp_path / "moves/firmware/build/microbit.hex").is_file()
