import os

from langgraph.func import task

FORMULARY = {
    "statin": {"controlled": False, "copay": 10},
    "insulin": {"controlled": False, "copay": 35},
    "codeine": {"controlled": True, "copay": 15},
}


@task
def look_up(drug):
    return {"drug": drug, **FORMULARY[drug]}


@task
def claim(patient, drug):
    print(f"claim {drug} for {patient}")
    return f"CLM-{patient}-{drug}"


@task
def dispense(patient, drug, claim_id):
    if os.environ.get("ROBOT_JAM") == drug:
        raise OSError("dispensing robot jammed")
    print(f"dispense {drug} for {patient} under {claim_id}")
    return drug


@task
def text_patient(patient, body):
    print(f"sms {patient}: {body}")
