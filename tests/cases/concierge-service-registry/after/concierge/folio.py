def line(service, amount):
    return {"service": service, "amount": amount}


def balance(lines):
    return sum(entry["amount"] for entry in lines)


def close(lines):
    print(f"card charged {balance(lines):.2f}")
