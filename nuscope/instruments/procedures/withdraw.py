"""Taking a tip off the surface."""

from nuscope.instruments.outcomes import Answer, Unconfirmed
from nuscope.instruments.plan import Plan
from nuscope.instruments.procedure import Run, procedure
from nuscope.instruments.session import Session


@procedure(lambda instrument: "feedback" in instrument.by_name)
def withdraw(plan: Plan) -> Run:
    """Halt any scan and lift the tip. It needs no approval and no entry in the profile."""

    def run(session: Session) -> Answer:
        confirmed = session.control.make_safe("withdraw was asked for")
        if doubtful := [action for action, done in confirmed.items() if not done]:
            raise Unconfirmed(
                f"The instrument did not confirm: {', '.join(doubtful)}.",
                "Have the operator check the tip now.",
            )
        return {"confirmed": confirmed}

    return run
