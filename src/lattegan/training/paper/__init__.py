"""The phases that train the paper's family of models. `recipe` puts them in order."""
