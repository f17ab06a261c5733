"""The one path from a change to a verdict, which the App, the CLI and the Action all call."""
