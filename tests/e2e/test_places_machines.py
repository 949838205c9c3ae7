"""Home and devices, with several machines."""

import re
import shlex

from farhand_client.link.machines import Machines, SshMachine
from harness.machine import FARHAND, Machine
from harness.model import call
from harness.proxy import Proxy
from harness.relay import port_of, relay_process
from harness.talk import Talk
from harness.terminal import DOWN, ENTER, ESC, UP, Terminal, alt, ctrl


def test_a_device_is_paired_sees_every_machine_from_home_and_is_revoked(devbox, model, tmp_path):
    ssh = tmp_path / "ssh"
    refusal = "echo 'me@locked: Permission denied (publickey,password).' >&2; exit 255"
    ssh.write_text(f'#!/bin/sh\necho "$@" | grep -o "BatchMode=[a-z]*" >> {ssh}.log\n{refusal}\n')
    ssh.chmod(0o755)
    with (
        relay_process() as (_, url),
        Proxy(port_of(url)) as proxy,
        Machine(tmp_path / "laptop", FARHAND_SSH=str(ssh)) as laptop,
        Terminal.chat(devbox, columns=200) as owner,
    ):
        owner.press(alt("5"), "Not serving")
        owner.press("p", "▸ control")
        owner.press(ENTER, "Where will devices reach it?")
        owner.type(url + ENTER)
        line = owner.wait_for(re.compile("farhand (pair .*)"))[1]
        words = shlex.split(line.replace(url, f"ws://127.0.0.1:{proxy.port}"))
        laptop.run(*words, "--device-name", "laptop")
        owner.wait_for(re.compile("▸ laptop +control"))
        name = words[1]

        laptop.connect(model)
        Machines(laptop.home).remember(SshMachine("locked", ""))
        with Terminal([FARHAND], env=laptop.environment, cwd=laptop.cwd, columns=200) as far:
            far.wait_for(re.compile("locked +offline"))
            far.wait_for(re.compile(rf"{name} +\$0.00 today"))
            model.script(call("bash", command="make all"))
            talk = Talk(devbox.link(), devbox.cwd)
            talk.send("Build it")
            far.wait_for(re.compile(rf"Needs you\n +app +Run this command\? make all +{name}"))
            proxy.cut()
            far.wait_for(re.compile(rf"{name} +offline"))
            assert "make all" not in far.screen
            proxy.mend()
            far.wait_for("make all")

            far.press(ESC, "· /help")
            far.press(alt("1"), re.compile("make all.*locked +offline", re.DOTALL))
            assert ssh.with_suffix(".log").read_text() == "BatchMode=yes\n"
            far.press(DOWN + "Now test it", "❯ Now test it")
            far.wait_for(re.compile(f"{name}.*app"))
            assert not far.on_alternate_screen

            far.press(alt("5"), "may not manage")
            owner.wait_for(re.compile("laptop +control +connected"))
            far.press(alt("2"), "▸ Build it")
            proxy.cut()
            far.wait_for(f"The link to {name} is cut")
            far.press(ctrl("r"), "Its new title")
            far.press(f" never{ENTER}", "Saving…")
            far.press(ESC, "ctrl+r rename")
            far.press(alt("5"), "▸ laptop")
            owner.press("n", "Its new name")
            owner.press(f"{ctrl('u')}phone{ENTER}", "▸ phone")
            owner.wait_until_gone("Its new name")
            proxy.mend()
            far.wait_for("▸ phone")
            far.wait_for("What you cancelled")
            far.wait_until_gone("is cut")

            owner.press("r", "What may phone do?")
            owner.press(UP * 2, "▸ watch")
            owner.press(ENTER, re.compile("phone +watch"))
            owner.wait_until_gone("What may phone do?")
            far.wait_for("may not see or manage")
            far.press(alt("3"), re.compile("▸ Run this command.*\n.*· Build it(\n|$)"))
            far.press(ENTER, "This device may watch, but not answer.")

            owner.press("x", "Revoke phone?")
            owner.press("y", "Revoked phone.")
            assert far.wait_for_exit() == 1
            assert not far.on_alternate_screen
            assert "revoked" in far.text
