"""One loop, a recipe for each phase, and the objectives."""
