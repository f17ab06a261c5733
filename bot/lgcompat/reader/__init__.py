"""Files to graph shapes, without running anything."""
