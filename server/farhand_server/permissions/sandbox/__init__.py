"""Runs commands where they can harm only the workspace.

Once for the engine, in a task that start-up does not wait for:

    sandbox = await probe()          # Sandbox, or NoSandbox with a `fix`

For each turn that has a Sandbox, is not under yolo, and has `sandbox.enabled`:

    cell = sandbox.cell(home, conversation_id, workspace, settings.sandbox.writable, attachments)
    Context(..., cell=cell, denied=rules)
    Scope(..., sandboxed=True, writable=cell.writable, denied=rules)

`attachments` is a function that gives the conversation's attached files. A cell is cheap, and
touches no disk until its first command. For each call, before it is judged:

    tool = parse(name, arguments).located(context)     # the file tools see the cell's /tmp
"""

from farhand_server.permissions.sandbox.cell import Cell, Sandbox
from farhand_server.permissions.sandbox.selftest import NoSandbox, probe

__all__ = ["Cell", "NoSandbox", "Sandbox", "probe"]
