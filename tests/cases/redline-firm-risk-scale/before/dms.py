import os


def paragraphs(text: str) -> list[str]:
    return [part.strip() for part in text.split("\n\n") if part.strip()]


def save_version(matter: str, clauses: list[str]) -> None:
    if os.environ.get("DMS_DOWN"):
        raise OSError("document store is read-only")
    print(f"{matter} saved: {' | '.join(clauses)}")


def send_to_counterparty(matter: str, changes: int) -> None:
    print(f"{matter} sent with {changes} tracked changes")
