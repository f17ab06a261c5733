"""The collections of `MongoDBSaver`, read with the driver: making a saver would write."""
