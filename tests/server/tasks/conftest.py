import pytest

from harness.work import Work


@pytest.fixture
def work(machine, model):
    """The tasks of a repository whose commands run in the sandbox."""
    folder = machine.repository()
    machine.connect(model, sandbox=True)
    return Work(machine, machine.link(), folder)
