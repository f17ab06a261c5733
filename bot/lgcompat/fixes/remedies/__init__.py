"""Which edits to try for a change, worked out from the two shapes. Nothing here sees source."""
