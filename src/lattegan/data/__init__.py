"""Sources of dialogues, and the one prepared format that they are all stored in."""
