"""Machine vision for wood."""
