"""Bringing a tip to the surface."""

from nuscope.instruments.outcomes import Answer, Fault
from nuscope.instruments.plan import Plan
from nuscope.instruments.procedure import Run, procedure
from nuscope.instruments.session import Session

_ACTION = "approach"


@procedure(lambda instrument: instrument.has_action(_ACTION))
def approach(plan: Plan) -> Run:
    """Bring the tip to the surface, at the present setpoint and gains. A person must approve."""
    plan.act(_ACTION)
    # The approach ends at the setpoint, which someone at the instrument may have set.
    pressing = {"setpoint", "setpoint_ratio"} & plan.state.keys()
    plan.control.limits.check_state(plan.state, pressing, measured=True)

    def run(session: Session) -> Answer:
        session.act(_ACTION)
        if session.state["feedback"] != "on":
            raise Fault("The approach ended with the feedback off.", "Have the operator check it.")
        return {"feedback": "on"}

    return run
