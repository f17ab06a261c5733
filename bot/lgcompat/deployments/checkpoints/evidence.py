"""Decodes what the changes ask for, and remembers why anything had to stay hidden."""

from dataclasses import dataclass

from lgcompat.deployments.checkpoints import codec
from lgcompat.deployments.checkpoints.checkpoint import Checkpoint, Row
from lgcompat.deployments.checkpoints.codec import Undecodable
from lgcompat.deployments.checkpoints.encoding import encoding
from lgcompat_rules.model.thread import HIDDEN, Encoding, Hidden, Needs, SaverSchema


@dataclass(slots=True)
class RowEvidence:
    """Of one thread."""

    needs: Needs
    schema: SaverSchema
    opaque: str = ""

    def note(self, error: Exception) -> None:
        self.opaque = self.opaque or (str(error) if isinstance(error, Undecodable) else "corrupt")

    def encoding(self, row: Row, checkpoint: Checkpoint | None = None) -> Encoding | Hidden:
        return encoding(self.schema, row, checkpoint) if self.needs.encoding else HIDDEN

    def asked(self, key: str) -> bool:
        return self.needs.every_key or key in self.needs.keys

    def value(self, stored: object) -> object:
        try:
            return codec.decode(stored)
        except Undecodable as reason:
            self.note(reason)
            return HIDDEN

    def exchanged(self, stored: object) -> object:
        """A question, an answer, a Send's payload or a `@task`'s result."""
        return self.value(stored) if self.needs.exchanges and stored is not HIDDEN else HIDDEN
