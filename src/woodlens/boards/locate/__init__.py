"""Finding the board in a picture: its outline, the way it runs, and its size."""
