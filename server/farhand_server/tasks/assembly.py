"""Builds the tasks layer from its parts, and ties it to the conversations below it."""

from dataclasses import dataclass

from farhand_server.conversations.answers import Answers
from farhand_server.conversations.projects import Projects
from farhand_server.conversations.shutout import Shutout
from farhand_server.tasks.board import Board
from farhand_server.tasks.course import Course
from farhand_server.tasks.deciding import KINDS, Deciding
from farhand_server.tasks.delivery import Guard
from farhand_server.tasks.desk import Handoffs
from farhand_server.tasks.directing import Directing
from farhand_server.tasks.editing import Editing
from farhand_server.tasks.intake import Intake
from farhand_server.tasks.milestones import Milestones
from farhand_server.tasks.outlets import Outlets
from farhand_server.tasks.queue import Queue
from farhand_server.tasks.runs import Runs
from farhand_server.tasks.seating import Seating
from farhand_server.tasks.shelf import Shelf


@dataclass(frozen=True)
class Tasks:
    shelf: Shelf
    intake: Intake
    runs: Runs
    queue: Queue
    board: Board
    editing: Editing
    directing: Directing
    deciding: Deciding
    outlets: Outlets
    # Each may hold a delivery back.
    guards: list[Guard]


def build_tasks(projects: Projects, answers: Answers, shutout: Shutout) -> Tasks:
    supplies, opening, roster = projects.supplies, projects.opening, projects.roster
    journals, guards = answers.records.journals, list[Guard]()
    shelf, seating = Shelf(answers.records), Seating(roster, opening, projects)
    course = Course(shelf, seating, supplies.settings, supplies.home.work / "trees", guards)
    runs = Runs(course, supplies.desks.crews)
    queue = Queue(shelf, runs, journals, supplies.settings)
    intake = Intake(shelf, Milestones(shelf, journals), opening, seating, runs, queue)
    directing, handoffs = Directing(shelf, runs, seating, opening), Handoffs(intake)
    deciding = Deciding(shelf, runs, directing, answers.records.questions)

    supplies.desks.board = handoffs.of
    journals.engine.listeners.append(handoffs.hear)
    answers.others.update(dict.fromkeys(KINDS, deciding.answer))
    shutout.also.append(queue.shut_out)
    shutout.stop_tasks = directing.shut_out
    roster.also_busy = lambda: runs.busy
    board, editing = Board(shelf, queue, journals.engine), Editing(shelf, intake, directing, runs)
    outlets = Outlets(shelf, course, runs)
    return Tasks(shelf, intake, runs, queue, board, editing, directing, deciding, outlets, guards)
