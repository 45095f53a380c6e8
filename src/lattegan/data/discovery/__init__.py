"""Finding the objects of data that has no labels."""
