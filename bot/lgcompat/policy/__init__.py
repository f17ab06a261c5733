"""`.github/lgcompat.yml`: its keys, how it is read, and which copy governs a change."""
