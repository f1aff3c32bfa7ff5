"""How each kind of detector is run. A module's `finder(model, network)` gives a function from a board to defects."""
