class Ledger:
    def __init__(self, name: str):
        self.name = name

    async def post(self, who: str, amount: float) -> None:
        print(f"{self.name}: paid {who} {amount}")


class Mailer:
    def send(self, to: str, text: str) -> None:
        print(f"mail to {to}: {text}")
