"""Sandbox clients for the credit bureau and the core banking system."""

import os

REPORTS = {
    "ana": {"score": 760, "codes": []},
    "ben": {"score": 655, "codes": ["THIN_FILE"]},
    "cho": {"score": 640, "codes": ["ADDR_MISMATCH"]},
    "dev": {"score": 540, "codes": ["THIN_FILE"]},
}


class BureauClient:
    def pull(self, applicant: str) -> dict:
        print(f"bureau: hard inquiry on {applicant}")
        report = REPORTS[applicant]
        return {"score": report["score"], "flags": list(report["codes"])}


class CoreBanking:
    def open_account(self, applicant: str) -> None:
        print(f"core: loan account opened for {applicant}")

    def check_available(self) -> None:
        if os.environ.get("CORE_DOWN"):
            raise ConnectionError("core banking is unavailable")

    def disburse(self, applicant: str, amount: int, method: str) -> None:
        print(f"core: paid {amount} to {applicant} by {method}")

    def mail(self, applicant: str, letter: str) -> None:
        print(f"mail to {applicant}: {letter}")
