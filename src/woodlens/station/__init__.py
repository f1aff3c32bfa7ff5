"""The station: the history of boards, the line that fills it, and the web app that shows it."""
