from langgraph.func import entrypoint
from langgraph.types import interrupt

import rules
from services import claim, dispense, look_up, text_patient


def authorise(patient, items, history):
    allowed = []
    for item in items:
        if rules.needs_prescriber(item, history):
            if interrupt(f"Prescriber: renew {item['drug']} for {patient}?") != "yes":
                continue
        allowed.append(item)
    return allowed


@entrypoint()
def graph(request, *, previous=None):
    history = previous or []
    patient = request["patient"]
    items = [look_up(drug).result() for drug in sorted(set(request["drugs"]))]
    items = authorise(patient, items, history)
    claims = {}
    for item in items:
        claims[item["drug"]] = claim(patient, item["drug"]).result()
    if interrupt(f"Pharmacist: final check for {patient}?") != "yes":
        text_patient(patient, "please call us").result()
        return entrypoint.final(value=[], save=history)
    filled = [dispense(patient, drug, ref).result() for drug, ref in claims.items()]
    method = interrupt("Patient: pickup or delivery?")
    text_patient(patient, rules.pickup_message(items, method)).result()
    return entrypoint.final(value=filled, save=history + filled)
