"""The line: boards arrive from a folder or a stream, and are inspected, stored and published."""
