"""Users, bots and organisations. Any login exists."""

import zlib

# The older, coarser name that the API gives each role in `permission`.
PERMISSION_OF_ROLE = {
    "none": "none",
    "read": "read",
    "triage": "read",
    "write": "write",
    "maintain": "write",
    "admin": "admin",
}


def account(login, kind="User"):
    return {
        "login": login,
        "id": zlib.crc32(login.encode()),
        "type": "Bot" if login.endswith("[bot]") else kind,
    }
