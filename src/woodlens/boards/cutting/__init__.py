"""Cut bills, and the cross-cut plan of highest value."""
