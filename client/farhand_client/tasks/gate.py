"""What came of a review for the gate."""

from collections.abc import Sequence

from farhand_proto.work_pb2 import Verdict


def is_approved(verdicts: Sequence[Verdict]) -> bool:
    return bool(verdicts) and all(each.decision == Verdict.DECISION_APPROVE for each in verdicts)


def conclusion(verdicts: Sequence[Verdict]) -> str:
    if is_approved(verdicts):
        return f"Both reviewers approve. An agent may commit the tree {verdicts[0].tree}."
    return "It is not approved."
