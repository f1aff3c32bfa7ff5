"""From a sample to rows of numbers. A module that sets `FEATURE` offers that feature under its own name."""
