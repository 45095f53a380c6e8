"""Making up lessons. The word lists here write training text; no model reads them when it draws."""
