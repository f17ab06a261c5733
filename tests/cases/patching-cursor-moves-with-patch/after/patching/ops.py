import os


def silence(hosts, minutes):
    print(f"alertmanager: silence {','.join(hosts)} for {minutes}m")


def patch(host, advisory):
    if os.environ.get("MIRROR_DOWN"):
        raise ConnectionError("package mirror unreachable")
    print(f"ansible: apply {advisory} on {host}")


def close_change(advisory, summary):
    print(f"itsm: close {advisory}: {summary}")
