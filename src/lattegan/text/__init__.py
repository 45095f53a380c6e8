"""Words: how text is split, respelled and numbered."""
