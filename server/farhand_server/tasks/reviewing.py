"""Holds reviews, and knows for which content each has been passed."""

from dataclasses import dataclass

from farhand_proto.approaches_pb2 import Stage
from farhand_proto.events_pb2 import Question
from farhand_proto.words import count
from farhand_proto.work_pb2 import Verdict
from farhand_server.agents.prompt import prompt
from farhand_server.tasks.approaches import back_from, is_about_the_plan
from farhand_server.tasks.crew import Crew
from farhand_server.tasks.opened import OpenTask
from farhand_server.tasks.run import Ask
from farhand_server.tasks.site import OWN

_USUAL_PASSES = 3
_POSITION = 6000


@dataclass(frozen=True)
class Subject:
    """What is judged: a plan, or a tree against a commit."""

    plan: str = ""
    tree: str = ""
    base: str = ""

    def __str__(self) -> str:
        return self.plan or f"{self.base} {self.tree}"


@dataclass(frozen=True)
class Reviewing:
    opened: OpenTask
    crew: Crew

    def subject(self, index: int, tree: str, base: str) -> Subject:
        if is_about_the_plan(self.opened.approach, index):
            return Subject(plan=self.opened.detail.plan_hash)
        return Subject(tree=tree, base=base)

    def verdicts(self, stage: Stage, subject: Subject) -> list[Verdict]:
        return [
            each
            for each in self.opened.record.verdicts
            if each.stage == stage.name and Subject(each.plan, each.tree, each.base) == subject
        ]

    def is_approved(self, stage: Stage, subject: Subject) -> bool:
        verdicts = self.verdicts(stage, subject)
        return {v.seat for v in verdicts if v.decision == v.DECISION_APPROVE} == {*stage.seats}

    def is_passed(self, stage: Stage, subject: Subject) -> bool:
        is_let_through = self.opened.record.passed.get(stage.name) == str(subject)
        return is_let_through or self.is_approved(stage, subject)

    async def hold(self, stage: Stage, subject: Subject, where: str = OWN) -> list[Verdict]:
        """Returns the verdicts that do not approve."""
        record = self.opened.record
        if not record.round:
            what = "plan" if subject.plan else "changes"
            text = f"{prompt('task_review', what=what)}\n\n{stage.instruction}"
            for seat in stage.seats:
                verdict = Verdict(seat=seat, stage=stage.name, plan=subject.plan, base=subject.base)
                record.round.add(
                    seat=seat, text=text, stage=stage.name, kind=stage.kind, verdict=verdict
                )
        for waiting in (each for each in record.round if not each.begun):
            waiting.tree = subject.tree if where == OWN else ""  # It has only just been read.
        await self.crew.work(record.round, where)
        for silent in (each for each in record.round if not (each.reported or each.reminded)):
            silent.text, silent.reminded, silent.ended = prompt("task_no_verdict"), True, False
        await self.crew.work(record.round, where)
        given = [each.verdict for each in record.round]
        kept = [each for each in record.verdicts if each.stage != stage.name]
        del record.verdicts[:]
        record.verdicts.extend([*kept, *given])
        del record.round[:]
        return [each for each in given if each.decision != Verdict.DECISION_APPROVE]

    def weigh(self, index: int, subject: Subject, against: list[Verdict]) -> None:
        """Count a rejection. Raises Ask where a person must decide what follows it."""
        record, approach = self.opened.record, self.opened.approach
        stage, decisions = approach.stages[index], {each.decision for each in against}
        is_silence = decisions == {Verdict.DECISION_UNSPECIFIED}
        record.rejections[stage.name] += not is_silence
        rounds = record.rejections[stage.name]
        is_last = rounds >= (approach.passes or _USUAL_PASSES)
        if is_silence:
            lead = f"{against[0].seat} gave no verdict on {self.opened.key}, which is not approval."
        elif Verdict.DECISION_BLOCK in decisions:
            lead = f"A reviewer has blocked {self.opened.key}."
        elif is_last or rounds == stage.ask_after:
            lead = f"{self.opened.key} has been rejected in {count(rounds, 'round')} of review."
        else:
            return
        if is_last:
            del record.rejections[stage.name]
        back = back_from(approach, index)
        assert back is not None
        author = self.opened.receipt(approach.stages[back].seats[0])
        positions = [(author.seat, author.report), *((v.seat, v.findings) for v in against)]
        said = (f"{seat} says:\n{_shortened(words)}" for seat, words in positions if words)
        again = "retry" if is_silence else "revise"
        choices = [again, "stop"] if stage.gate else [again, "overrule", "stop"]
        text = "\n\n".join([lead, *said])
        question = Question(kind="disagreement", text=text, choices=choices, worded=["revise"])
        raise Ask(question, str(subject))


def findings_for_a_model(against: list[Verdict]) -> str:
    said = (each for each in against if each.decision)
    return "\n\n".join(prompt("task_findings", seat=v.seat, findings=v.findings) for v in said)


def _shortened(words: str) -> str:
    return words if len(words) <= _POSITION else f"{words[:_POSITION]}\n[The feed has the rest.]"
