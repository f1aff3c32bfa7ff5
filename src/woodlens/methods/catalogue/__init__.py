"""The rows of the table of methods. Each module is one family, and lists its rows in `METHODS`."""
