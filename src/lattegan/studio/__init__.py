"""The interactive ways to draw: the web studio with its JSON API, and the terminal chat."""
