"""Client for the laboratory information system."""
import os

RESULTS = {
    "A17": {"patient": "P-204", "analyte": "potassium", "value": 6.4},
    "B22": {"patient": "P-311", "analyte": "glucose", "value": 92.0},
    "C35": {"patient": "P-418", "analyte": "glucose", "value": 410.0},
}
CRITICAL = {"potassium": (2.8, 6.0), "glucose": (45, 400)}


def fetch(sample):
    return dict(RESULTS[sample], sample=sample)


def is_critical(result):
    low, high = CRITICAL[result["analyte"]]
    return not low <= result["value"] <= high


def publish(result):
    if os.environ.get("PORTAL_DOWN"):
        raise ConnectionError("patient portal unavailable")
    print(f"released {result['sample']} to the chart of {result['patient']}")


def page_doctor(result):
    print(f"paged the doctor of {result['patient']}")


def order_redraw(sample, reason):
    print(f"redraw of {sample} ordered: {reason}")
