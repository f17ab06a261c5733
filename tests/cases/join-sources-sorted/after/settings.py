from enum import StrEnum, auto


class Stage(StrEnum):
    BUILD = auto()
    UNIT = auto()
    SECURITY = auto()
    LICENSES = auto()
    STAGE = auto()
    PROD = auto()


GATES = [Stage.UNIT, Stage.SECURITY, Stage.LICENSES]
MANUAL = [Stage.PROD]
