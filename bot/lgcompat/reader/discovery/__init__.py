"""Where a revision's graphs are: in its manifests, where they were named, or by search."""
