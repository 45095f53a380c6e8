"""A folder of your own pictures and instructions as a source."""
