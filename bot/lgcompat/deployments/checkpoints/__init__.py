"""What every saver stores, whatever the database: decoding it, and exporting it raw."""
