"""lgcompat from end to end, offline: a real Agent Server, the real App, a stand-in for GitHub."""
